import functools
import itertools
import json
import os
import shutil
import subprocess
import sys
import time

import pygame
import pytest
from PIL import Image

from carrace_gym import RaceConfig, load_agent
from carrace_gym.human.game import COUNTDOWN_STEPS, Game
from carrace_gym.human.keyboard import ARROWS, WASD
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.recording import load_recordings

PERSON = Driver("you", human=True)
UP, DOWN, LEFT, RIGHT = ARROWS
CARRACE = [sys.executable, "-m", "carrace_gym"]
NO_SCREEN = {k: v for k, v in os.environ.items() if "DISPLAY" not in k and k != "SDL_VIDEODRIVER"}


def start(*drivers, steps=5):
    course, finished = RaceConfig(max_episode_steps=steps, waypoints=[[200, 175], [9, 9]]), []
    makers = (functools.partial(LiveRace, course, seed, drivers) for seed in itertools.count())
    return Game(makers, finished.append), finished


def press(game, scancode=0, key=0, kind=pygame.KEYDOWN):
    game.notice(pygame.Event(kind, scancode=scancode, key=key))


def ticks(game, count):
    for _ in range(count):
        game.tick()


def test_countdown_keys_pause_result_and_next_race():
    game, finished = start(PERSON, Driver("greedy", load_agent("greedy")))
    press(game, UP)
    banners = [(game.scene().banner, game.tick())[0] for _ in range(COUNTDOWN_STEPS)]
    assert (banners[::20], game.race.steps) == (["3", "2", "1"], 0)
    game.tick()
    press(game, LEFT)
    press(game, LEFT, kind=pygame.KEYUP)  # a tap between two steps still counts
    ticks(game, 2)
    game.notice(pygame.Event(pygame.WINDOWFOCUSLOST))
    ticks(game, 9)
    assert (game.scene().banner, game.race.steps) == ("Paused", 3)
    press(game, key=pygame.K_p)
    press(game, DOWN)
    press(game, WASD[3])
    ticks(game, 9)
    assert [race.actions[0] for race in finished] == [[7, 6, 7, 5, 5]]
    assert game.scene().banner == "You win"
    press(game, key=pygame.K_r)
    assert (game.race.seed, game.scene().banner) == (0, "3")
    ticks(game, COUNTDOWN_STEPS + 5)
    press(game, key=pygame.K_RETURN)
    assert (game.race.seed, len(finished)) == (1, 2)
    press(game, key=pygame.K_ESCAPE)
    assert not game.running


def test_two_people_have_a_set_of_keys_each():
    game, _ = start(Driver("Red", human=True), Driver("Blue", human=True), steps=1)
    for scancode in (WASD[0], WASD[2], DOWN, RIGHT):
        press(game, scancode)
    ticks(game, COUNTDOWN_STEPS + 1)
    assert (game.race.actions, game.scene().banner) == ([[6], [2]], "Red wins")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can be without a display")
def test_with_no_display_play_says_so_and_watch_still_writes(tmp_path):
    run = functools.partial(
        subprocess.run, env=NO_SCREEN, capture_output=True, text=True, cwd=tmp_path
    )
    refused = run([*CARRACE, "play", "rival"])
    assert (refused.returncode, refused.stdout, refused.stderr.count("\n")) == (1, "", 1)
    assert "no display" in refused.stderr
    written = run(
        [*CARRACE, "watch", "greedy", "--out", "a.gif", "--max-episode-steps", "3", "--json"]
    )
    assert json.loads(written.stdout)[0]["drivers"] == ["greedy"]
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames > 1


@pytest.fixture
def environment():
    """The variables of a process that has a screen of its own."""
    if not all(map(shutil.which, ("Xvfb", "xdotool"))):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as screen:
        yield NO_SCREEN | {"DISPLAY": f":{int(screen.stdout.readline())}"}
        screen.terminate()


def test_the_window_that_opens_is_the_one_that_shows_frames(environment):
    script = """
import subprocess, pygame
from carrace_gym.render.window import Window
find = ["xdotool", "search", "--sync", "--onlyvisible", "--class", "."]
window = Window()
opened = subprocess.check_output(find)
window.show(pygame.Surface((8, 8)), fps=100)
assert subprocess.check_output(find) == opened
"""
    assert subprocess.run([sys.executable, "-c", script], env=environment).returncode == 0


def test_real_keys_in_a_real_window_are_recorded_before_quitting(tmp_path, environment):
    command = [*CARRACE, "play", "--record", tmp_path, "--max-episode-steps", "10"]
    game = subprocess.Popen(command, env=environment)

    def xdotool(*arguments):
        subprocess.run(["xdotool", *arguments], env=environment, check=True, timeout=120)

    try:
        xdotool("search", "--sync", "--onlyvisible", "--class", ".", "windowfocus", "--sync")
        xdotool("keydown", "Up", "keydown", "Right", "key", "r")
        for _ in range(600):
            if any(tmp_path.glob("[!.]*.race")):
                break
            time.sleep(0.1)
        xdotool("key", "Escape")
        assert game.wait(60) == 0
    finally:
        game.kill()
        game.communicate()
    (recording,) = load_recordings([tmp_path])
    assert recording.drivers[0].script == (8,) * 10
