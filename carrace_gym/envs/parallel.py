"""The race as a PettingZoo parallel env."""

import warnings
from collections.abc import Mapping
from typing import Any, Literal, Unpack

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Space

from carrace_gym.envs.base import OneRaceEnv, checked_limit, episodes_of, metadata, spaces_of
from carrace_gym.rollout.episodes import RESET_OPTIONS
from carrace_gym.rollout.snapshots import Snapshot
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.sim.config import RaceOptions, lists_options
from carrace_gym.sim.presets import DEFAULT_ENV
from carrace_gym.sim.state.arrays import Observations
from carrace_gym.validation.checks import look_up, unknown

with needs_extra("pettingzoo"):
    from pettingzoo import ParallelEnv


Infos = dict[str, dict[str, Any]]
_COASTING = 4  # for a car that has left the race


class CarRaceParallelEnv(OneRaceEnv, ParallelEnv):  # type: ignore[misc]
    """A PettingZoo env. Each of `car_0`, `car_1` and so on is the learner in that seat.

    A car that `end_on_crash` or `end_when` stops is terminated, and the others race on.

    Args:
        env: The id whose options are the defaults, such as CarRaceCircuit-v2.
        render_mode: As for `gym.make`.
        max_cycles: The length of a race, or None for no end. By default `max_episode_steps`.
        options: The fields of `RaceConfig`, or a whole one as `config`. `noise` is one for all
            cars, or a sequence with one for each.
    """

    metadata = metadata(name="car_race_duel_v0", is_parallelizable=True)
    _drives_all_cars = True

    @lists_options
    def __init__(
        self,
        *,
        env: str = DEFAULT_ENV,
        max_cycles: int | Literal["default"] | None = "default",
        render_mode: str | None = None,
        **options: Unpack[RaceOptions],
    ) -> None:
        episodes = episodes_of(1, env, None, options, equal_terms=True)
        super().__init__(episodes, render_mode)
        config = self.config
        self._cars = {f"car_{car}": car for car in range(config.num_cars)}
        if max_cycles != "default":
            self.max_cycles = max_cycles
        self.np_random = np.random.default_rng()  # for wrappers: the race has its own streams
        self.possible_agents = list(self._cars)
        self.agents: list[str] = []
        self.observation_spaces = {name: spaces_of(config)[0] for name in self._cars}
        self.action_spaces = {name: spaces_of(config)[1] for name in self._cars}
        low, high = (np.tile(bound, len(self._cars)) for bound in config.layout.bounds)
        self.state_space = Box(low, high, dtype=np.float32)

    @property
    def max_cycles(self) -> int | None:
        """The length of a race."""
        return self._episodes.length

    @max_cycles.setter
    def max_cycles(self, steps: int | None) -> None:
        self._episodes.set_length(checked_limit(steps, "max_cycles"))

    def state(self) -> Observations:
        """All cars' observations, end to end, for a critic that sees the whole race."""
        return self._running("state").report(range(len(self._cars))).sensors.ravel()

    def observation_space(self, agent: str) -> Space[Any]:
        return look_up("agent", agent, self.observation_spaces)

    def action_space(self, agent: str) -> Space[Any]:
        return look_up("agent", agent, self.action_spaces)

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Observations], Infos]:
        episodes = self._episodes
        options = dict(options or {})
        # PettingZoo requires that unknown options pass, and tests that with one named "options".
        options.pop("options", None)
        for name in options.keys() - set(RESET_OPTIONS):
            warnings.warn(str(unknown("reset option", name, RESET_OPTIONS)), stacklevel=2)
            del options[name]
        episodes.reset(seed, options)
        self.np_random = np.random.default_rng(episodes.seeds)
        return self._observe()

    def _observe(self) -> tuple[dict[str, Observations], Infos]:
        episodes = self._episodes
        results = {name: episodes.read_car(car) for name, car in self._cars.items()}
        racing = episodes.racing[:, 0] & (episodes.steps[0] < episodes.last_step)
        self.agents = [name for name, car in self._cars.items() if racing[car]]
        self._show()
        shown = self.agents or self._cars
        return {k: results[k][0] for k in shown}, {k: results[k][-1] for k in shown}

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Observations], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        episodes, racing = self._episodes, self.agents
        if not racing:
            raise ResetNeeded("No race is running: call reset() before step.")
        is_usual = type(actions) is dict and len(racing) == len(self._cars)
        if not (is_usual and actions.keys() == self._cars.keys()):
            actions = self._for_every_car(actions)
        plain = episodes.ground.actions.plain
        return self._results(episodes.step_cars([plain(actions[name]) for name in self._cars]))  # type: ignore[no-any-return]

    def _for_every_car(self, actions: Any) -> dict[str, Any]:
        if not isinstance(actions, Mapping) or not {*self.agents} <= {*actions} <= {*self._cars}:
            names = " and ".join(", ".join(self.agents).rsplit(", ", 1))
            raise ValueError(f"Give a dict with an action for {names}, not {actions!r}.")
        return dict.fromkeys(self._cars, _COASTING) | {name: actions[name] for name in self.agents}

    def _results(self, by_car: list[Any]) -> Any:
        """The five dicts of a step, for the agents that were racing. It notes which go on."""
        observations = {}
        rewards = {}
        terminated = {}
        truncated = {}
        infos = {}
        racing = []
        for name in self.agents:
            seen, rewards[name], is_out, is_late, infos[name] = by_car[self._cars[name]]
            observations[name], terminated[name], truncated[name] = seen, is_out, is_late
            if not (is_out or is_late):
                racing.append(name)
            elif not is_out:
                # SuperSuit's bridge gives Stable-Baselines3 one flag for both endings, and this.
                infos[name]["TimeLimit.truncated"] = True
        self.__dict__["agents"] = racing  # `__setattr__` would take a tenth of the step
        if self._episodes.trails is not None:
            self._show()
        return observations, rewards, terminated, truncated, infos

    def restore(self, snapshot: Snapshot) -> tuple[dict[str, Observations], Infos]:
        """Go back to a snapshot. Returns what `reset` does."""
        self._restore(snapshot)
        return self._observe()


parallel_env = CarRaceParallelEnv  # PettingZoo's customary name
