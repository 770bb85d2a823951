"""How a car drives round a lap: its time, and its line and its speed at each place."""

from dataclasses import dataclass

import numpy as np

from carrace_gym.rollout.live import LiveRace
from carrace_gym.sim.circuits.circuit import METRES_A_PIXEL
from carrace_gym.sim.observation.circuit import CircuitObs
from carrace_gym.sim.observation.field import SPEED_UNIT
from carrace_gym.sim.rules import STEPS_PER_SECOND
from carrace_gym.sim.state.arrays import Numbers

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
        line = (self.line - other.line)[both] / 2
        speed = (self.speed - other.speed)[both]
        return float(np.abs(line).mean()), float(np.abs(speed).mean())


def lap_profile(race: LiveRace, car: int = 0) -> LapProfile:
    """Run a race on a circuit from its start, and follow one car."""
    samples = []
    for scene in race.scenes():
        assert scene.circuit is not None
        (obs,) = race.rollout.observe(car)
        part = PLACES * scene.cars[car].along / scene.circuit.length
        samples.append((part, obs[CircuitObs.OFFSET], obs[CircuitObs.SPEED] * _KM_AN_HOUR))
    places, *values = np.transpose(samples)
    parts = places.astype(int) % PLACES
    visits = np.bincount(parts, minlength=PLACES)
    line, speed = (
        np.bincount(parts, each, PLACES) / np.where(visits, visits, np.nan) for each in values
    )
    best = int(race.rollout.standings(car)["best_lap_steps"][0])
    return LapProfile(best / STEPS_PER_SECOND if best else None, line, speed)
