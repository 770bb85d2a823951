"""An option takes effect, and every place that states it agrees."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

import carrace_gym
from carrace_gym import Obs, RaceConfig
from tests.playing import assert_same, play, some_actions


@pytest.mark.parametrize(
    ("env_id", "options", "steps"),
    [
        ("CarRaceCircuit-v1", {"laps": 3}, RaceConfig(circuit="bean", laps=3).steps),
        ("CarRace-v0", {"circuit": "bean"}, 700),
        ("CarRaceCircuit-v1", {"laps": 3, "max_episode_steps": 700}, 700),
        ("CarRaceCircuit-v1", {"circuit": None}, 1000),
    ],
)
def test_a_race_has_one_length(env_id, options, steps):
    single = gym.make(env_id, **options)
    stored = EnvSpec.from_json(single.spec.to_json())
    for env in (single, gym.make(stored), gym.make_vec(env_id, 1, **options), gym.make_vec(stored)):
        assert env.spec.max_episode_steps == env.unwrapped.config.steps == steps
        env.reset(seed=0)
        truncated = play(env, np.full((steps, *env.action_space.shape), 4))[2]
        assert np.flatnonzero(truncated).tolist() == [steps - 1]


def test_a_spec_with_no_limit_makes_an_env_with_none():
    env = gym.make(gym.make("CarRace-v0", max_episode_steps=-1).spec)
    env.reset(seed=0)
    assert not play(env, [4] * 1100)[2].any()


def test_a_spec_that_named_the_old_wrapper_still_makes_its_env():
    spec = gym.make("CarRace-v0", max_episode_steps=70).spec
    old = gym.envs.registration.WrapperSpec(
        "share_time_limit", "carrace_gym.envs.single:share_time_limit", {}
    )
    spec.additional_wrappers, spec.kwargs = (
        (old,),
        {"opponent": "builtin:synthetic-careful", "circuit": "oval"},
    )
    assert gym.make(spec).unwrapped.config.steps == 70


MAKERS = {
    "sync": lambda **options: gym.make_vec("CarRace-v0", 3, "sync", **options),
    "native": lambda **options: gym.make_vec("CarRace-v0", 3, **options),
    "sb3": lambda **options: carrace_gym.make_sb3_vec_env("CarRace-v0", 3, **options),
}


def race(envs):
    first = (
        envs.reset(seed=0)[0]
        if hasattr(envs, "single_action_space")
        else (envs.seed(0), envs.reset())[1]
    )
    return [first, *(part for actions in some_actions(40, 3) for part in envs.step(actions)[:2])]


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("opponent", "champion"),
        ("noise", {"angle_std": 0.3}),
        ("reward", "shaped"),
        ("physics", {"mass": (5, 9)}),
        ("circuit", "generated-0..9"),
    ],
)
def test_set_attr_gives_the_races_of_an_env_that_was_made_so(make, name, value):
    ground = {"circuit": "oval"} if name == "circuit" else {}
    envs = make(**ground)
    before = race(envs)
    envs.set_attr(name, value)
    assert_same(after := race(envs), race(make(**{name: value})))
    assert not all(map(np.array_equal, before, after))
    with pytest.raises(ValueError, match="key_hold is fixed once an env is made"):
        envs.set_attr("key_hold", 3)


def test_a_race_goes_on_on_its_own_circuit_when_the_pool_changes():
    changed, same = (
        gym.make_vec("CarRaceCircuit-v1", 9, circuit="generated-0..4", max_episode_steps=60)
        for _ in range(2)
    )
    for envs in (changed, same):
        envs.reset(seed=0)
        play(envs, some_actions(20, 9))
    changed.set_attr("circuit", ["serpent"])
    assert_same(*(play(envs, some_actions(40, 9)) for envs in (changed, same)))
    changed.step([4] * 9)
    assert {circuit.name for circuit in changed.circuit} == {"serpent"}


@pytest.mark.parametrize("count", [1, 2, 3])
def test_one_pair_is_never_taken_for_two_keys(count):
    envs = gym.make_vec("CarRaceContinuous-v0", count)
    envs.reset(seed=0)
    with pytest.raises(ValueError, match=rf"shape \({count}, 2\)"):
        envs.step(np.array([1, 1]))
    assert (envs.step(np.ones((count, 2), int))[0][:, Obs.SPEED] > 0).all()


def test_the_variance_of_progress_leaves_the_penalties_out():
    env = gym.make(
        "mo-carrace-circuit-v0",
        measures=["max:progress_variance"],
        wall_penalty=3,
        max_episode_steps=150,
    )
    progress = []
    for seed in (0, None, None):
        env.reset(seed=seed)
        steps = [env.step(7) for _ in range(150)]
        progress.append(steps[-1][4]["progress"])
    assert steps[-1][4]["wall_contacts"] > 0
    assert sum(step[1][0] for step in steps) == pytest.approx(np.std(progress), abs=1e-4)


def test_a_curriculum_can_begin_before_the_first_reset():
    env = gym.make("CarRaceCircuit-v1")
    env.set_wrapper_attr("circuit", "oval")
    env.set_wrapper_attr("physics", {"mass": 20})
    env.reset(seed=0)
    assert (env.unwrapped.circuit.name, env.unwrapped.physics["mass"]) == ("oval", 20)
