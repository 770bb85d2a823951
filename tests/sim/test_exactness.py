"""The simulator against figures from three races of the original.

The figures in `original_races.json` come from the Java simulator of the IEEE CEC 2007 competition,
by Julian Togelius and Simon Lucas. Each race has its waypoints and every action. It has the cars'
states, scores and readings at every hundredth step, and before, at and after each collision.
`test_recorded_races.py` checks them against the whole recordings, where those are present.
"""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import carrace_gym
from carrace_gym import Readings

FIGURES = json.loads(Path(__file__).with_name("original_races.json").read_text(encoding="utf-8"))
RACES = FIGURES["races"]


def replay(waypoints, actions, seed=0):
    """States, observations and scores, with a row for the start and each step, and a column a car.

    `actions` has a row a step and a column a car.
    """
    solo = actions.shape[1] == 1
    env = gym.make("CarRace-v0").unwrapped if solo else carrace_gym.parallel_env()

    def row(seen, info):
        if solo:
            return env.cars, [seen], [info["score"]]
        return env.cars, list(seen.values()), [each["score"] for each in info.values()]

    rows = [row(*env.reset(seed=seed, options={"waypoints": waypoints}))]
    for keys in actions:
        seen, *_, info = env.step(keys[0] if solo else dict(zip(env.agents, keys, strict=True)))
        rows.append(row(seen, info))
    return [np.array(column) for column in zip(*rows, strict=True)]


def angle_gap(one, other):
    return np.abs(np.angle(np.exp(1j * (one - other))))


@pytest.mark.parametrize("name", RACES)
def test_a_race_goes_as_in_the_original(name):
    race = RACES[name]
    actions = np.array([[int(key) for key in car["actions"]] for car in race["cars"]]).T
    states, observations, scores = replay(race["waypoints"], actions)
    steps = race["steps"]
    for index, car in enumerate(race["cars"]):
        assert np.abs(states[steps, index] - car["states"]).max() < 1e-6
        assert scores[steps, index].tolist() == car["scores"]
        readings = Readings(observations[:, index])
        assert np.flatnonzero(readings.just_scored).tolist() == car["scored_at"]
        for reading, expected in car["readings"].items():
            ours = getattr(readings, reading)[steps]
            gap = angle_gap(ours, expected) if reading.endswith("angle") else abs(ours - expected)
            assert gap.max() < (1e-5 if reading == "speed" else 1e-6), reading
