"""Obstacles and scattered starts. Every race here has two seats, so that they share kernels."""

import gymnasium as gym
import numpy as np
import pytest
from matplotlib.path import Path

import carrace_gym
from carrace_gym import CircuitObs, RaceConfig, load_circuit
from tests.playing import assert_same, play, some_actions
from tests.sim.circuits.geometry import (
    FLAT,
    assert_on_the_road,
    bodies,
    first_hits,
    segments,
)

ENV = "CarRaceCircuit-v2"
LONG_BOX = [[0, 0, 6, 6], [300, 0, 6, 6], [300, 80, 6, 6], [0, 80, 6, 6]]


def as_cars(obstacles):
    return np.insert(obstacles, [2, 2, 3], 0, axis=1)


def on_the_straight(*metres):
    return load_circuit(LONG_BOX).to_pixels([[each, 0] for each in metres])


@pytest.mark.parametrize("circuit", ["oval", "serpent", "generated-3", "street-2", LONG_BOX])
def test_each_obstacle_is_on_the_road_and_leaves_room_for_a_car_to_turn_round(circuit):
    envs, road = gym.make_vec(ENV, 64, circuit=circuit, obstacles=6), load_circuit(circuit)
    envs.reset(seed=0)
    places = np.array(envs.obstacles)
    assert len(np.unique(places, axis=0)) == 64
    places = places.reshape(64 * 6, 3)
    inside = [Path(wall).contains_points(places[:, :2]) for wall in (road.left, road.right)]
    assert (inside[0] != inside[1]).all()
    left = np.column_stack([-np.sin(places[:, 2]), np.cos(places[:, 2])])
    gaps = [
        first_hits(places[:, :2], way, segments(road.left, road.right)) for way in (left, -left)
    ]
    assert (np.max(gaps, axis=0) - 5 > np.hypot(20, 10)).all()
    assert 0.35 < (gaps[0] > gaps[1]).mean() < 0.65


def test_a_pair_is_a_range_of_counts_and_the_rest_of_a_race_is_as_without_them():
    among, alone = (gym.make_vec(ENV, 64, obstacles=each) for each in ((0, 3), 0))
    among.reset(seed=0), alone.reset(seed=0)
    counts = np.array(list(map(len, among.obstacles)))
    assert set(counts) == {0, 1, 2, 3}
    results = [play(each, some_actions(50, 64)) for each in (among, alone)]
    for one, other in zip(*results, strict=True):
        np.testing.assert_array_equal(one[:, counts == 0], other[:, counts == 0])


@pytest.mark.parametrize("speed", [1, 8, 19, 40])
def test_no_car_gets_through_an_obstacle_or_moves_it(speed):
    (start, place), count = on_the_straight(100, 130), 32
    envs = gym.make_vec(ENV, count, circuit=LONG_BOX, obstacles=[place])
    way = np.sign(place - start)[0]
    cars = np.zeros((count, 1, 6))
    cars[:, 0, :2] = start + np.linspace([0, -3], [way * 40, 3], count)
    cars[:, 0, 2], cars[:, 0, 4] = way * speed, np.arccos(way)
    envs.reset(seed=0, options={"cars": cars})
    before, touched = np.array(envs.obstacles), np.zeros(count, bool)
    for _ in range(60):
        touched |= envs.step(np.full(count, 7))[4]["car_contact"]
        assert (touched | (way * (envs.cars[:, 0, 0] - place[0]) < 0)).all()
    assert touched.all()
    np.testing.assert_array_equal(envs.obstacles, before)
    assert_on_the_road(load_circuit(LONG_BOX), envs.cars[:, 0])


def test_an_obstacle_is_sensed_as_a_parked_car_but_has_no_place():
    start, place = on_the_straight(100, 130)
    own, parked = [start[0], start[1] + 2, 0, 0, 0.01, 0], [*place, 0, 0, 0.4, 0]
    among = gym.make(ENV, circuit=LONG_BOX, obstacles=[[*place, 0.4]])
    duel = gym.make(ENV, circuit=LONG_BOX, opponent="aimless")
    seen, info = among.reset(seed=0, options={"cars": [own]})
    wanted, _ = duel.reset(seed=0, options={"cars": [own, parked]})
    assert seen[CircuitObs.WALLS + 5] < 1  # the first ray hits it
    assert (seen[CircuitObs.OTHER_PRESENT], info["place"]) == (0, 1)
    seen[CircuitObs.OTHER_PRESENT] = 1
    np.testing.assert_allclose(seen, wanted, atol=1e-6)


