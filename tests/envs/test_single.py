import copy
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pygame
import pytest
import torch
from gymnasium.error import ResetNeeded
from gymnasium.utils.play import play as gymnasium_play
from hypothesis import given, settings
from hypothesis import strategies as st

import carrace_gym
from carrace_gym import Obs, load_agent, save_agent
from carrace_gym.sim.circuits.loading import circuit_csv
from tests.playing import ENV_IDS, Forgetful, assert_same, drive, play, some_actions


@pytest.mark.parametrize(("limit", "steps"), [(None, 1000), (30, 30), (2500, 2500)])
def test_the_race_is_as_long_as_asked(limit, steps):
    env = gym.make("CarRace-v0", max_episode_steps=limit)
    for _ in range(2):
        assert len(drive(env, load_agent("greedy"), seed=0)[1]) == steps


def test_step_returns_plain_types_and_fresh_objects():
    env = gym.make("CarRaceDuel-v0")
    env.reset(seed=0)
    first, second = env.step(np.array(7)), env.step(np.int32(7))
    assert [type(part) for part in first[1:]] == [float, bool, bool, dict]
    assert [type(value) for value in first[4].values()] == [int, int, int, bool]
    assert not np.shares_memory(first[0], second[0])
    env.unwrapped.cars[:] = 0
    assert env.unwrapped.cars.dtype == np.float64
    assert env.unwrapped.cars.any()


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_observations_stay_in_bounds_even_for_a_car_that_leaves_for_good(env_id):
    env = gym.make(env_id, max_episode_steps=4000)
    for actions in (np.full(4000, 7), some_actions(4000)):
        env.reset(seed=0)
        seen = play(env, actions)[0]
        assert np.all((env.observation_space.low <= seen) & (seen <= env.observation_space.high))


def test_rewards_add_up_to_the_points():
    totals = {}
    for reward in ("score", "margin", "shaped"):
        info, rewards, _ = drive(
            gym.make("CarRaceDuel-v0", reward=reward), load_agent("combined"), 1
        )
        totals[reward] = rewards.sum()
    assert totals["score"] == info["score"] > 0
    assert totals["margin"] == info["score"] - info["opponent_score"] != info["score"]
    assert totals["shaped"] > totals["score"]


def test_the_shaped_reward_is_the_distance_gained():
    env = gym.make("CarRace-v0", reward="shaped", waypoints=[[900, 180]])
    env.reset()
    rewards = play(env, [7] * 20)[1]
    assert rewards.min() > 0
    assert rewards.sum() == pytest.approx((env.unwrapped.cars[0, 0] - 200) / 200)


def test_parking_and_circling_earn_nothing():
    env = gym.make("CarRaceDuel-v0", reward="shaped")
    env.reset(seed=0, options={"cars": [[-500, -500, 0, 0, 0, 0], [200, 220, 0, 0, 0, 0]]})
    assert not play(env, [4] * 1000)[1].any()
    env = gym.make("CarRace-v0", reward="shaped", waypoints=[[900, 900]], max_episode_steps=-1)
    for action in (0, 2, 6, 8):
        env.reset()
        totals = play(env, [action] * 10_000)[1].cumsum()
        # What one half of a lap earns, the other half costs.
        assert totals[5000:].max() < totals[:5000].max() + 0.05


def test_the_opponent_can_be_a_name_a_file_an_object_or_a_function(tmp_path):
    save_agent(load_agent("greedy"), tmp_path / "greedy.json")

    def greedy(seen):
        return 6 if seen.waypoint_angle > 0 else 8

    results = []
    for opponent in ("greedy", tmp_path / "greedy.json", load_agent("greedy"), greedy):
        env = gym.make("CarRaceDuel-v0", opponent=opponent)
        results.append(drive(env, load_agent("sensible"), seed=4)[2])
    for other in results[1:]:
        assert_same(results[0], other)


