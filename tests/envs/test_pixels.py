"""Pixel observations, against geometry that is worked out here by brute force."""

import zlib

import gymnasium as gym
import numpy as np
import pytest
from matplotlib.path import Path

import carrace_gym
from carrace_gym import load_agent, load_circuit

ENV, FINE = "CarRacePixels-v0", 8
RED, BLUE, GOLD, GROUND = (255, 99, 92), (72, 178, 255), (255, 209, 82), (33, 38, 50)
GRASS, ROAD = (22, 36, 33), (92, 100, 120)


def ground_under(car, size, view, fine=FINE):
    """The point of the ground under each of `fine` by `fine` samples of each pixel."""
    offsets = ((np.arange(size * fine) + 0.5) / (size * fine) - 0.5) * view
    right, down = np.meshgrid(offsets, offsets)
    ahead = np.exp(1j * car[4])
    return car[0] + 1j * car[1] + ahead * (1j * right - down)


def covered(inside, fine=FINE):
    size = len(inside) // fine
    return inside.reshape(size, fine, size, fine).mean(axis=(1, 3))


def body(points, car):
    own = (points - car[0] - 1j * car[1]) * np.exp(-1j * car[4])
    return (abs(own.real) < 10) & (abs(own.imag) < 5)


def painted(below, colour, share):
    return below + share[..., None] * (np.array(colour) - below)


