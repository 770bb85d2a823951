import subprocess
import sys

import gymnasium as gym
import numpy as np
import pygame
import pytest

import carrace_gym
from tests.playing import play

RED, BLUE, GOLD = (255, 99, 92), (72, 178, 255), (255, 209, 82)
ZOOM, LEFT, TOP = 20 / 13, 8, 60


def places(frame, colour):
    """Where on the field the frame has this colour."""
    rows, columns = np.nonzero(np.abs(frame.astype(int) - colour).max(axis=2) < 12)
    points = np.c_[columns + 0.5, rows + 0.5] / ZOOM - [LEFT, TOP]
    return points[points[:, 1] > 0]


def frame_of(env_id="CarRace-v0", steps=0, make=None, **options):
    env = gym.make(env_id, render_mode="rgb_array", **make or {})
    env.reset(seed=0, options=options)
    play(env, [4] * steps)
    return env.render()


def test_cars_and_waypoints_are_drawn_at_their_true_place_and_size():
    cars = [[100, 50, 0, 0, 0, 0], [300, 350, 0, 0, np.pi / 2, 0]]
    frame = frame_of("CarRaceDuel-v0", cars=cars, waypoints=[[250, 120], [60, 300]])
    assert (frame.shape, frame.dtype) == ((720, 640, 3), np.uint8)
    for colour, centre, half in (
        (RED, (100, 50), (10, 5)),
        (BLUE, (300, 350), (5, 10)),
        (GOLD, (250, 120), (20, 20)),
    ):
        reach = np.abs(places(frame, colour) - centre).max(axis=0)
        np.testing.assert_allclose(reach, half, atol=1)


def test_a_hidden_next_waypoint_is_not_drawn():
    def pair(env_id):
        return (frame_of(env_id, waypoints=[[50, 50], [x, 300]]) for x in (100, 300))

    assert not np.array_equal(*pair("CarRace-v0"))
    assert np.array_equal(*pair("CarRaceNoisy-v0"))


@pytest.mark.parametrize(("car", "edge"), [((900, 200), (390, 200)), ((-1e6, -1e6), (10, 10))])
def test_a_car_off_the_field_has_a_marker_at_the_edge(car, edge):
    points = places(frame_of(cars=[[*car, 0, 0, 0, 0]]), RED)
    assert np.linalg.norm(points - edge, axis=1).min() < 3


def test_a_trail_shows_without_earlier_frames_and_does_not_outlive_its_race():
    env = gym.make("CarRace-v0", render_mode="rgb_array", waypoints=[[30, 30]])
    env.reset()
    start = env.render()
    play(env, [7] * 25)
    on_the_trail = round((180 + TOP) * ZOOM), round((270 + LEFT) * ZOOM)
    assert env.render()[on_the_trail][0] > start[on_the_trail][0] + 50
    env.reset()
    assert np.array_equal(env.render(), start)


def test_the_time_left_follows_max_episode_steps():
    def clock(limit, steps):
        return frame_of(steps=steps, make={"max_episode_steps": limit})[:70]

    assert np.array_equal(clock(300, 100), clock(200, 0))
    assert not np.array_equal(clock(300, 100), clock(1000, 100))


def test_every_shell_draws_the_same_frame():
    single = frame_of("CarRaceDuel-v0")
    envs = gym.make_vec("CarRaceDuel-v0", 2, render_mode="rgb_array")
    envs.reset(seed=0)
    parallel = carrace_gym.parallel_env(render_mode="rgb_array")
    parallel.reset(seed=0)
    sb3 = carrace_gym.make_sb3_vec_env("CarRaceDuel-v0", 1, 0, render_mode="rgb_array")
    sb3.reset()
    for frame in (envs.render()[0], parallel.render(), sb3.render()):
        assert np.array_equal(frame, single)


def test_windows_do_not_disturb_each_other():
    first, second = (gym.make("CarRace-v0", render_mode="human") for _ in range(2))
    for env in (first, second):
        env.reset(seed=0)
    windows = [env.unwrapped._viewer._window for env in (first, second)]
    pygame.event.post(pygame.event.Event(pygame.WINDOWCLOSE, window=windows[0]._window))
    for env in (second, first, first):
        env.step(7)
    assert [window.is_open for window in windows] == [False, True]
    first.close()
    second.step(7)
    assert pygame.surfarray.array3d(windows[1]._window.get_surface()).std() > 5
    second.close()


def test_a_window_outlives_the_closing_of_another_pygame_env():
    program = """
import gymnasium as gym, pygame, carrace_gym
env = gym.make("CarRace-v0", render_mode="human")
for then in (lambda: None, pygame.display.init):
    other = gym.make("CartPole-v1", render_mode="human")
    env.reset(), other.reset(), other.close(), then()
    env.step(7)
    surface = env.unwrapped._viewer._window._window.get_surface()
    print(len(set(pygame.surfarray.array2d(surface).ravel().tolist())))
other = gym.make("CartPole-v1", render_mode="human")
other.reset(), other.close(), env.close()
"""
    colours = subprocess.check_output([sys.executable, "-c", program], text=True).split()[-2:]
    assert min(map(int, colours)) > 20
