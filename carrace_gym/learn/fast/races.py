"""A group of races, as `ppo.Envs`."""

import numpy as np

from carrace_gym.agents.families.networks.symmetry import FEATURES, is_mirrored, symmetric_columns
from carrace_gym.jit.compile import array_kernel
from carrace_gym.learn.fast.losses import Actions
from carrace_gym.learn.fast.network import Matrix
from carrace_gym.learn.fast.ppo import Endings
from carrace_gym.rollout.episodes import Episodes
from carrace_gym.sim.car.actions import MIRRORED_ACTIONS, STEER
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.observation.field import Obs
from carrace_gym.sim.state.arrays import Numbers, Observations

_MIRRORED = np.array(MIRRORED_ACTIONS)


class Races:
    """With the symmetric view, the learner's left is whichever side the waypoint is on.

    The learner has `cars` cars: one in each race, or with `all_seats` every car.
    """

    def __init__(
        self, config: RaceConfig, cars: int, symmetric: bool, all_seats: bool = False
    ) -> None:
        count = cars // config.num_cars if all_seats else cars
        self.episodes = Episodes(config, count, [None], "SameStep", equal_terms=all_seats)
        self._symmetric = symmetric

    def reset(self, seed: int) -> None:
        self.episodes.reset(seed, {})
        self._obs = self.episodes.as_it_stands().sensors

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
