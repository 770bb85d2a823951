import dataclasses
import inspect
import itertools
import json

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import carrace_gym
from carrace_gym import RaceConfig, evaluate, load_agent, load_recording
from carrace_gym.envs.single import CarRaceEnv
from carrace_gym.envs.vector import CarRaceVectorEnv
from carrace_gym.evolve.settings import evolution_from
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.recording import save_recording
from carrace_gym.sim.config import RaceOptions
from carrace_gym.sim.presets import ENVS
from tests.playing import drive

FIELDS = {field.name for field in dataclasses.fields(RaceConfig)}
TAKERS = [
    getattr(carrace_gym, name)
    for name in (
        "evaluate",
        "compare",
        "tournament",
        "balance",
        "behaviour",
        "habits",
        "correlations",
        "parallel_env",
    )
]
SHARED = {
    "reaction_delay": st.integers(0, 20),
    "key_hold": st.integers(1, 100),
    "seat": st.sampled_from([0, 1, "random"]),
    "max_episode_steps": st.integers(1, 60),
}
IN_THE_FIELD = {
    "rules": st.sampled_from(["cec2007", "ring"]),
    "waypoints": st.sampled_from(["track-3", [[210, 180], [90.5, 60]]]),
    "noise": st.sampled_from([{"angle_std": 0.3}, np.full(8, 0.1), {}]),
    "next_waypoint_visible": st.booleans(),
}
ON_CIRCUITS = {"noise": st.sampled_from([0, 0.05]), "rangefinders": st.sampled_from([5, 19])}
POOLS = st.sampled_from(
    ["oval", ["bean", "generated-1..2"], carrace_gym.load_circuit("eight", 1.5)]
)
CONFIGS = (
    st.fixed_dictionaries(SHARED, optional=IN_THE_FIELD)
    | st.fixed_dictionaries(SHARED | {"circuit": POOLS}, optional=ON_CIRCUITS)
).map(lambda options: RaceConfig(**options))


def test_editors_are_shown_every_field():
    assert RaceOptions.__annotations__.keys() == FIELDS | {"config"}
    assert all(f"{name}: " in RaceConfig.__doc__ for name in FIELDS)
    for taker in (*TAKERS, CarRaceEnv, CarRaceVectorEnv):
        assert inspect.signature(taker).parameters.keys() >= FIELDS


@given(CONFIGS)
def test_a_config_comes_back_from_json(config):
    again = RaceConfig(**json.loads(json.dumps(config.plain())))
    spelled_out = config.changed(rangefinders=config.layout.rangefinders or None)
    assert (again, hash(again)) == (spelled_out, hash(spelled_out))


@given(CONFIGS, st.sampled_from(list(ENVS)))
def test_a_config_gives_one_race_wherever_it_is_taken(config, env_id):
    agent = load_agent(config.ground.opponents[0])
    result = evaluate(agent, races=1, config=config)
    seed, by_options = int(result.seeds[0]), gym.make("CarRace-v0", **config.options())
    whole = gym.make(env_id, config=config, opponent=None)
    (info, _, observations), (_, _, others) = (
        drive(env, agent, seed) for env in (by_options, whole)
    )
    assert np.array_equal(observations, others)
    assert (len(observations) - 1, info["score"]) == (config.steps, result.scores[0])
    assert whole.unwrapped.config == config
    envs = gym.make_vec(env_id, 1, config=config, opponent=None)
    assert envs.config == config
    assert np.array_equal(envs.reset(seed=seed)[0][0], observations[0])
    assert (
        drive(gym.make(gym.envs.registration.EnvSpec.from_json(whole.spec.to_json())), agent, seed)[
            0
        ]
        == info
    )


@pytest.mark.parametrize(
    "config",
    [
        RaceConfig(waypoints=[[210, 180], [90, 60]], key_hold=2, noise={"speed_std": 0.1}),
        RaceConfig(
            circuit=carrace_gym.load_circuit("oval", 2), rangefinders=19, max_episode_steps=50
        ),
    ],
)
def test_runs_fronts_and_recordings_store_a_config(config, tmp_path):
    settings = {
        "family": "mlp",
        "family_settings": {"hidden": []},
        "objectives": ["score", "top_speed"],
    }
    settings |= {"generations": 1, "selection_races": 1, "curve_races": 1}
    settings |= {"optimiser_settings": {"population": 4}, "config": config}
    agent = carrace_gym.run_evolution(tmp_path / "run", settings)
    front = carrace_gym.load_front(tmp_path / "run")
    assert evolution_from(front.settings_of(front.members[0])).config == config
    assert carrace_gym.merge_fronts([front]).note == front.note
    race = LiveRace(config, 0, [Driver("mine", agent)]).finish()
    assert load_recording(save_recording(race, tmp_path)).config == config


def test_options_change_a_config_in_evaluate_and_in_an_env():
    config = RaceConfig(rules="ring", max_episode_steps=200)
    changed = evaluate("greedy", races=9, config=config, key_hold=9).scores
    assert (
        changed.tolist()
        == evaluate("greedy", races=9, config=config.changed(key_hold=9)).scores.tolist()
    )
    assert changed.tolist() != evaluate("greedy", races=9, config=config).scores.tolist()
    # Each of these but the first is also some id's default.
    options = [
        {"key_hold": 9},
        {"actions": "continuous"},
        {"circuit": "bean"},
        {"max_episode_steps": 1000},
    ]
    for make, option in itertools.product((gym.make, gym.make_vec), options):
        base = RaceConfig(max_episode_steps=200)
        assert make("CarRace-v0", config=base, **option).unwrapped.config == base.changed(**option)
    walled = gym.make("CarRaceCircuit-v1", config=RaceConfig(circuit="oval"), wall_penalty=0)
    assert walled.unwrapped.config == RaceConfig(circuit="oval", wall_penalty=0)
    assert gym.make("CarRaceNoisy-v0", noise=None).unwrapped.config.noise is None
