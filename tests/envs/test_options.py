"""Continuous controls, many cars, physics, laps and longer observations, through every API."""

import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from pettingzoo.utils import parallel_to_aec
from stable_baselines3.common.env_checker import check_env as sb3_check_env
from stable_baselines3.common.vec_env import DummyVecEnv

import carrace_gym
from carrace_gym import Controller, RaceConfig, evaluate, load_agent, load_recording, make_family
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.recording import save_recording
from tests.playing import CROWDED_CIRCUIT, CROWDED_FIELD, assert_same, drive

VARIED = {
    "actions": "continuous",
    "physics": {"mass": (8, 14), "grip": 3},
    "max_episode_steps": 120,
}
RACES = {
    "field": VARIED | CROWDED_FIELD | {"reaction_delay": 2, "noise": {"angle_std": 0.1}},
    "laps": VARIED | CROWDED_CIRCUIT | {"laps": 1, "noise": 0.01, "max_episode_steps": 400},
    "crashes": VARIED | CROWDED_CIRCUIT | {"end_on_crash": True, "key_hold": 2},
}


@pytest.fixture(params=RACES)
def config(request):
    return RaceConfig(**RACES[request.param])


def pool_for(config):
    return [*config.ground.opponents, "random", None]


def network_for(config):
    family = make_family("continuous-mlp", hidden=[6], readings=config.layout.name)
    return Controller(family, np.random.default_rng(0).normal(size=family.genes))


def env_for(config):
    return gym.make("CarRace-v0", config=config, opponent=pool_for(config))


def test_the_checkers_pass(config):
    check_env(env_for(config).unwrapped, skip_render_check=True)
    sb3_check_env(env_for(config))
    parallel_api_test(carrace_gym.parallel_env(config=config), num_cycles=130)
    parallel_seed_test(lambda: carrace_gym.parallel_env(config=config))
    api_test(parallel_to_aec(carrace_gym.parallel_env(config=config)), num_cycles=30)


def test_a_config_comes_back_from_json(config):
    assert RaceConfig(**json.loads(json.dumps(config.plain()))) == config


def test_evaluate_gives_the_races_of_the_env(config):
    config, agent = config.changed(seat="random", reward="score"), network_for(config)
    result, env = evaluate(agent, pool_for(config), 37, config=config), env_for(config)
    for race in (0, 5, 36):
        info, rewards, _ = drive(env, agent, int(result.seeds[race]))
        found = result.scores[race], result.opponent_scores[race], result.place[race]
        assert found == (info["score"], info["opponent_score"], info["place"])
        assert rewards.sum() == pytest.approx(info["score"]) == result.returns[race]
        assert len(rewards) == (result.steps[race] if config.can_end_early else config.steps)


