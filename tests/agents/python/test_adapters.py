"""Users' own code gets the score that it has in a plain loop."""

import copy
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from carrace_gym import Objective, Obs, Readings, correlations, evaluate, load_agent, save_agent
from tests.entries import COUNTING, GREEDY, SMOOTH, names_in, of_readings, plain_loop, written
from tests.playing import play

SHORT = {"max_episode_steps": 400}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Smoothing:
    """It has Stable-Baselines3's signature and takes a batch, but keeps its memory in itself."""

    def __init__(self):
        self.last = 0.0

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        self.last = 0.6 * self.last + 0.4 * np.mean(observation[..., Obs.WAYPOINT_ANGLE])
        return np.full(observation.shape[:-1], 6 if self.last > 0 else 8), None


class OneAtATime:
    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        return (6 if observation[Obs.WAYPOINT_ANGLE] > 0 else 8), None


@pytest.mark.parametrize("as_file", [False, True])
def test_a_function_that_remembers_scores_as_in_a_plain_loop(as_file):
    agent = written("alice.py", SMOOTH) if as_file else names_in(SMOOTH)["drive"]
    result = evaluate(agent, "sensible", races=12, **SHORT)
    loop = of_readings(names_in(SMOOTH)["drive"])
    assert result.scores.tolist() == plain_loop(loop, result.seeds, opponent="sensible", **SHORT)
    assert result.scores.mean() > 2


@pytest.mark.parametrize("spelling", [None, "bob.py", "bob.py:Driver", Path("bob.py")])
def test_a_class_gets_an_instance_a_race(spelling):
    written("bob.py", COUNTING)
    kind = names_in(COUNTING)["Driver"]
    result = evaluate(spelling or kind, races=8, **SHORT)
    assert result.scores.tolist() == plain_loop(lambda: kind().predict, result.seeds, **SHORT)
    shared = kind()
    assert result.scores.tolist() != plain_loop(lambda: shared.predict, result.seeds, **SHORT)


@pytest.mark.parametrize("kind", [Smoothing, OneAtATime])
def test_an_object_scores_as_in_a_plain_loop_however_it_is_written(kind):
    result, twin = evaluate(kind(), races=8, **SHORT), kind()
    loop = plain_loop(lambda: lambda seen: twin.predict(seen)[0], result.seeds, **SHORT)
    assert result.scores.tolist() == loop


class Batched:
    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        return np.where(Readings(observation).waypoint_angle > 0, 6, 8), state


def test_an_object_that_keeps_its_memory_in_state_gets_all_races_at_once(monkeypatch):
    sizes, predict = [], Batched.predict
    monkeypatch.setattr(
        Batched, "predict", lambda s, o, **k: sizes.append(len(o)) or predict(s, o, **k)
    )
    assert (evaluate(Batched(), races=50).scores == evaluate("greedy", races=50).scores).all()
    assert sizes.count(50) == 1000


def test_a_function_can_read_the_observation_itself():
    def drive(seen):
        return 6 if seen.observation[Obs.WAYPOINT_ANGLE] > 0 else 8

    assert (evaluate(drive, races=3).scores == evaluate("greedy", races=3).scores).all()


@pytest.mark.parametrize("text", [SMOOTH, COUNTING])
def test_each_env_of_a_vector_has_the_opponent_of_a_single_env(text):
    options = {"opponent": written("alice.py", text), "max_episode_steps": 60}
    envs = gym.make_vec("CarRaceDuel-v0", 3, **options)
    envs.reset(seed=4)
    together = play(envs, np.full((121, 3), 7))[0]
    for index in range(3):
        env = gym.make("CarRaceDuel-v0", **options)
        env.reset(seed=4 + index)
        first, (start, _) = play(env, [7] * 60)[0], env.reset()
        assert np.array_equal(together[:, index], [*first, start, *play(env, [7] * 60)[0]])


def test_a_snapshot_and_a_copy_hold_the_instance_of_a_class():
    env = gym.make("CarRaceDuel-v0", opponent=written("bob.py", COUNTING))
    env.reset(seed=0)
    play(env, [7] * 35)
    snapshot, twin = env.unwrapped.snapshot(), copy.deepcopy(env)
    expected = play(env, [7] * 31)[0]
    env.unwrapped.restore(snapshot)
    assert all(np.array_equal(play(each, [7] * 31)[0], expected) for each in (env, twin))


