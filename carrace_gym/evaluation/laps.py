"""How a car drives round a lap: its time, and its line and its speed at each place."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from carrace_gym.rollout.live import LiveRace
from carrace_gym.sim.arrays import Numbers
from carrace_gym.sim.circuit_observation import CircuitObs
from carrace_gym.sim.circuits.circuit import METRES_A_PIXEL
from carrace_gym.sim.observation import SPEED_UNIT
from carrace_gym.sim.rules import STEPS_PER_SECOND

PLACES = 50  # equal parts of a lap
_KM_AN_HOUR = SPEED_UNIT * METRES_A_PIXEL * STEPS_PER_SECOND * 3.6


@dataclass(frozen=True)
class LapProfile:
    """The arrays have the mean at each of `PLACES`, or NaN where the car never was."""

    seconds: float | None  # of the best lap, if it finished one
    line: Numbers  # from -1 at the right wall to 1 at the left
    speed: Numbers  # km/h

    def gaps(self, other: "LapProfile") -> tuple[float, float]:
        """How far apart the lines are, as a share of the road's width; and the speeds.

        Each is a mean over the places that both cars reached.
        """
        both = ~np.isnan(self.line + other.line)
        line, speed = (self.line - other.line)[both] / 2, (self.speed - other.speed)[both]
        return float(np.abs(line).mean()), float(np.abs(speed).mean())


def lap_profile(cars: Iterable[tuple[LiveRace, int]]) -> LapProfile:
    """Run some races on one circuit from their start, and follow one car of each."""
    samples, lap_steps = [], []
    for race, car in cars:
        while True:
            scene, (obs,) = race.scene(), race.rollout.observe(car)[0]
            assert scene.circuit is not None
            place = scene.cars[car].along / scene.circuit.length % 1
            samples.append((place, obs[CircuitObs.OFFSET], obs[CircuitObs.SPEED] * _KM_AN_HOUR))
            if race.finished:
                break
            race.step()
        lap_steps += filter(None, race.rollout.standings(car)["best_lap_steps"].tolist())
    places, *values = np.transpose(samples)
    parts = (places * PLACES).astype(int) % PLACES
    visits = np.bincount(parts, minlength=PLACES)
    line, speed = (
        np.bincount(parts, each, PLACES) / np.where(visits, visits, np.nan) for each in values
    )
    return LapProfile(min(lap_steps) / STEPS_PER_SECOND if lap_steps else None, line, speed)
