import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from carrace_gym import CircuitObs, CircuitReadings, evaluate, load_agent, load_circuit
from tests.playing import drive, play, some_actions
from tests.sim.circuits.geometry import (
    BUNDLED,
    ENV,
    FLAT,
    assert_on_the_road,
    bodies,
    first_hits,
    scattered,
    segments,
    started,
)


@pytest.mark.parametrize("circuit", FLAT, ids=str)
@pytest.mark.parametrize("speed", [8, 60, 100_000])
def test_no_part_of_a_car_ends_up_beyond_a_wall(circuit, speed):
    envs, _ = started(circuit, scattered(circuit, 64, 2, speed))
    for actions in some_actions(40, 64):
        assert_on_the_road(envs.circuit[0], envs.cars.reshape(-1, 6))
        assert envs.observation_space.contains(envs.step(actions)[0])


def test_a_crash_stops_the_car_and_it_can_back_away():
    circuit = load_circuit("oval")
    x, y = (circuit.left[0] + circuit.right[0]) / 2
    env = gym.make(ENV, circuit=circuit, reward="shaped")
    env.reset(options={"cars": [[x + 3, y, 0, 0, np.pi / 2, 0]]})
    seen, rewards, _ = play(env, [7] * 100)
    assert seen[-1, CircuitObs.WALLS] * 200 == pytest.approx(10, abs=0.1)
    assert rewards[-1] == pytest.approx(-0.1, abs=0.01)
    assert play(env, [1] * 15)[0][-1, CircuitObs.WALLS] * 200 > 25


@pytest.mark.parametrize("circuit", ["serpent", "generated-3"])
def test_follower_gets_away_from_any_pose(circuit):
    envs, seen = started(circuit, scattered(circuit, 256, 1, 8))
    follower = load_agent("follower")
    for _ in range(400):
        seen, _, _, _, info = envs.step(follower.predict(seen)[0])
    assert np.mean(info["score"] > 8) > 0.98


def brute_force_rays(cars, rays, edges):
    half = (rays - 1) // 2
    turns = [0, *(side * 90 * (step + 1) / half for step in range(half) for side in (1, -1))]
    ways = cars[:, 4, None] - np.radians(turns)
    found = [first_hits(cars[:, :2], np.c_[np.cos(way), np.sin(way)], edges) for way in ways.T]
    return np.minimum(np.transpose(found), 400)


@pytest.mark.parametrize("circuit", FLAT, ids=str)
@pytest.mark.parametrize("rays", [5, 19])
def test_rangefinders_agree_with_a_brute_force_cast(circuit, rays):
    envs, _ = started(circuit, scattered(circuit, 300, 2, 3), rangefinders=rays)
    seen = CircuitReadings(play(envs, some_actions(5, 300))[0][-1])
    own, other = envs.cars.swapaxes(0, 1)
    walls = brute_force_rays(own, rays, segments(envs.circuit[0].left, envs.circuit[0].right))
    np.testing.assert_allclose(seen.walls * 565, walls, atol=1e-3)
    cars = brute_force_rays(own, rays, np.array([segments(body) for body in bodies(other)]))
    apart = np.linalg.norm(own[:, :2] - other[:, :2], axis=1) > 12
    expected = np.where(cars < walls, cars, 400)
    np.testing.assert_allclose(seen.cars[apart] * 565, expected[apart], atol=1e-3)
    assert (expected < 400).sum() > 30


def test_rays_that_graze_a_corner_of_a_huge_circuit_fall_on_the_right_side_of_it():
    """They pass far closer to it than float32 can tell, so far from the origin."""
    circuit = load_circuit([[0, 0, 6, 6], [4000, 0, 6, 6], [4000, -4000, 6, 6], [0, -4000, 6, 6]])
    corner = circuit.right.sum(axis=1).argmax()
    gates = corner + np.repeat([-9, -5, -2, 2, 5, 9], 10)
    cars = np.zeros((len(gates), 6))
    cars[:, :2] = (circuit.left[gates] + circuit.right[gates]) / 2
    to_x, to_y = (circuit.right[corner] - cars[:, :2]).T
    cars[:, 4] = np.arctan2(to_y, to_x) + np.random.default_rng(0).uniform(-1e-6, 1e-6, len(cars))
    _, seen = started(circuit, cars[:, None])
    expected = brute_force_rays(cars, 5, segments(circuit.left, circuit.right))
    np.testing.assert_allclose(CircuitReadings(seen).walls * 565, expected, atol=1e-3)
    assert 10 < (expected[:, 0] > np.hypot(to_x, to_y) + 10).sum() < 50


def test_road_points_are_evenly_spaced_over_cells_of_any_lengths():
    steps = np.random.default_rng(0).choice([3.05, 3.05, 4.5, 6.3], 60)
    angles = 2 * np.pi * np.cumsum(steps) / steps.sum()
    radius = steps.sum() / (2 * np.pi)
    # The road lies to the inside of the line, which makes its cells shorter still.
    widths = np.tile([0, 20], (60, 1))
    circuit = load_circuit(np.c_[radius * np.cos(angles), radius * np.sin(angles), widths])
    middle = (circuit.left + circuit.right) / 2
    ahead = circuit.left - circuit.right
    cars = np.c_[middle, 0 * middle, np.arctan2(ahead[:, 0], -ahead[:, 1]), 0 * middle[:, 0]]
    _, seen = started(circuit, cars[:, None], road_points=9)
    along = np.r_[0, np.linalg.norm(np.roll(middle, -1, 0) - middle, axis=1).cumsum()]
    marks = along[:-1, None] + 50 * np.arange(1, 10)
    x, y = (np.interp(marks, along[:-1], each, period=along[-1]) for each in middle.T)
    expected = np.hypot(x - middle[:, :1], y - middle[:, 1:])
    points = seen[:, -27:].reshape(-1, 9, 3) * 200
    np.testing.assert_allclose(np.hypot(points[..., 0], points[..., 1]), expected, atol=1e-3)