def test_objectives_and_analyses_do_not_interleave_races_either():
    kind = names_in(COUNTING)["Driver"]
    fitness = Objective(["solo"], 4, **SHORT).of_agents([kind, "greedy", kind])
    assert fitness[0] == fitness[2] == Objective(["solo"], 4, **SHORT).of_agents([kind])[0]
    smooth = correlations(names_in(SMOOTH)["drive"], races=6, **SHORT)["steer"]
    assert smooth["waypoint_angle"] < -0.5


@pytest.mark.parametrize("name", ["humanlike", "rival", "bob.py"])
def test_a_loop_that_drops_the_state_is_told_so(name):
    written("bob.py", COUNTING)
    agent = load_agent(name)
    with pytest.raises(ValueError, match=r"action, state = agent.predict\(obs, state\)"):
        plain_loop(lambda: lambda seen: agent.predict(seen)[0], [0], env_id="CarRaceDuel-v0")

    def as_advised():
        state = None

        def policy(seen):
            nonlocal state
            action, state = agent.predict(seen, state)
            return action

        return policy

    assert sum(plain_loop(as_advised, range(3), env_id="CarRaceDuel-v0")) > 12


@pytest.mark.parametrize(
    "text",
    [
        GREEDY.replace("drive", "anything"),
        f"def helper(angle):\n    return 4\n{GREEDY}",
        f"{GREEDY.replace('drive', 'good')}def drive(seen):\n    return 4\nagent = good",
        "import carrace_gym\nagent = carrace_gym.load_agent('greedy')",
        f"from math import sin\n{GREEDY}if __name__ == '__main__':\n    raise SystemExit",
        "\ufeff" + GREEDY.replace("\n", "\r\n"),
        "from dataclasses import dataclass\n@dataclass\nclass A:\n    left: int = 6\n"
        "    def __call__(self, seen):\n        return self.left if seen.waypoint_angle > 0 else 8",
    ],
)
def test_a_files_agent_is_found(text):
    Path("My entry.PY").write_bytes(text.encode())
    assert (evaluate("My entry.PY", races=2).scores == evaluate("greedy", races=2).scores).all()


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("x = 1", "", "it has no agent"),
        ("def a(seen): ...\ndef b(seen): ...", "", r"could be a or b.*a\.py:NAME"),
        (GREEDY, ":driv", "Did you mean 'drive'"),
        ("def drive(seen:\n", "", "SyntaxError"),
        ("def drive(seen):\n    return 1 / 0", "", r"ZeroDivisionError.*\(line 2\)"),
        ("def drive(seen):\n    raise SystemExit(3)", "", r"called exit\(3\)"),
        ("def drive(seen):\n    pass", "", "from 0 to 8.*not None"),
        ("class A:\n    def __init__(self, n): ...\n    def predict(self, o): ...", "", "instance"),
    ],
)
def test_a_files_fault_is_named(text, name, message):
    with pytest.raises(ValueError, match=rf"^a\.py.*{message}"):
        evaluate(written("a.py", text) + name, races=1)


def test_two_entries_can_each_have_a_helper_of_one_name():
    for folder, action in (("ann", 1), ("bo", 7)):
        written(f"{folder}/helper.py", f"ACTION = {action}")
        written(f"{folder}/entry.py", "import helper\ndef drive(seen):\n    return helper.ACTION")
    seen, path = gym.make("CarRace-v0").reset()[0], list(sys.path)
    assert [load_agent(f"{name}/entry.py").predict(seen)[0] for name in ("ann", "bo")] == [1, 7]
    assert sys.path == path


def test_a_name_that_is_also_a_path_is_never_guessed():
    save_agent(load_agent("greedy"), "neural/agent.json")
    with pytest.raises(ValueError, match=r"Write ./neural for yours, or builtin:neural"):
        load_agent("neural")
    spellings = ("./neural", Path("neural"), "builtin:neural")
    assert [load_agent(each).family.name for each in spellings] == ["greedy", "greedy", "neural"]
    written("track-1", "x,y\n50,50")
    with pytest.raises(ValueError, match="both a built-in track and a path"):
        gym.make("CarRace-v0", waypoints="track-1")