def test_obstacles_show_in_pixels_and_in_the_picture():
    start, place = on_the_straight(100, 108)
    frames = []
    for obstacles in (0, [place]):
        env = gym.make(
            ENV, circuit=LONG_BOX, obstacles=obstacles, pixels=64, render_mode="rgb_array"
        )
        frames.append(
            (env.reset(seed=0, options={"cars": [[*start, 0, 0, 0, 0]]})[0], env.render())
        )
    for without, among in zip(*frames, strict=True):
        assert 4 < (without != among).any(axis=-1).sum() < without.size / 100


@pytest.mark.parametrize("circuit", FLAT[2:])
def test_scattered_cars_are_all_round_the_lap_at_rest_and_clear_of_everything(circuit):
    race = {"circuit": circuit, "obstacles": 3, "scattered_starts": True, "opponent": "random"}
    envs, road = gym.make_vec(ENV, 256, **race), load_circuit(circuit)
    seen, infos = envs.reset(seed=0)
    cars = envs.cars
    assert_on_the_road(road, cars.reshape(-1, 6))
    assert not cars[..., [2, 3, 5]].any()
    assert (infos["progress"] == 0).all()
    assert (infos["place"] == 1).mean() > 0.95
    middle = (road.left + road.right) / 2
    nearest = np.linalg.norm(cars[:, :1, :2] - middle, axis=-1).argmin(axis=1)
    assert np.histogram(road.lap_distances[nearest], 6, (0, road.length))[0].min() > 20
    assert np.histogram(seen[:, CircuitObs.TRACK_COS], 2, (-1, 1))[0].min() > 90
    for own, obstacles in zip(cars, envs.obstacles, strict=True):
        outlines = [
            Path(each[[0, 1, 2, 3, 0]]) for each in bodies(np.vstack([own, as_cars(obstacles)]))
        ]
        assert not any(
            outlines[car].intersects_path(other) for car in (0, 1) for other in outlines[car + 1 :]
        )


def test_a_fraction_scatters_that_share_of_the_races_and_placed_cars_stay_put():
    some, none = (gym.make_vec(ENV, 400, scattered_starts=share) for share in (0.25, False))
    some.reset(seed=0), none.reset(seed=0)
    assert (some.cars != none.cars).any(axis=(1, 2)).mean() == pytest.approx(0.25, abs=0.06)
    some.reset(seed=0, options={"cars": none.cars})
    np.testing.assert_allclose(some.cars, none.cars)


def test_every_api_and_a_snapshot_give_the_same_races():
    race = {"circuit": "generated-0..5", "obstacles": 6, "scattered_starts": 0.5}
    race |= {"max_episode_steps": 40, "opponent": "follower"}
    native, sync = (gym.make_vec(ENV, 3, mode, **race) for mode in ("vector_entry_point", "sync"))
    assert_same(native.reset(seed=4)[0], sync.reset(seed=4)[0])
    sb3 = carrace_gym.make_sb3_vec_env(ENV, 3, seed=4, **race)
    sb3.reset()
    assert_same(sb3.get_attr("obstacles"), native.obstacles)
    snapshot = native.snapshot()
    assert_same(first := play(native, some_actions(100, 3)), play(sync, some_actions(100, 3)))
    native.restore(snapshot)
    assert_same(play(native, some_actions(100, 3)), first)


def test_both_seats_of_a_seed_meet_the_same_race():
    race = {"obstacles": 6, "scattered_starts": True, "opponent": "random"}
    first, second = (gym.make_vec(ENV, 16, seat=seat, **race) for seat in (0, 1))
    first.reset(seed=0), second.reset(seed=0)
    np.testing.assert_array_equal(first.obstacles, second.obstacles)
    np.testing.assert_array_equal(first.cars, second.cars)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"circuit": None, "obstacles": 2}, "obstacles"),
        ({"circuit": None, "scattered_starts": True}, "scattered_starts"),
        ({"obstacles": 33}, "obstacles must be a whole number"),
        ({"obstacles": (6, 0)}, r"is \(fewest, most\), not \(6, 0\)"),
        ({"obstacles": 30}, "has room for"),
        ({"obstacles": [300.5, 40]}, "a place is a row in a list"),
        ({"obstacles": [[-900, 0]]}, "is not on the road"),
        ({"obstacles": load_circuit("oval").grid[:1, :2]}, "is on the grid"),
        ({"obstacles": [[0, 0]], "circuit": ["oval", "bean"]}, "is for one circuit"),
        ({"scattered_starts": 2}, "scattered_starts must be"),
    ],
)
def test_a_bad_value_is_refused_with_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        RaceConfig(**{"circuit": "oval"} | options)
