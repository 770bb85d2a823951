"""The simulator against twelve races recorded from the competition's Java simulator."""

from pathlib import Path

import numpy as np
import pytest

import carrace_gym
from carrace_gym import Readings
from carrace_gym.sim.batch import RaceBatch
from carrace_gym.sim.state.arrays import CAR_COLUMNS
from carrace_gym.sim.state.blocks import DRIVER, LANES
from tests.sim.test_exactness import RACES, angle_gap, replay

FOLDER = Path(__file__).parents[3] / "shared" / "reference" / "races"
FILES = sorted(FOLDER.glob("*.csv.gz"))
SCRIPTED = ("greedy", "sensible", "combined")
READINGS = {  # our name for each, and its column
    "speed": "speed",
    "waypoint_angle": "angle_wp1",
    "waypoint_distance": "dist_wp1",
    "next_angle": "angle_wp2",
    "next_distance": "dist_wp2",
    "other_angle": "angle_other",
    "other_distance": "dist_other",
}

pytestmark = pytest.mark.skipif(not FILES, reason="the recorded races are not distributed")


class Recording:
    def __init__(self, path):
        self.table = np.genfromtxt(path, delimiter=",", names=True)
        self.drivers = path.name.removesuffix(".csv.gz").removesuffix("-solo").split("-vs-")
        self.states = np.stack([self.of_cars(name) for name in CAR_COLUMNS], axis=-1)
        self.actions = self.of_cars("action").astype(int)
        self.scores = self.of_cars("score")
        pairs = np.stack([self.table[f"wp{n}_{axis}"] for n in "12" for axis in "xy"], axis=1)
        self.visible = pairs.reshape(-1, 2, 2)
        points = self.visible.reshape(-1, 2)
        self.waypoints = points[np.sort(np.unique(points, axis=0, return_index=True)[1])]

    def of_cars(self, name):
        return np.stack([self.table[f"car{car}_{name}"] for car in range(len(self.drivers))], 1)

    def replay(self, seed):
        """States, observations and scores, with a row a step and a column a car."""
        return replay(self.waypoints, self.actions[:-1], seed)

    def figures(self):
        """What `original_races.json` keeps of this race."""
        collisions = np.flatnonzero(self.table["car0_collided"]).tolist()
        around = {step + shift for step in collisions for shift in (-1, 0, 1)}
        steps = sorted(around.union(range(0, len(self.table), 100)))
        cars = [
            {
                "driver": driver,
                "actions": "".join(map(str, self.actions[:-1, car])),
                "scored_at": np.flatnonzero(self.of_cars("scored")[:, car]).tolist(),
                "scores": self.scores[steps, car].astype(int).tolist(),
                "states": self.states[steps, car].round(8).tolist(),
                "readings": {
                    ours: self.of_cars(theirs)[steps, car].round(8).tolist()
                    for ours, theirs in READINGS.items()
                },
            }
            for car, driver in enumerate(self.drivers)
        ]
        waypoints = self.waypoints.tolist()
        return {"waypoints": waypoints, "collisions": collisions, "steps": steps, "cars": cars}


@pytest.fixture(scope="module", params=FILES, ids=lambda path: path.name)
def recording(request):
    return Recording(request.param)


@pytest.fixture(scope="module")
def replayed(recording):
    # The original's coin was not recorded, so take the first seed whose coin falls the same way.
    for seed in range(64):
        states, observations, scores = recording.replay(seed)
        if np.array_equal(scores, recording.scores):
            return states, observations
    pytest.fail("No coin gives the recorded points")


@pytest.mark.parametrize("name", RACES)
def test_the_figures_that_we_keep_are_those_of_the_recording(name):
    assert RACES[name] == Recording(FOLDER / f"{name}.csv.gz").figures()


def test_states_agree_over_the_whole_race(recording, replayed):
    assert np.abs(replayed[0] - recording.states).max() < 1e-6


def test_each_step_agrees_from_the_recorded_state(recording):
    count, cars = len(recording.states) - 1, len(recording.drivers)
    races, batch = np.arange(count), RaceBatch(carrace_gym.RaceConfig(), count)
    zeros, duels = np.zeros(count, int), np.full((count, 1), cars == 2)
    batch.set_up(races, zeros.astype(np.uint64), taken=duels, cars=recording.states[:-1])
    collided, flags = recording.table["car0_collided"], batch._blocks["cars"]["touching"][:, 0]
    flags[races // LANES, races % LANES] = 2 * collided[:-1]  # the bit of car 1
    for car in range(cars):
        batch.set_actions(car, races, recording.actions[:-1, car])
    batch.advance((np.empty(0, DRIVER), np.empty(0, DRIVER)))
    assert np.abs(batch.cars() - recording.states[1:]).max() < 1e-9
    assert np.array_equal(flags.ravel()[:count] > 0, collided[1:])


def test_readings_agree(recording, replayed):
    recorded = recording.of_cars
    for car in range(len(recording.drivers)):
        readings = Readings(replayed[1][:, car])
        assert np.abs(readings.speed - recorded("speed")[:, car]).max() < 1e-5
        assert np.array_equal(readings.just_scored, recorded("scored")[:, car])
        for ours, theirs in (("waypoint", "wp1"), ("next", "wp2"), ("other", "other")):
            angles, distances = recorded(f"angle_{theirs}"), recorded(f"dist_{theirs}")
            assert angle_gap(getattr(readings, f"{ours}_angle"), angles[:, car]).max() < 1e-6
            assert np.abs(getattr(readings, f"{ours}_distance") - distances[:, car]).max() < 1e-6
        assert np.abs(readings.waypoint_position - recording.visible[:, 0]).max() < 1e-3
        assert np.abs(readings.next_position - recording.visible[:, 1]).max() < 1e-3


def test_scripted_drivers_choose_the_recorded_actions(recording, replayed):
    scripted = [(car, name) for car, name in enumerate(recording.drivers) if name in SCRIPTED]
    if not scripted:
        pytest.skip("no scripted driver in this race")
    for car, name in scripted:
        actions, _ = carrace_gym.load_agent(name).predict(replayed[1][:-1, car])
        assert np.array_equal(actions, recording.actions[:-1, car])
