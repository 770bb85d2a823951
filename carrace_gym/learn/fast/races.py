"""A group of races, as `ppo.Envs`."""

from typing import cast

import numpy as np

from carrace_gym.agents.families.networks.symmetry import FEATURES, is_mirrored, symmetric_columns
from carrace_gym.jit.compile import array_kernel
from carrace_gym.learn.fast.losses import Actions
from carrace_gym.learn.fast.network import Matrix
from carrace_gym.learn.fast.ppo import Endings
from carrace_gym.rollout.episodes import Episodes
from carrace_gym.sim.car.actions import MIRRORED_ACTIONS, STEER
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.observation.field import Obs
from carrace_gym.sim.state.arrays import Integers, Numbers, Observations

_MIRRORED = np.array(MIRRORED_ACTIONS)


def scattered_cars(circuit: Circuit, cars: int, random: np.random.Generator) -> Numbers:
    """Cars at rest, a little apart, anywhere across the road and facing any way."""
    gates = (random.integers(len(circuit.left)) + 2 * np.arange(cars)) % len(circuit.left)
    shares = random.uniform(0.1, 0.9, (cars, 1))
    places = shares * circuit.left[gates] + (1 - shares) * circuit.right[gates]
    headings = random.uniform(-np.pi, np.pi, cars)
    return np.column_stack([places, np.zeros((cars, 2)), headings, np.zeros(cars)])


class Races:
    """With the symmetric view, the learner's left is whichever side the waypoint is on.

    The learner has `cars` cars: one in each race, or with `all_seats` every car. `scattered` is the
    share of races that begin anywhere on their circuit.
    """

    def __init__(
        self,
        config: RaceConfig,
        cars: int,
        symmetric: bool,
        all_seats: bool = False,
        scattered: float = 0.0,
    ) -> None:
        count = cars // config.num_cars if all_seats else cars
        self.episodes = Episodes(config, count, [None], "SameStep", equal_terms=all_seats)
        self._symmetric, self._scattered = symmetric, scattered
        if scattered:
            self.episodes.after_restart = self._scatter

    def reset(self, seed: int) -> None:
        self.episodes.reset(seed, {})
        self._scatter(self.episodes.every_race)
        self._obs = self.episodes.as_it_stands().sensors

    def _scatter(self, races: Integers) -> None:
        """Begin some of the new races again from anywhere, so that a car learns to recover."""
        episodes, seeds = self.episodes, self.episodes.seeds
        random = np.random.default_rng(seeds[races[0]])
        if len(races := races[random.random(len(races)) < self._scattered]):
            circuits = cast(list[Circuit], episodes.circuits)
            count = episodes.config.num_cars if episodes.duels[races].any() else 1
            cars = [scattered_cars(circuits[race], count, random) for race in races]
            episodes.set_up(races, seeds[races], cars=cars)

    def observe(self, inputs: Matrix) -> None:
        self._fill(inputs, self._obs)

    def _fill(self, inputs: Matrix, observations: Observations) -> None:
        if self._symmetric:
            symmetric_columns(observations, inputs)
        else:
            inputs[:] = observations.T

    def step(self, actions: Actions) -> tuple[Numbers, Endings | None]:
        report, ends = self.episodes.step_many(self._as_the_cars_take(actions))
        self._obs = last_seen = report.sensors
        # Beside others, a car that is out ends an empty episode at each step of its race.
        if ends is None and (self.episodes.learners == 1 or not report.terminated.any()):
            return report.rewards, None
        if ends is not None:
            last_seen = report.sensors.copy()
            last_seen[ends.entries] = ends.report.sensors
        width = FEATURES if self._symmetric else last_seen.shape[1]
        inputs = np.empty((width, len(last_seen)), np.float32)
        self._fill(inputs, last_seen)
        return report.rewards, Endings(report.ended, report.truncated & ~report.terminated, inputs)

    def _as_the_cars_take(self, actions: Actions) -> Actions:
        if actions.ndim == 1:
            return _unmirrored(self._obs, actions) if self._symmetric else actions
        sticks = actions.T.copy()
        if self._symmetric:
            sticks[self._obs[:, Obs.WAYPOINT_SIN] < 0, STEER] *= -1
        return sticks


@array_kernel
def _unmirrored(obs: Observations, actions: Actions) -> Actions:
    chosen = np.empty_like(actions)
    for race in range(len(actions)):
        chosen[race] = _MIRRORED[actions[race]] if is_mirrored(obs.T, race) else actions[race]
    return chosen
