import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from carrace_gym import Noise, Obs, Readings
from tests.playing import ENV_IDS, assert_same, play, some_actions

CAR = [[100, 100, 5, 0, 0, 0.1]]
DISTANCE = 226 / 565
VECTOR = [0.1, 0.05, -0.2, 0.1, 0.3, 0.2, 0.01, 0.02]


def first_readings(noise, count=20_000):
    envs = gym.make_vec("CarRace-v0", count, noise=noise)
    return Readings(envs.reset(seed=0, options={"cars": CAR, "waypoints": [[326, 100]]})[0])


@pytest.mark.parametrize("by_distance", [True, False])
@pytest.mark.parametrize("by_speed", [True, False])
def test_the_four_terms_follow_the_equations(by_distance, by_speed):
    noise = Noise.from_vector(VECTOR, grows_with_distance=by_distance, grows_with_speed=by_speed)
    seen = first_readings(noise)
    r, u = DISTANCE if by_distance else 1, 5 if by_speed else 1
    terms = np.array(
        [
            (seen.waypoint_distance - DISTANCE) / r,
            (seen.speed - 5) / u,
            seen.waypoint_angle / r,
            (seen.angular_velocity - 0.1) / u,
        ]
    )
    standard = (terms - np.c_[VECTOR[0::2]]) / np.c_[VECTOR[1::2]]
    np.testing.assert_allclose(standard.mean(axis=1), 0, atol=0.03)
    np.testing.assert_allclose(np.cov(standard), np.eye(4), atol=0.04)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_zero_noise_is_none_and_noise_changes_only_what_is_seen(env_id):
    outcomes = []
    for noise in (None, Noise(), np.zeros(8), VECTOR):
        env = gym.make(env_id, noise=noise)
        env.reset(seed=3)
        outcomes.append((*play(env, some_actions(400)), env.unwrapped.cars))
    assert_same(outcomes[0], outcomes[1])
    assert_same(outcomes[0], outcomes[2])
    assert_same(outcomes[0][1:], outcomes[3][1:])
    assert not np.array_equal(outcomes[0][0], outcomes[3][0])


def test_no_entry_gives_the_true_waypoint_away():
    envs = gym.make_vec("CarRaceDuel-v0", 500, noise=VECTOR)
    observations, _ = envs.reset(seed=0)
    seen = Readings(observations)
    np.testing.assert_allclose(
        observations[:, Obs.WAYPOINT_SIN], np.sin(seen.waypoint_angle), atol=1e-6
    )
    np.testing.assert_allclose(
        observations[:, Obs.WAYPOINT_COS], np.cos(seen.waypoint_angle), atol=1e-6
    )
    believed = np.linalg.norm(seen.waypoint_position - seen.other_position, axis=1)
    np.testing.assert_allclose(seen.other_to_waypoint * 565, believed, atol=1e-3)


def test_each_env_has_its_own_noise_from_its_next_race():
    envs = gym.make_vec("CarRace-v0", 3, max_episode_steps=2, waypoints=[[200 + 113, 180]])
    envs.reset(seed=0)
    envs.set_noise([Noise(distance_mean=0.5), None, {"distance_mean": -0.5}])
    distances = Readings(play(envs, np.full((3, 3), 4))[0].reshape(9, -1)).waypoint_distance
    np.testing.assert_allclose(distances, [0.2] * 6 + [0.3, 0.2, 0.1], rtol=1e-6)


@given(st.lists(st.floats(-1000, 1000), min_size=8, max_size=8))
def test_any_vector_makes_a_noise_that_round_trips_and_stays_in_bounds(vector):
    noise = Noise.from_vector(vector)
    assert Noise.from_vector(noise.to_vector()) == noise
    assert noise.to_vector()[0::2].tolist() == vector[0::2]
    env = gym.make("CarRaceDuel-v0", noise=noise)
    env.reset(seed=0)
    assert all(env.observation_space.contains(seen) for seen in play(env, [8] * 20)[0])


@pytest.mark.parametrize(
    ("noise", "message"),
    [
        ([0.1] * 7, r"shape \(8,\)"),
        ([np.nan] * 8, "finite"),
        ({"angle_std": -1}, "angle_std must be a number from 0"),
        ({"angle_sd": 1}, "Did you mean 'angle_std'"),
        ({"grows_with_speed": "no"}, "true or false"),
        (0.1, "must be a Noise"),
        ([Noise()] * 3, "or 2, one a race"),
    ],
)
def test_bad_noise_is_refused(noise, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec("CarRace-v0", 2, noise=noise)


def test_noise_for_some_envs_leaves_a_config_that_fits_any_number_of_races():
    envs = gym.make_vec("CarRace-v0", 4)
    config = envs.config
    envs.set_noise({"angle_std": 0.3}, [1])
    assert envs.config == config