def test_rangefinders_on_a_real_circuit_see_only_their_own_level(real_circuit):
    circuit = load_circuit(real_circuit)
    middle, across = (circuit.left + circuit.right) / 2, circuit.left - circuit.right
    # On each gate's very line, so that the side rays run along it.
    cars = np.c_[middle, 0 * middle, np.arctan2(across[:, 0], -across[:, 1]), 0 * middle[:, 0]]
    _, seen = started(circuit, cars[:, None])
    near = (np.arange(len(cars))[:, None] + np.arange(-25, 25)) % len(cars)
    edges = np.concatenate([segments(wall)[near] for wall in (circuit.left, circuit.right)], 1)
    edges += 1e-9 * (edges - edges[..., ::-1, :])  # closes the cracks at the corners
    expected = brute_force_rays(cars, 5, edges)
    np.testing.assert_allclose(CircuitReadings(seen).walls * 565, expected, atol=1e-3)


def test_cars_pass_through_each_other_unseen_on_the_two_levels_of_a_crossing():
    cars = np.array([[[150, 193, 4, 0, 0, 0], [193, 150, 0, 4, np.pi / 2, 0]]])
    env = gym.make(ENV, circuit="eight", opponent=lambda seen: 4)
    env.reset(options={"cars": cars[0]})
    gaps = []
    for _ in range(20):
        seen = env.step(4)[0]
        assert (seen[-5:] == 2).all()
        gaps.append(np.linalg.norm(np.subtract(*env.unwrapped.cars[:, :2])))
    assert min(gaps) < 5
    assert env.unwrapped.cars[0, 3] == 0


def test_cars_on_one_level_swap_velocities():
    env = gym.make(ENV, circuit="horseshoe", opponent=lambda seen: 4)
    env.reset(options={"cars": [[150, 361, 4, 0, 0, 0], [180, 363, 0, 0, 0, 0]]})
    play(env, [4] * 5)
    assert env.unwrapped.cars[1, 2] > 3 > 0.5 > abs(env.unwrapped.cars[0, 2])


@given(seed=st.integers(0, 10**6), speed=st.sampled_from([5, 30, 3000]))
def test_progress_on_a_ring_is_the_angle_swept(seed, speed):
    """So nothing is gained by reversing over the line, or by a fling at the infield."""
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    ring = np.c_[32 * np.cos(angles), 32 * np.sin(angles), np.full((60, 2), 10)]
    circuit, cars = load_circuit(ring), scattered(ring, 8, 1, speed, seed)
    cars[:4, 0, :2] = (circuit.left[0] + circuit.right[0]) / 2
    envs, _ = started(circuit, cars)
    places, total = [envs.cars[:, 0, :2]], 0
    for actions in np.random.default_rng(seed).choice([0, 1, 2, 6, 7, 8], (6, 8)).repeat(20, 0):
        _, rewards, _, _, info = envs.step(actions)
        places.append(envs.cars[:, 0, :2])
        total += rewards
    x, y = (np.array(places) - circuit.size / 2).T
    swept = np.unwrap(np.arctan2(-y, x))
    expected = (swept[:, -1] - swept[:, 0]) / (2 * np.pi) * circuit.lap_score
    np.testing.assert_allclose(info["score"], expected, atol=2e-3)
    np.testing.assert_allclose(total, info["score"], atol=1e-9)


def test_shuttling_over_the_line_gains_nothing():
    env = gym.make(ENV, circuit="horseshoe")
    start, sides = 210, []
    env.reset(options={"cars": [[start, 361, 0, 0, 0, 0]]})
    for _ in range(700):
        x, _, vx, *_ = env.unwrapped.cars[0]
        info = env.step(7 if x - start < (0 if vx > 0 else -30) else 1)[4]
        assert info["score"] == pytest.approx((env.unwrapped.cars[0, 0] - start) / 100, abs=0.01)
        assert info["laps"] == 0
        sides.append(x > env.unwrapped.circuit.left[0, 0])
    assert np.diff(sides).sum() > 10


@pytest.mark.parametrize("circuit", [*BUNDLED, "generated-0..29"])
def test_follower_laps_every_circuit(circuit):
    assert evaluate("follower", circuit=circuit, races=64, max_episode_steps=3000).laps.min() >= 1


def test_follower_laps_the_real_circuits_and_ppo_goes_further(real_circuit):
    follower, ppo = (
        evaluate(agent, circuit=real_circuit, races=16, max_episode_steps=5000)
        for agent in ("follower", "circuit-ppo")
    )
    assert follower.laps.min() >= 1
    assert ppo.score.mean > follower.score.mean


def test_a_lap_is_counted_where_the_car_began():
    env = gym.make(ENV, circuit="oval")
    seen, info = env.reset(seed=0)
    start, follower = env.unwrapped.cars[0, 0], load_agent("follower-v0")
    while not info["laps"]:
        before = env.unwrapped.cars[0, 0]
        seen, _, _, _, info = env.step(follower.predict(seen)[0])
    assert before - 2 < start < env.unwrapped.cars[0, 0] + 2
    assert drive(env, follower, 0)[0]["laps"] == 4