def test_a_pool_is_drawn_from_at_each_race_and_a_change_waits_for_the_next():
    env = gym.make("CarRaceDuel-v0", opponent=[None, lambda _: 1, lambda _: 7])
    env.reset(seed=0)

    def opponent_speed():
        return round(float(env.step(4)[0][Obs.OTHER_SPEED_AHEAD]), 3)

    speeds = [(env.reset(), opponent_speed())[1] for _ in range(300)]
    assert all(75 < speeds.count(speed) < 125 for speed in (0, 0.02, -0.04))
    env.unwrapped.set_opponent(lambda _: 7)
    env.reset()
    env.unwrapped.set_opponent(lambda _: 1)
    assert opponent_speed() == -0.04
    env.reset()
    assert opponent_speed() == 0.02


def test_the_other_seat_sees_the_same_race_from_the_other_side():
    first = gym.make("CarRaceDuel-v0", opponent="combined")
    second = gym.make("CarRaceDuel-v0", opponent="sensible", seat=1)
    for seed in range(5):
        one = drive(first, load_agent("sensible"), seed)[0]
        other = drive(second, load_agent("combined"), seed)[0]
        assert (one["score"], one["opponent_score"]) == (other["opponent_score"], other["score"])
        assert_same(first.unwrapped.cars, second.unwrapped.cars)


def test_cars_can_be_read_and_set_in_order_of_seat():
    rows = [[1, 2, 3, 4, 0.5, 0.1], [100, 200, 0, 0, 1, 0]]
    env = gym.make("CarRaceDuel-v0", seat=1)
    observation, _ = env.reset(options={"cars": rows})
    assert env.unwrapped.cars.tolist() == rows
    assert carrace_gym.Readings(observation).position == pytest.approx([100, 200])


def test_a_seed_fixes_the_race_whatever_came_before_or_runs_beside_it():
    used, fresh = (gym.make("CarRaceDuel-v0", opponent=[Forgetful(), "random"]) for _ in range(2))
    used.reset(seed=99)
    play(used, some_actions(33))
    for seed in (0, 1, 2, None):
        assert_same(used.reset(seed=seed)[:1], fresh.reset(seed=seed)[:1])
        for action in some_actions(50):
            assert_same(used.step(action)[:2], fresh.step(action)[:2])


def test_unseeded_envs_differ():
    one, other = (gym.make("CarRace-v0").reset()[0] for _ in range(2))
    assert not np.array_equal(one, other)


def test_the_base_install_needs_no_extra_and_a_seed_repeats_in_a_new_process():
    program = """
import sys
sys.modules.update(dict.fromkeys(["torch", "pygame", "matplotlib", "pettingzoo", "cma"]))
import gymnasium as gym, carrace_gym
assert "numba" not in sys.modules
env = gym.make("carrace_gym:CarRaceNoisy-v0", render_mode="rgb_array", opponent="ppo")
env.reset(seed=5)
print([env.step(7)[0] for _ in range(50)][-1].tolist())
for needs_an_extra in env.render, lambda: carrace_gym.parallel_env, lambda: carrace_gym.from_sb3:
    try:
        needs_an_extra()
    except ImportError as error:
        print(error)
"""
    seen, *errors = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    env = gym.make("CarRaceNoisy-v0", opponent="ppo")
    env.reset(seed=5)
    assert seen == str(play(env, [7] * 50)[0][-1].tolist())
    for error, extra in zip(errors, ("render", "pettingzoo", "learn"), strict=True):
        assert f'pip install ".[{extra}]"' in error


