"""Every car of many races as one vector env, for self-play."""

import functools
from typing import Any, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from carrace_gym.envs.vector import CarRaceVectorEnv
from carrace_gym.rollout.episodes import Ends, Step
from carrace_gym.sim.config import OPTIONS, RaceOptions, lists_options
from carrace_gym.sim.presets import DEFAULT_ENV
from carrace_gym.sim.state.arrays import Integers
from carrace_gym.sim.state.report import Report
from carrace_gym.validation.checks import check_keywords


@functools.lru_cache(16)
def _entries_by_race(races: int, cars: int) -> Integers:
    """Taking these is twice as quick as copying a transposed view."""
    return np.arange(cars * races).reshape(cars, races).T.copy()


class CarRaceParallelVectorEnv(CarRaceVectorEnv):
    """Many races of `parallel_env` in one batch. Race i is the one of seed + i.

    Actions, observations, rewards, flags and infos all have the axes (races, cars), with the cars
    in order of seat. A car that `end_on_crash` or `end_when` stops stays terminated, with no
    reward, while the others race on. A race begins again once all its cars have ended.

    Args:
        num_envs: How many races run side by side.
        env: The id whose options are the defaults, such as CarRaceCircuit-v2.
        autoreset_mode, render_mode, threads: As for `gym.make_vec`.
        options: The fields of `RaceConfig`, or a whole one as `config`. `noise` is one for all
            cars, or a sequence with one for each seat.
    """

    _drives_all_cars = True

    @lists_options
    def __init__(
        self,
        num_envs: int = 1,
        *,
        env: str = DEFAULT_ENV,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        threads: int | None = None,
        **options: Unpack[RaceOptions],
    ) -> None:
        check_keywords("parallel_vec_env", options, [*OPTIONS, "config"])
        how: dict[str, Any] = {"render_mode": render_mode, "threads": threads, "preset": env}
        super().__init__(num_envs, opponent=None, autoreset_mode=autoreset_mode, **how, **options)
        self.car_observation_space = self.single_observation_space
        self.car_action_space = self.single_action_space
        self.single_observation_space = batch_space(
            self.car_observation_space, self.config.num_cars
        )
        self.single_action_space = batch_space(self.car_action_space, self.config.num_cars)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._needs_pairs = False  # `step` checks the whole shape

    def step(self, actions: Any) -> Step:
        """Take an action for each car of each race. Those of cars that are out are ignored."""
        self._check_step(actions)
        given = np.asarray(actions)
        if given.shape not in (self.action_space.shape, (self.num_envs, self.config.num_cars)):
            raise ValueError(
                f"Actions must have shape {self.action_space.shape}, with the axes (races, cars), "
                f"not {given.shape}."
            )
        by_car = given.swapaxes(0, 1).reshape(-1, *given.shape[2:])
        racing = self._episodes.racing if self.config.can_end_early else None
        try:
            report, ends = self._episodes.step_many(by_car)
        except ValueError:  # if an action is the cause, name it by its race and its car
            for race, car in np.ndindex(given.shape[:2]):
                self.config.ground.actions.checked(given[race, car], f"Action [{race}, {car}]")
            raise
        if racing is not None:  # the clock ends nothing for a car that was out already
            np.logical_and(report.truncated, racing.ravel(), out=report.truncated)
        self._show()
        report = self._by_race(report)
        infos = self._infos(report.standing, report.filled_in)
        if ends is not None:
            races = ends.entries[: len(ends.entries) // self.config.num_cars]
            infos |= self._final_infos(Ends(races, self._by_race(ends.report)))
        seen = self._episodes.observations(report)
        return seen, report.rewards, report.terminated, report.truncated, infos

    def _as_it_stands(self) -> Report:
        return self._by_race(super()._as_it_stands())

    def _by_race(self, report: Report) -> Report:
        """With the axes (races, cars). As in Gymnasium, the mask of the infos is by race."""
        cars = self._episodes.learners
        races = len(report.rewards) // cars
        entries = _entries_by_race(races, cars)
        return Report(
            report.sensors.take(entries, axis=0),
            report.frames.take(entries, axis=0) if report.frames.size else report.frames,
            report.rewards.take(entries),
            report.terminated.take(entries),
            report.truncated.take(entries),
            report.filled_in[:races],
            tuple(each.reshape(cars, races).T for each in report.standing),
        )


parallel_vec_env = CarRaceParallelVectorEnv
