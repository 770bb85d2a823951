"""The SB3 and PettingZoo envs, and `evaluate`, against the single env."""

import functools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv

import carrace_gym
from carrace_gym import Noise, Obs, load_agent
from tests.playing import ENV_IDS, Forgetful, assert_same, drive, some_actions


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_the_sb3_env_equals_sb3s_own_vector_of_single_envs(env_id):
    ours = carrace_gym.make_sb3_vec_env(env_id, 3, seed=5, max_episode_steps=60, reward="shaped")
    make = functools.partial(gym.make, env_id, max_episode_steps=60, reward="shaped")
    theirs = DummyVecEnv([make] * 3)
    theirs.seed(5)
    for envs in (ours, theirs):
        envs.set_options([{}, {"waypoints": [[230, 180], [300, 180]]}, {}])
    for _ in range(2):  # the second reset has neither seeds nor options
        assert_same(ours.reset(), theirs.reset())
        for actions in some_actions(130, 3):
            (*arrays, infos), (*expected, expected_infos) = ours.step(actions), theirs.step(actions)
            assert_same(arrays, expected)
            for info, expected_info in zip(infos, expected_infos, strict=True):
                episode = info.pop("episode", None)
                assert (episode is not None) == info["TimeLimit.truncated"]
                np.testing.assert_equal(info, expected_info)


def test_the_sb3_env_hands_out_fresh_objects_and_answers_sb3s_questions():
    envs = carrace_gym.make_sb3_vec_env("CarRace-v0", 2, seed=0)
    envs.reset()
    first, second = envs.step(np.array([7, 7])), envs.step(np.array([7, 7]))
    assert not any(np.shares_memory(a, b) for a, b in zip(first[:3], second[:3], strict=True))
    assert len({id(info) for info in first[3] + second[3]}) == 4
    assert envs.get_attr("render_mode") == [None, None]
    assert envs.get_attr("cars", 1)[0].shape == (1, 6)
    assert envs.env_is_wrapped(gym.Wrapper) == [False, False]
    assert not envs.has_attr("action_masks")
    envs.env_method("set_opponent", "greedy", indices=[1])
    envs.set_noise(Noise(spin_mean=0.5, grows_with_speed=False), indices=0)
    assert envs.reset()[:, [Obs.OTHER_PRESENT, Obs.SPIN]].tolist() == [[0, 0.5], [1, 0]]


def test_sb3s_evaluate_policy_runs_our_agents():
    envs = carrace_gym.make_sb3_vec_env("CarRace-v0", 4, seed=0, reward="score")
    scores, _ = evaluate_policy(load_agent("sensible"), envs, 4, return_episode_rewards=True)
    singles = [drive(gym.make("CarRace-v0"), load_agent("sensible"), seed) for seed in range(4)]
    assert scores == [info["score"] for info, *_ in singles]


@pytest.mark.parametrize("seat", [0, 1])
def test_each_pettingzoo_car_meets_the_race_of_the_single_env(seat):
    noise = [0.02] * 8
    pair = [noise, None] if seat == 0 else [None, noise]
    parallel = carrace_gym.parallel_env(rules="ring", reward="margin", noise=pair)
    single = gym.make("CarRaceDuel-v0", rules="ring", reward="margin", seat=seat, noise=noise)
    own, other = parallel.possible_agents[seat], parallel.possible_agents[1 - seat]
    drivers = {own: load_agent("combined"), other: load_agent("sensible")}
    for seed in (3, None):
        seen, _ = parallel.reset(seed=seed)
        assert_same(seen[own], single.reset(seed=seed)[0])
        for _ in range(1000):
            actions = {name: drivers[name].predict(seen[name])[0] for name in parallel.agents}
            result = parallel.step(actions)
            result[4][own].pop("TimeLimit.truncated", None)  # which is for SuperSuit
            np.testing.assert_equal([part[own] for part in result], single.step(actions[own]))
            seen = result[0]
        assert parallel.agents == []


def test_pettingzoo_misuse():
    env = carrace_gym.parallel_env(max_cycles=1)
    with pytest.warns(UserWarning, match="Did you mean 'waypoints'"):
        env.reset(options={"waypoint": [[1, 2]]})
    with pytest.raises(ValueError, match="car_0 and car_1"):
        env.step({"car_0": 1})
    with pytest.raises(ValueError, match="from 0 to 8"):
        env.step({"car_0": 1, "car_1": 9})
    env.step({"car_0": 1, "car_1": 1})
    with pytest.raises(ResetNeeded):
        env.step({"car_0": 1, "car_1": 1})
    assert env.action_space("car_0") is env.action_space("car_0") is not env.action_space("car_1")


@pytest.mark.parametrize(
    ("agent", "arguments"),
    [
        ("sensible", {}),
        ("random", {"opponent": "random"}),
        ("neural", {"opponent": [None, "combined", Forgetful()], "rules": "ring", "seat": 1}),
        ("ppo", {"noise": [0.05] * 8, "next_waypoint_visible": False, "opponent": "behavior"}),
        ("planner", {"waypoints": [[50, 50], [300, 100]], "max_episode_steps": 150}),
    ],
)
def test_evaluate_gives_the_single_envs_races_at_any_thread_count(agent, arguments):
    results = [carrace_gym.evaluate(agent, races=70, threads=n, **arguments) for n in (1, 2, 5)]
    for result in results[1:]:
        assert_same(vars(result).values(), vars(results[0]).values())
    env = gym.make("CarRace-v0", **arguments)
    for race in (0, 31, 32, 50, 69):
        info = drive(env, load_agent(agent), int(result.seeds[race]))[0]
        found = result.scores[race], result.opponent_scores[race], result.place[race]
        assert found == (info["score"], info["opponent_score"], info["place"])