@pytest.mark.parametrize(
    "action", [-1, 9, 2**70, 4.0, np.nan, "7", None, True, [7], np.ones(2, int)]
)
def test_a_bad_action_is_refused_and_changes_nothing(action):
    env = gym.make("CarRaceDuel-v0").unwrapped
    env.reset(seed=0)
    before = env.cars
    with pytest.raises(ValueError, match="whole number from 0 to 8"):
        env.step(action)
    assert_same(env.cars, before)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rules": "CEC2007"}, "Did you mean 'cec2007'"),
        ({"reward": "sparse"}, "Allowed: dense, score, margin, shaped"),
        ({"opponent": "sensibel"}, "Did you mean 'sensible'"),
        ({"opponent": []}, "at least one"),
        ({"seat": 2}, "there is no seat 2"),
        ({"waypoints": []}, r"shape \(n, 2\)"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make("CarRace-v0", **arguments)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"waypoints": [[1, np.nan]]}, r"finite.*at index \[0, 1\]"),
        ({"waypoints": [[1, 2], [3]]}, "rows of equal length"),
        ({"waypoints": [1, 2]}, r"shape \(n, 2\)"),
        ({"cars": np.zeros((2, 6))}, r"shape \(1, 6\)"),
        ({"cars": [[0, 0, np.inf, 0, 0, 0]]}, "finite"),
        ({"waypoint": [[1, 2]]}, "Did you mean 'waypoints'"),
    ],
)
def test_a_bad_reset_is_refused_and_the_race_goes_on(options, message):
    env = gym.make("CarRace-v0", max_episode_steps=10)
    env.reset(seed=0)
    play(env, [7] * 9)
    with pytest.raises(ValueError, match=message):
        env.reset(options=options)
    assert env.step(7)[3]


def test_an_opponents_bad_action_is_blamed_on_it():
    class Wild:
        def predict(self, observation, **_):
            return np.array([11]), None

    env = gym.make("CarRaceDuel-v0", opponent=Wild())
    env.reset()
    with pytest.raises(ValueError, match=r"Wild.predict's action must be .* not 11"):
        env.step(0)


def test_nothing_runs_before_a_reset():
    with pytest.raises(ResetNeeded):
        gym.make("CarRace-v0").unwrapped.step(0)


def test_under_gymnasiums_play_no_key_coasts():
    taken = []

    def note(_before, _after, action, *_):
        taken.append(action)
        pygame.event.post(pygame.Event(pygame.QUIT))

    gymnasium_play(gym.make("CarRace-v0", render_mode="rgb_array"), callback=note, fps=1000)
    assert set(taken) == {4}


def test_keys_cover_all_actions():
    keys = gym.make("CarRace-v0").unwrapped.get_keys_to_action()
    assert sorted(keys.values()) == list(range(9))
    assert (keys[""], keys["w"], keys["sa"]) == (4, 7, 0)


@pytest.mark.parametrize("env_id", [*ENV_IDS, "CarRaceCircuit-v1"])
@given(st.integers(0, 2**32), st.integers(1, 60))
@settings(max_examples=12)
def test_the_last_step_of_a_truncated_race_pays_what_it_would_in_a_longer_one(env_id, seed, steps):
    """A learner bootstraps from that step, so any settling up there would bias its targets."""
    agent = load_agent("follower" if "Circuit" in env_id else "sensible")
    short, long = (
        drive(gym.make(env_id, max_episode_steps=n), agent, seed)[1] for n in (steps, 61)
    )
    assert short.tolist() == long[:steps].tolist()


