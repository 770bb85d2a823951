import gymnasium as gym
import numpy as np
import pytest

from carrace_gym import (
    Controller,
    Noise,
    Readings,
    evaluate,
    habits,
    load_agent,
    make_family,
    target_habits,
)
from tests.playing import assert_same, drive

CONTROL = [6, 5, 0.1, 1, 0.3, -0.4, 3, 0.05, 0.01, 0.4]
NOISE = [0.05, 0.1, -0.05, 0.1, 0.1, 0.3, 0.002, 0.01]


def tanh(genes, **settings):
    return Controller(make_family("tanh", **settings), genes)


def test_it_follows_equations_6_1_to_6_4_and_sees_only_the_current_waypoint(observations):
    seen, (a, b, c, d, n_d, e, f, g, h, n_s) = Readings(observations), CONTROL
    speed = a * np.tanh(b * seen.waypoint_distance + c) + d
    spin, now = e * np.tanh(f * seen.waypoint_angle + g) + h, seen.angular_velocity
    drives = np.select([seen.speed < (1 - n_d) * speed, seen.speed > (1 + n_d) * speed], [2, 0], 1)
    steers = np.select([now > (1 + n_s) * spin, now < (1 - n_s) * spin], [0, 2], 1)
    actions, state = tanh(CONTROL, noise=False).predict(observations)
    assert (state, len(set(actions))) == (None, 9)
    assert np.mean(actions == 3 * drives + steers) > 0.999
    assert evaluate(tanh(CONTROL, noise=False)).scores.mean() > 10


@pytest.mark.parametrize("growth", [True, False])
def test_its_own_noise_is_the_envs_noise(growth):
    noise = Noise.from_vector(NOISE, grows_with_distance=growth, grows_with_speed=growth)
    carried = habits(tanh(CONTROL + NOISE, noise_growth=growth), races=400)
    imposed = habits(tanh(CONTROL, noise=False), races=400, noise=noise)
    quiet = habits(tanh(CONTROL, noise=False), races=400).mean()
    assert carried.mean().errors(imposed.mean())[1] < 0.02 * carried.mean().errors(quiet)[1]


def test_the_parts_of_the_noise_can_be_switched_off():
    def scores(noise, **switches):
        return evaluate(tanh([*CONTROL, *noise], **switches), races=40).scores

    assert_same(scores(NOISE, noise_mean=False), scores(np.multiply(NOISE, [0, 1] * 4)))
    assert_same(scores(NOISE, noise_deviation=False), scores(np.multiply(NOISE, [1, 0] * 4)))
    assert_same(scores([0] * 8), evaluate(tanh(CONTROL, noise=False), races=40).scores)


def test_it_carries_its_noise_everywhere_and_repeats_under_a_seed(observations):
    agent, rows = tanh(CONTROL + NOISE), np.tile(observations, (2, 1))
    for deterministic in (True, False):
        first, second = np.split(agent.predict(rows, deterministic=deterministic)[0], 2)
        assert 0.05 < np.mean(first != second) < 0.9
    env = gym.make("CarRaceDuel-v0", opponent=agent, waypoints="track-1")
    one, again, other = (drive(env, load_agent("greedy"), seed)[2] for seed in (0, 0, 1))
    assert np.array_equal(one, again)
    assert not np.array_equal(one[:50], other[:50])


def test_its_limits_are_the_envs_limits():
    limited = tanh([*CONTROL, 1.5, 2.5, -2.5, 0], noise=False, limits=True, least_delay=2)
    assert limited.family.limits_of(limited.genome) == (3, 3, 3)
    imposed = habits(tanh(CONTROL, noise=False), races=40, reaction_delay=3, key_hold=3)
    assert_same(vars(habits(limited, races=40)).values(), vars(imposed).values())


@pytest.mark.parametrize(
    ("name", "most_points", "histo1", "histo2"),
    [("h1l", 99, 8000, np.inf), ("h2l", 99, np.inf, 45_000), ("humanlike", 18, 4000, 4000)],
)
def test_the_bundled_drivers_are_as_human_as_promised(name, most_points, histo1, histo2):
    found = habits(name, races=200, seed=1).mean()
    assert 15 <= found.score <= most_points
    assert np.all(np.array(found.errors(target_habits())) <= [histo1, histo2])