@pytest.mark.parametrize(("size", "seed"), [(64, 0), (64, 1), (84, 2), (150, 3)])
def test_cars_and_the_waypoint_are_where_geometry_puts_them(size, seed):
    random, env = (
        np.random.default_rng(seed),
        gym.make("CarRaceNoisy-v0", noise=None, opponent="greedy", pixels=size),
    )
    own = [200, 200, 0, 0, random.uniform(-3, 3), 0]
    other = [*random.uniform(110, 170, 2), 0, 0, random.uniform(-3, 3), 0]
    goal = random.uniform(230, 280, 2)
    frame = env.reset(options={"cars": [own, other], "waypoints": [goal, [0, 0]]})[0]
    points = ground_under(own, size, 360)
    truth = painted(np.array(GROUND), GOLD, covered(abs(points - goal[0] - 1j * goal[1]) < 20))
    for colour, car in ((BLUE, other), (RED, own)):
        truth = painted(truth, colour, covered(body(points, car)))
    error = abs(frame - truth)[: size - 3 * (size // 32)]
    assert error.max() < 35
    assert error.sum() < 0.07 * abs(truth - GROUND).sum()


@pytest.mark.parametrize(
    ("circuit", "size", "view"),
    [("serpent", 64, 360), ("eight", 41, 500), ("street-3:scale=3", 64, 900), ("bean", 16, 100)],
)
def test_the_road_is_where_its_cells_are(circuit, size, view):
    road, driver = load_circuit(circuit), load_agent("follower")
    env = gym.make(ENV, circuit=circuit, pixels={"size": size, "view": view, "sensors": True})
    seen = env.reset(seed=0)[0]
    for step in range(301):
        if step % 150 == 0:
            points = ground_under(env.unwrapped.cars[0], size, view, fine=5)
            flat = np.column_stack([points.real.ravel(), points.imag.ravel()])
            walls = road.left, np.roll(road.left, -1, 0), np.roll(road.right, -1, 0), road.right
            near = [c for c in np.stack(walls, 1) if np.hypot(*(c[0] - flat.mean(0))) < view + 100]
            inside = np.any([Path(cell).contains_points(flat) for cell in near], axis=0)
            truth = painted(np.array(GRASS), ROAD, covered(inside.reshape(points.shape), 5))
            frame = seen["pixels"].astype(int)
            is_ground = frame[..., 0] < frame[..., 2]  # and no car or signpost
            is_ground &= abs(frame[..., 0] - 22 - (frame[..., 2] - 33) * 70 / 87) < 3
            error = abs(frame - truth)[: size - 3 * max(size // 32, 1)][
                is_ground[: size - 3 * max(size // 32, 1)]
            ]
            assert is_ground.mean() > 0.7
            assert np.quantile(error, 0.998) < 15
            assert error.mean() < 0.5
        seen = env.step(driver.predict(seen["sensors"])[0])[0]


def frame_of(car, waypoint=(200, 100), **options):
    env = gym.make("CarRaceNoisy-v0", noise=None, pixels=64, **options)
    return env.reset(options={"cars": [car], "waypoints": [waypoint, [0, 0]]})[0].astype(float)


def centre_of(weights):
    return [np.average(each + 0.5, weights=weights) for each in np.indices(weights.shape)[::-1]]


def test_a_move_of_a_tenth_of_a_pixel_shows():
    frames = (frame_of([200 + 0.5625 * k, 200, 0, 0, -np.pi / 2, 0]) for k in range(11))
    across = [centre_of(frame[:25, :, 0] - GROUND[0])[0] for frame in frames]
    assert np.diff(across) == pytest.approx(-0.1, abs=0.03)


@pytest.mark.parametrize("bearing", np.linspace(0, 6, 7))
def test_a_waypoint_out_of_sight_has_a_marker_in_its_direction_which_shrinks(bearing):
    def marker(distance):
        car = [
            200 - distance * np.sin(bearing),
            200 + distance * np.cos(bearing),
            0,
            0,
            -np.pi / 2,
            0,
        ]
        return (frame_of(car, (200, 200))[..., 1] - GROUND[1]).clip(0) * (
            np.hypot(*np.indices((64, 64)) - 32) > 9
        )

    x, y = np.subtract(centre_of(marker(300)), 32)
    assert np.angle((-y + 1j * x) * np.exp(-1j * bearing)) == pytest.approx(0, abs=0.02)
    assert marker(300).sum() > marker(600).sum() > marker(1e5).sum() > 0


def test_each_gauge_grows_with_its_reading_on_the_side_of_its_sign():
    for column, row in ((2, 58), (3, 60), (5, 62)):
        ends = []
        for value in np.array([-8, -1, 0, 0.2, 1, 20]) * (0.02 if column == 5 else 1):
            car = np.zeros(6)
            car[column] = value
            bar = (frame_of(car)[row, :, 0] - 15) / 220
            ends.append(bar[32:].sum() - bar[:32].sum())
        assert np.all(np.diff(ends) > 0.3)
        assert ends[2] == 0


@pytest.mark.parametrize("race", [{}, {"circuit": "eight", "frame_skip": 3}])
def test_a_seed_gives_the_same_frames_in_every_api_and_on_any_threads(race):
    race = race | {"pixels": 32, "max_episode_steps": 5}
    env = gym.make("CarRace-v0", opponent=lambda seen: 7, **race)
    expected = [env.reset(seed=130)[0], *(env.step(8)[0] for _ in range(5)), env.reset()[0]]
    envs = gym.make_vec("CarRace-v0", 131, opponent=lambda seen: 7, threads=2, **race)
    found = [envs.reset(seed=0)[0], *(envs.step(np.full(131, 8))[0] for _ in range(6))]
    assert np.array_equal(np.array(found)[:, 130], expected)
    sb3 = carrace_gym.make_sb3_vec_env("CarRace-v0", 1, 130, opponent=lambda seen: 7, **race)
    sb3.reset()
    seen, _, _, infos = [sb3.step(np.array([8])) for _ in range(5)][-1]
    assert np.array_equal([infos[0]["terminal_observation"], seen[0]], expected[-2:])
    both = carrace_gym.parallel_env(**race)
    found = [both.reset(seed=130)[0], *(both.step({"car_0": 8, "car_1": 7})[0] for _ in range(5))]
    assert np.array_equal([each["car_0"] for each in found], expected[:-1])
    assert not np.array_equal(found[-1]["car_1"], expected[-2])


def test_an_episode_that_ends_within_a_skip_keeps_its_last_frame():
    race = {"pixels": 32, "frame_skip": 3, "max_episode_steps": 334}  # the last step is one frame
    env, envs = gym.make(ENV, **race), gym.make_vec(ENV, 2, **race)
    env.reset(seed=0), envs.reset(seed=0), env.step(8), envs.step(np.full(2, 8))
    envs.reset(options={"reset_mask": np.array([False, True])})
    for _ in range(333):
        own, many = env.step(8), envs.step(np.full(2, 8))
    assert many[3].tolist() == [True, False]
    assert np.array_equal(many[0][0], own[0])


@pytest.mark.parametrize(("circuit", "digest"), [(None, 2608501486), ("eight", 3233148313)])
def test_the_frames_of_a_seed_do_not_change(circuit, digest):
    env = gym.make(ENV, circuit=circuit, opponent="random")
    frames = [env.reset(seed=0)[0], *(env.step(7 + step % 2)[0] for step in range(40))]
    assert zlib.crc32(np.array(frames)) == digest


def test_grey_is_the_luminance_and_a_dict_also_has_the_usual_sensors():
    colour, sensors = (gym.make(each).reset(seed=1)[0] for each in (ENV, "CarRace-v0"))
    env = gym.make(ENV, pixels={"grey": True, "sensors": True})
    seen = env.reset(seed=1)[0]
    assert seen in env.observation_space
    assert np.array_equal(seen["sensors"], sensors)
    assert abs(seen["pixels"][..., 0] - colour @ [0.299, 0.587, 0.114]).max() < 3


@pytest.mark.parametrize(
    ("count", "pixels", "message"),
    [(1, 8, "size must be"), (1, {"gray": True}, "Did you mean 'grey'"), (10**6, 256, "GiB")],
)
def test_a_wrong_size_or_too_large_a_batch_is_refused(count, pixels, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec(ENV, count, pixels=pixels)
