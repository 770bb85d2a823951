"""What eight cars see and score, beside brute force on their states."""

import gymnasium as gym
import numpy as np
import pytest
import scipy.stats

import carrace_gym
from carrace_gym import CircuitReadings, Readings, evaluate
from tests.playing import CROWDED_CIRCUIT, CROWDED_FIELD, play, some_actions
from tests.sim.circuits.geometry import bodies, first_hits, segments


def in_own_frame(cars, vectors):
    """Complex vectors, a row a race, as (ahead, left) of each race's first car."""
    turned = vectors / np.exp(1j * cars[:, :1, 4])
    return np.stack([turned.real, -turned.imag], axis=-1)


def test_the_field_shows_the_car_nearest_the_waypoint_and_lists_the_nearest():
    envs = gym.make_vec("CarRace-v0", 100, opponent=["sensible", "random", None], **CROWDED_FIELD)
    envs.reset(seed=0)
    seen = Readings(play(envs, some_actions(90, 100))[0][-1], envs.config.layout)
    cars, races = np.nan_to_num(envs.cars, nan=1e9), np.arange(100)[:, None]
    places, velocities = cars[..., :2] @ [1, 1j], cars[..., 2:4] @ [1, 1j]
    rival = 1 + np.abs(places[:, 1:] - envs.waypoints[:, :1] @ [1, 1j]).argmin(axis=1)
    assert seen.other_position == pytest.approx(cars[races[:, 0], rival, :2], abs=1e-2)
    nearest = np.abs(places - places[:, :1]).argsort(axis=1)[:, 1:4]
    present = places[races, nearest, None].real < 1e9
    offsets = in_own_frame(cars, places[races, nearest] - places[:, :1])
    speeds = in_own_frame(cars, velocities[races, nearest])
    assert not present.all()
    assert seen.nearest_cars == pytest.approx(
        present * np.dstack([present, offsets, speeds]), abs=2e-3
    )


def test_rays_meet_the_first_of_all_cars_and_road_points_lie_along_the_middle():
    envs = gym.make_vec(
        "CarRaceCircuit-v1", 200, opponent=["follower", "random"], seat=3, **CROWDED_CIRCUIT
    )
    envs.reset(seed=0)
    seen = CircuitReadings(play(envs, some_actions(25, 200))[0][-1], envs.config.layout)
    cars, circuit = np.roll(envs.cars, -3, axis=1), envs.circuit[0]
    corners = bodies(cars[:, 1:].reshape(-1, 6))
    sides = np.stack([corners, np.roll(corners, -1, 1)], 2).reshape(200, -1, 2, 2)
    for ray, degrees in enumerate((0, 45, -45, 90, -90, 180)):
        way = cars[:, 0, 4] - np.radians(degrees)
        rays = cars[:, 0, :2], np.c_[np.cos(way), np.sin(way)]
        wall, car = (
            first_hits(*rays, segments(circuit.left, circuit.right)),
            first_hits(*rays, sides),
        )
        assert seen.walls[:, ray] * 565 == pytest.approx(np.minimum(wall, 400), abs=0.01)
        expected = np.minimum(np.where(car < wall, car, 400), 400)
        assert (expected < 400).any()
        # The rest are of cars that overlap.
        assert np.isclose(seen.cars[:, ray] * 565, expected, atol=0.01).mean() > 0.99

    middle = np.vstack([(circuit.left + circuit.right) / 2] * 2) @ [1, 1j]
    along = np.r_[0, np.abs(np.diff(middle)).cumsum()]
    line = np.interp(marks := np.arange(0, circuit.length, 0.1), along, middle)
    own = cars[:, :1, :2] @ [1, 1j]
    ahead = marks[np.abs(line - own).argmin(axis=1), None] + [50, 100, 150, 200]
    expected = in_own_frame(cars, np.interp(ahead, along, middle) - own)
    assert seen.road_points[..., :2] == pytest.approx(expected, abs=3)
    assert seen.road_points[..., 2] == pytest.approx(circuit.mean_width, rel=0.01)


def test_any_two_seats_have_even_chances_of_a_waypoint_that_both_reach():
    cars = np.zeros((8, 6))
    cars[:, 0] = [1000, 0, 0, 2000, 3000, 4000, 5000, 6000]
    options = {"cars": cars, "waypoints": [[0, 0], [200, 200]]}
    envs = gym.make_vec(
        "CarRace-v0", 4000, opponent="random", seat=1, ghost_cars=True, **CROWDED_FIELD
    )
    envs.reset(seed=0, options=options)
    info = envs.step(np.full(4000, 4))[4]
    assert (info["score"] + info["opponent_score"] == 1).all()
    assert (info["place"] == 2 - info["score"]).all()
    assert scipy.stats.binomtest(int(info["score"].sum()), 4000).pvalue > 0.01


def test_any_two_cars_collide_as_the_two_of_a_duel_do():
    pair = [[100, 100, 3, 0, 0, 0], [150, 104, -2, 0, np.pi, 0]]
    duel, crowd = carrace_gym.parallel_env(), carrace_gym.parallel_env(**CROWDED_FIELD)
    cars = np.outer(np.arange(1, 9), [1000.0, 0, 0, 0, 0, 0])
    cars[[2, 6]] = pair
    duel.reset(seed=0, options={"cars": pair})
    crowd.reset(seed=0, options={"cars": cars})
    touched = set()
    for _ in range(30):
        duel.step(dict.fromkeys(duel.agents, 7))
        infos = crowd.step(dict.fromkeys(crowd.agents, 7))[4]
        touched |= {name for name, info in infos.items() if info["car_contact"]}
    assert np.array_equal(crowd.cars[[2, 6]], duel.cars)
    assert touched == {"car_2", "car_6"}


@pytest.mark.parametrize(
    "options", [CROWDED_FIELD, CROWDED_FIELD | {"rules": "ring"}, CROWDED_CIRCUIT]
)
def test_no_two_cars_touch_on_the_grid(options):
    env = carrace_gym.parallel_env(**options)
    env.reset(seed=0)
    places = env.cars[:, :2] @ [1, 1j]
    assert np.sort(np.abs(places - places[:, None]))[:, 1].min() > 23


def test_empty_seats_and_added_entries_change_no_race():

    alone = evaluate("follower", races=9, **CROWDED_CIRCUIT)
    assert alone.scores.tolist() == evaluate("follower", races=9, circuit="oval").scores.tolist()


def test_the_margin_is_over_the_best_of_the_others():
    env = carrace_gym.parallel_env(reward="margin", **CROWDED_CIRCUIT)
    env.reset(seed=0)
    steps = [
        env.step(dict(zip(env.agents, actions, strict=True))) for actions in some_actions(60, 8)
    ]
    scores = {name: info["score"] for name, info in steps[-1][4].items()}
    for name, score in scores.items():
        best = max(each for other, each in scores.items() if other != name)
        assert sum(step[1][name] for step in steps) == pytest.approx(score - best)