def test_the_default_reward_is_its_formula_on_the_true_state():
    env, agent = gym.make("CarRaceDuel-v0").unwrapped, load_agent("combined")

    def distance_and_closing_speed():
        velocity, offset = env.cars[0, 2:4], env.waypoints[0] - env.cars[0, :2]
        return np.hypot(*offset), offset @ velocity / np.hypot(*offset)

    seen, score = env.reset(seed=0)[0], 0
    for _ in range(1000):
        before, action = distance_and_closing_speed(), int(agent.predict(seen)[0])
        seen, reward, _, _, info = env.step(action)
        after, point, score = distance_and_closing_speed(), info["score"] - score, info["score"]
        parked = (action // 3 == 1) * max(1 - abs(10 * seen[Obs.SPEED]) / 3, 0)
        expected = (point or (before[0] - after[0]) / 100) + 0.3 * (after[1] - before[1])
        assert reward == pytest.approx(expected - 0.05 * parked, abs=1e-5)
    assert score > 0 < info["opponent_score"]


def test_the_default_reward_changes_no_race_and_sees_through_noise():
    def race(**options):
        env = gym.make("CarRaceDuel-v0", **options)
        env.reset(seed=3)
        return play(env, some_actions(1000))

    dense, sparse, noisy = race(), race(reward="score"), race(noise={"angle_std": 1})
    assert_same([dense[0], dense[1]], [sparse[0], noisy[1]])
    assert set(sparse[1]) <= {0, 1}


def test_the_default_reward_pays_for_closing_in_and_not_for_parking_or_circling():
    def totals(action):
        env = gym.make("CarRace-v0", waypoints=[[700, 180]], max_episode_steps=-1)
        env.reset()
        return play(env, [action] * 6000)[1].cumsum()

    assert np.all(np.diff(totals(7)[:35]) > 0)
    assert totals(1)[35] < 0
    assert totals(4)[-1] == pytest.approx(-0.05 * 6000)
    for action in (0, 2, 6, 8):
        assert totals(action)[3000:].max() < totals(action)[:3000].max() + 0.01


def test_a_time_limit_that_is_not_the_envs_own_is_left_alone():
    skipping = gym.wrappers.MaxAndSkipObservation(gym.make("CarRace-v0", max_episode_steps=-1), 4)
    env = gym.wrappers.TimeLimit(skipping, 250)
    env.reset(seed=0)
    play(env, [7] * 50)
    env.unwrapped.restore(env.unwrapped.snapshot())
    assert play(env, [7] * 200)[2].tolist() == [False] * 199 + [True]


def test_a_tensor_is_an_action():
    ours, twin = gym.make("CarRace-v0"), gym.make("CarRace-v0")
    for env in (ours, twin):
        env.reset(seed=0)
    assert_same(ours.step(torch.tensor(7))[:2], twin.step(7)[:2])
    with pytest.raises(ValueError, match="whole number"):
        ours.step(torch.tensor(7.0))


def test_the_spec_is_json_whatever_form_the_arguments_had(tmp_path):
    (tmp_path / "mine.csv").write_text(circuit_csv(carrace_gym.load_circuit("eight")))
    field = {"waypoints": np.array([[9.0, 9], [300, 50]]), "noise": carrace_gym.Noise(angle_std=1)}
    circuits = [tmp_path / "mine.csv", carrace_gym.generate_circuit(3)]
    for options in ({"circuit": circuits[0]}, {"circuit": circuits}, field | {"seat": np.int64(1)}):
        env = gym.make("CarRace-v0", **options)
        again = gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json()))
        assert_same(env.reset(seed=1)[0], again.reset(seed=1)[0])
        assert gym.make_vec("CarRace-v0", 2, **options).spec.to_json()


@pytest.mark.parametrize("remake", [lambda env: env, lambda env: gym.make(env.spec), copy.deepcopy])
def test_the_env_knows_its_time_limit_however_it_was_made(remake):
    env = remake(gym.wrappers.TransformReward(gym.make("CarRace-v0", max_episode_steps=70), float))
    assert env.unwrapped.config.steps == 70
    env.reset(seed=0)
    start = env.unwrapped.snapshot()
    play(env, [7] * 30)
    env.unwrapped.restore(start)
    _, _, truncations = play(env, [7] * 70)
    assert truncations.tolist() == [False] * 69 + [True]


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_a_made_envs_spec_makes_a_vector_env(mode):
    envs = gym.make_vec(gym.make("CarRace-v0", max_episode_steps=20).spec, 2, mode)
    envs.reset(seed=0)
    _, _, truncations = play(envs, [[7, 7]] * 20)
    assert truncations[-1].all()