def some_sticks(steps, *shape):
    sticks = np.random.default_rng(1).uniform([-0.3, -1.2], [1.5, 1.2], (steps // 4, *shape, 2))
    return np.repeat(sticks, 4, axis=0).astype(np.float32)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_env_is_gymnasiums_own_of_single_envs(config, mode):
    ours = gym.make_vec(
        "CarRace-v0", 5, config=config, opponent=pool_for(config), autoreset_mode=mode
    )
    theirs = gym.vector.SyncVectorEnv([lambda: env_for(config)] * 5, autoreset_mode=mode)
    assert_same(ours.reset(seed=3)[:1], theirs.reset(seed=3)[:1])
    endings = np.zeros(2)
    for actions in some_sticks(config.steps + 20, 5):
        (*own, own_info), (*expected, info) = ours.step(actions), theirs.step(actions)
        assert_same(own, expected)
        assert own_info.keys() == info.keys()
        assert_same(*([each[k] for k in info if "final" not in k] for each in (own_info, info)))
        endings += np.sum(own[2:], axis=1)
    assert endings[0 if config.can_end_early else 1] > 0


def test_the_sb3_env_is_its_own_of_single_envs(config):
    ours = carrace_gym.make_sb3_vec_env(n_envs=3, seed=3, config=config, opponent=pool_for(config))
    theirs = DummyVecEnv([lambda: env_for(config)] * 3)
    theirs.seed(3)
    assert_same(ours.reset(), theirs.reset())
    assert ours.get_attr("physics") == theirs.get_attr("physics")
    for actions in some_sticks(config.steps + 20, 3):
        (*own, own_infos), (*expected, infos) = ours.step(actions), theirs.step(actions)
        assert_same(own, expected)
        for own_info, info in zip(own_infos, infos, strict=True):
            assert_same([own_info[name] for name in info], info.values())


@pytest.mark.parametrize("seat", [0, 3, 7])
def test_each_pettingzoo_car_is_the_learner_in_that_seat(config, seat):
    config = config.changed(noise=None, reaction_delay=0, key_hold=1, end_on_crash=False)
    agent = load_agent("random")  # which also shows that each seat has its own stream
    env = gym.make("CarRace-v0", config=config.changed(seat=seat), opponent=agent)
    zoo, width = carrace_gym.parallel_env(config=config), 23 if config.circuits else 28
    seen, own = zoo.reset(seed=4)[0], env.reset(seed=4)[0]
    states = {name: agent.initial_state(4, car) for car, name in enumerate(zoo.agents)}
    name, chosen = f"car_{seat}", []
    for sticks in some_sticks(120):
        assert np.array_equal(seen[name], own)
        actions = {}
        for car in zoo.agents:
            actions[car], states[car] = agent.predict(seen[car][:width], states[car])
        chosen.append(list(actions.values()))
        seen, rewards, _, _, infos = zoo.step(actions | {name: sticks})
        own, reward, _, _, info = env.step(sticks)
        infos[name].pop("TimeLimit.truncated", None)  # which is for SuperSuit
        assert (rewards[name], infos[name]) == (reward, info)
    assert np.array_equal(zoo.cars, env.unwrapped.cars)
    assert len(np.unique(chosen, axis=1).T) == 8


def test_a_snapshot_replays_to_the_same_end(config):
    env, agent = env_for(config), network_for(config)

    def finish(seen):
        steps = []
        while not (steps and any(steps[-1][2:4])):
            steps.append(env.step(agent.predict(seen)[0]))
            seen = steps[-1][0]
        return [(each[0].tolist(), *each[1:]) for each in steps]

    env.reset(seed=2)
    seen, snapshot = env.step([1, 0.1])[0], env.unwrapped.snapshot()
    first = finish(seen)
    env.reset(seed=9)
    assert finish(env.unwrapped.restore(snapshot)[0]) == first
    other = env_for(config.changed(physics=None))
    other.reset()
    with pytest.raises(ValueError, match="an env with physics="):
        other.unwrapped.restore(snapshot)


def test_a_recording_replays_the_envs_race(config, tmp_path):
    agent, opponent = network_for(config), load_agent(config.ground.opponents[0])
    race = LiveRace(config, 6, [Driver("mine", agent), *[Driver("other", opponent)] * 7]).finish()
    path = save_recording(race, tmp_path)
    recording = load_recording(path)
    info, _, observations = drive(
        gym.make("CarRace-v0", config=config, opponent=opponent), agent, 6
    )
    episode = recording.episode()
    assert np.array_equal(episode.observations, observations)
    assert np.array_equal(episode.actions, agent.predict(observations[:-1])[0])
    assert (recording.scores[0], max(recording.scores[1:])) == (
        info["score"],
        info["opponent_score"],
    )
    assert episode.terminated == config.can_end_early
    stored = json.loads(path.read_text())
    stored["drivers"][3]["actions"].pop()
    path.write_text(json.dumps(stored))
    with pytest.raises(ValueError, match="has been changed"):
        load_recording(path)


def test_python_agents_take_any_seats_and_each_keeps_its_own_memory():
    def with_a_clock():
        steps = [0]

        def drive(seen):
            steps[0] += 1
            return 6 + steps[0] // 9 % 3

        return drive

    class Clocked:
        def __init__(self):
            self.drive = with_a_clock()

        def __call__(self, seen):
            assert seen.nearest_cars.shape == (3, 5)
            return self.drive(seen)

    ends = []
    for opponent in (with_a_clock(), Clocked):
        env = gym.make("CarRace-v0", opponent=opponent, **CROWDED_FIELD)
        env.reset(seed=0)
        for _ in range(50):
            env.step(4)
        ends.append(env.unwrapped.cars)
    assert np.array_equal(*ends)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_cars": 4}, "needs an opponent"),
        ({"num_cars": 9}, "num_cars must be"),
        ({"seat": 2}, "there is no seat 2"),
        ({"laps": 1}, "Only a circuit has laps"),
        ({"road_points": 3}, "Only a circuit has road_points"),
        ({"actions": "analogue"}, "continuous"),
        ({"physics": {"weight": 3}}, "mass"),
        ({"physics": {"mass": 1}}, "mass must be"),
        ({"physics": {"grip": (3, 1)}}, r"is \(least, most\)"),
        ({"physics": {"drag": (0.05, 0.2)}}, "80 pixels a step"),
        (
            {"circuit": [[0, 0, 3, 3], [21, 0, 3, 3], [10, 18, 3, 3]], "num_cars": 8},
            "too short for 8",
        ),
    ],
)
def test_what_cannot_be_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        gym.make("CarRace-v0", **options)


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("CarRace-v0", {"noise": {"angle_std": 0.3}, "nearest_cars": 1, "opponent": "greedy"}),
        ("CarRace-v0", {"actions": "continuous", "physics": {"grip": (1, 3)}}),
        ("CarRaceCircuit-v2", {"rangefinders": 3, "laps": 1, "noise": 0.1}),
    ],
)
def test_options_compile_no_other_variant_of_the_kernels(env_id, options):
    def variants(**options):
        env = gym.make(env_id, **options)
        env.reset(seed=0)
        env.step(7)
        return [len(kernel.signatures) for kernel in env.unwrapped.config.ground.kernels]

    assert variants() == variants(**options)


def test_an_opponent_that_senses_only_what_it_reads_drives_as_if_it_sensed_all():
    def last_state(in_full):
        envs = gym.make_vec("CarRaceCircuit-v2", 40, num_cars=3, opponent="follower")
        envs.reset(seed=0)
        if in_full:
            envs.set_opponent("racer", envs=[0])  # who needs every sensor, from its next race
        for _ in range(300):
            envs.step(np.full(40, 7))
        return envs.cars, envs.episodes.observe(1)

    (cars, seen), (same_cars, all_seen) = last_state(in_full=False), last_state(in_full=True)
    assert np.array_equal(cars, same_cars)
    assert not np.array_equal(seen, all_seen)
