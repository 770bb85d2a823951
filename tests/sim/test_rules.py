"""The kernels against the rules written out plainly, and against published scores."""

import math

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path
from scipy import stats

import carrace_gym
from carrace_gym.papers.controllers.published import ORIGINAL_SCORES
from carrace_gym.sim.batch import RaceBatch
from carrace_gym.sim.car.collision import outline
from carrace_gym.sim.config import example_config
from carrace_gym.sim.observation.layouts import USUAL_LAYOUTS

FAR = [[9000, 9000]]


def plain_move(x, y, vx, vy, heading, spin, action):
    """With angles and library trigonometry, where the kernel has dot and cross products."""
    heading = math.remainder(heading, math.tau)
    speed = vx * math.cos(heading) + vy * math.sin(heading)
    engine, steer = (-2, 0, 4)[action // 3], action % 3 - 1
    fx, fy = -0.2 * vx + engine * math.cos(heading), -0.2 * vy + engine * math.sin(heading)
    spin += min(max(steer * speed / 25 - spin, -0.2), 0.2) / 2
    heading += spin
    slip = math.remainder(math.atan2(vy, vx) - heading - (math.pi if speed < 0 else 0), math.tau)
    if abs(slip) > math.pi / 16:
        grip = -math.copysign(1, slip) * min(speed, 2)
        fx, fy = fx - grip * math.sin(heading), fy + grip * math.cos(heading)
    vx, vy = vx + fx / 10, vy + fy / 10
    return x + vx, y + vy, vx, vy, heading, spin


def test_moves_follow_the_rules():
    random = np.random.default_rng(0)
    states = random.uniform(-1, 1, (3000, 1, 6)) * [500, 500, 15, 15, 7, 1]
    actions = random.integers(9, size=3000)
    envs = gym.make_vec("CarRace-v0", 3000)
    envs.reset(seed=0, options={"cars": states})
    envs.step(actions)
    expected = [
        plain_move(*state[0], action) for state, action in zip(states, actions, strict=True)
    ]
    np.testing.assert_allclose(envs.cars[:, 0], expected, rtol=0, atol=1e-11)


def test_cars_collide_when_a_corner_lies_well_inside_and_never_when_apart():
    random = np.random.default_rng(1)
    states = np.zeros((4000, 2, 6))
    states[:, :, :2] = random.uniform(-14, 14, (4000, 2, 2))
    states[:, :, 4] = random.uniform(-3, 3, (4000, 2))
    envs = gym.make_vec("CarRaceDuel-v0", 4000, opponent=lambda _: 4)
    envs.reset(seed=0, options={"cars": states, "waypoints": FAR})
    envs.step(np.full(4000, 4))
    shoved = np.hypot(*(envs.cars - states)[:, 0, :2].T)

    def touching(pair, margin):
        shapes = [outline(x, y, math.cos(t), math.sin(t)) for x, y, _, _, t, _ in pair]
        paths = [Path([*shape, shape[0]], closed=True) for shape in shapes]
        return any(paths[i].contains_points(shapes[1 - i], radius=margin).any() for i in (0, 1))

    inside, near = (np.array([touching(pair, m) for pair in states]) for m in (-0.01, 0.01))
    assert inside.sum() > 1000
    assert (~near).sum() > 1000
    np.testing.assert_allclose(shoved[inside], 1)
    assert not shoved[~near].any()


def test_a_collision_swaps_the_velocities():
    env = carrace_gym.parallel_env()
    cars = [[100, 100, 4, 0, 0, 0], [122, 103, -1, 0, 0, 0]]
    env.reset(seed=0, options={"cars": cars, "waypoints": FAR})
    env.step({"car_0": 4, "car_1": 4})
    np.testing.assert_allclose(env.cars[:, 2], [-0.98, 3.92])
    assert env.cars[:, 5].all()


@pytest.mark.parametrize(("gap", "points"), [(20, 1), (20.001, 0)])
def test_a_point_needs_the_centre_within_twenty(gap, points):
    env = gym.make("CarRace-v0", reward="score")
    env.reset(options={"waypoints": [[200 + gap, 180], *FAR]})
    assert env.step(4)[1] == points


def test_a_fair_coin_orders_the_cars_and_both_can_score_in_one_step():
    envs = gym.make_vec("CarRaceDuel-v0", 2000, opponent=lambda _: 4)
    envs.reset(seed=0, options={"waypoints": [[200, 200], *FAR]})
    info = envs.step(np.full(2000, 4))[4]
    assert np.all(info["score"] + info["opponent_score"] == 1)
    assert stats.binomtest(int(info["score"].sum()), 2000).pvalue > 0.01
    envs.reset(seed=0, options={"waypoints": [[200, 200], [200, 200], *FAR]})
    info = envs.step(np.full(2000, 4))[4]
    assert np.all(info["score"] == 1)
    assert np.all(info["opponent_score"] == 1)


def test_a_stored_list_starts_again_and_lasts_for_one_race():
    env = gym.make("CarRace-v0")
    track = [[200, 180], [201, 180], [202, 180]]
    env.reset(options={"waypoints": track})
    for step in range(7):
        assert env.unwrapped.waypoints.tolist() == [track[step % 3], track[(step + 1) % 3]]
        env.step(4)
    env.reset()
    assert env.unwrapped.waypoints[0].tolist() not in track


def test_waypoints_are_drawn_as_each_rule_set_says():
    drawn = {}
    for rules in ("cec2007", "ring"):
        envs = gym.make_vec("CarRaceDuel-v0", 3000, rules=rules)
        envs.reset(seed=0)
        drawn[rules] = envs.waypoints
        assert 30 <= envs.waypoints.min() <= envs.waypoints.max() <= 370
    assert envs.cars[0].tolist() == [[100, 200, 0, 0, 0, 0], [300, 200, 0, 0, math.pi, 0]]
    assert stats.kstest(drawn["cec2007"].ravel(), stats.uniform(30, 340).cdf).pvalue > 0.01
    assert np.all(drawn["ring"][:, 0, 0] == 200)
    np.testing.assert_allclose(np.linalg.norm(np.diff(drawn["ring"], axis=1), axis=2), 400 / 3)


def assert_within_sampling_error(scores, mean, std, their_races):
    error = std * math.sqrt(1 / len(scores) + 1 / their_races)
    assert abs(scores.mean() - mean) <= 3.3 * error
    assert abs(scores.std() - std) <= 3.3 * error


@pytest.mark.parametrize("row", ORIGINAL_SCORES, ids=lambda row: f"{row[0]}-{row[1]}")
def test_scores_match_the_original_simulator(row):
    result = carrace_gym.evaluate(row[0], row[1], races=10_000)
    assert_within_sampling_error(result.scores, *row[2:4], their_races=20_000)
    assert_within_sampling_error(result.opponent_scores, *row[4:6], their_races=20_000)


@pytest.mark.parametrize(
    ("agent", "thesis", "rules_page"),
    [("greedy", (12.774, 5.103), (12.93, 5.36)), ("sensible", (10.578, 6.601), (10.77, 6.67))],
)
def test_ring_scores_match_table_4_2_and_an_independent_implementation(agent, thesis, rules_page):
    scores = carrace_gym.evaluate(agent, races=10_000, rules="ring").scores
    assert_within_sampling_error(scores, *thesis, their_races=500)
    assert_within_sampling_error(scores, *rules_page, their_races=5000)


@given(st.integers(0, 2**64 - 1), st.lists(st.integers(0, 8), min_size=1, max_size=30))
def test_any_driving_stays_finite_and_below_the_observations_speed_limit(seed, pattern):
    env = gym.make("CarRaceDuel-v0", opponent="greedy")
    env.reset(seed=seed)
    for action in np.resize(np.repeat(pattern, 9), 1000):
        env.step(action)
    assert np.hypot(*env.unwrapped.cars[:, 2:4].T).max() < 25


def test_blocks_keep_vector_loads_aligned():
    batches = [RaceBatch(example_config(layout), 1) for layout in USUAL_LAYOUTS]
    assert {batch._blocks.itemsize % 16 for batch in batches} == {0}
