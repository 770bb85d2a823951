"""The race as a PettingZoo parallel env."""

import itertools
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Unpack, cast

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Space

from carrace_gym.envs.base import RaceEnvBase, checked_limit, env_config, metadata, spaces_of
from carrace_gym.rollout.episodes import RESET_OPTIONS, Episodes, Snapshot
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.sim.arrays import Numbers, Observations
from carrace_gym.sim.config import RaceOptions, lists_options
from carrace_gym.sim.field.noise import NoiseLike
from carrace_gym.sim.rules import RewardName
from carrace_gym.validation.checks import look_up, unknown

with needs_extra("pettingzoo"):
    from pettingzoo import ParallelEnv


Infos = dict[str, dict[str, Any]]


class CarRaceParallelEnv(RaceEnvBase, ParallelEnv):  # type: ignore[misc]
    """A PettingZoo env. Each of `car_0`, `car_1` and so on is the learner in that seat.

    With `end_on_crash`, a car that touches a wall is terminated, and the others race on.

    Args:
        reward, render_mode: As for `gym.make`.
        max_cycles: The length of a race, or None for no end. By default `max_episode_steps`.
        options: The fields of `RaceConfig`, or a whole one as `config`. `noise` is one for all
            cars, or a sequence with one for each.
    """

    metadata = metadata(name="car_race_duel_v0", is_parallelizable=True)

    @lists_options
    def __init__(
        self,
        *,
        reward: RewardName = "dense",
        max_cycles: int | Literal["default"] | None = "default",
        render_mode: str | None = None,
        **options: Unpack[RaceOptions],
    ) -> None:
        config = env_config(**options)
        if config.seat != 0:
            raise ValueError("car_0 has seat 0 and car_1 seat 1, so this env takes no other seat.")
        episodes = Episodes(config.changed(noise=None), 1, None, reward=reward, equal_terms=True)
        super().__init__(episodes, render_mode)
        self._cars = {f"car_{car}": car for car in range(config.num_cars)}
        self.set_noise(config.noise)
        self.max_cycles = config.steps if max_cycles == "default" else max_cycles
        self.np_random = np.random.default_rng()  # for wrappers: the race has its own streams
        self.possible_agents = list(self._cars)
        self.agents: list[str] = []
        self.observation_spaces = {name: spaces_of(config.ground)[0] for name in self._cars}
        self.action_spaces = {name: spaces_of(config.ground)[1] for name in self._cars}
        low, high = (np.tile(bound, len(self._cars)) for bound in config.layout.bounds)
        self.state_space = Box(low, high, dtype=np.float32)

    @property
    def max_cycles(self) -> int | None:
        """The length of a race."""
        return self._episodes.step_limit

    @max_cycles.setter
    def max_cycles(self, steps: int | None) -> None:
        self._episodes.step_limit = checked_limit(steps, "max_cycles")

    def state(self) -> Observations:
        """All cars' observations, end to end, for a critic that sees the whole race."""
        self._running("state")
        return np.concatenate(list(self._report(self._cars)[0].values()))

    def observation_space(self, agent: str) -> Box[np.float32]:
        return look_up("agent", agent, self.observation_spaces)

    def action_space(self, agent: str) -> Space[Any]:
        return look_up("agent", agent, self.action_spaces)

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Observations], Infos]:
        episodes, options = self._episodes, dict(options or {})
        # PettingZoo requires that unknown options pass, and tests that with one named "options".
        options.pop("options", None)
        for name in options.keys() - set(RESET_OPTIONS):
            warnings.warn(str(unknown("reset option", name, RESET_OPTIONS)), stacklevel=2)
            del options[name]
        seeds = episodes.reset_seeds(seed)
        episodes.reset(episodes.every_race, seeds, options)
        self.np_random = np.random.default_rng(seeds)
        self.agents = list(self._cars)
        self._show()
        observations, _, infos = self._report(self.agents or self._cars)
        return observations, infos

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Observations], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        if not self.agents:
            raise ResetNeeded("No race is running: call reset() before step.")
        episodes, cars = self._episodes, {name: self._cars[name] for name in self.agents}
        if (
            not isinstance(actions, Mapping)
            or not cars.keys() <= actions.keys() <= self._cars.keys()
        ):
            names = " and ".join(", ".join(cars).rsplit(", ", 1))
            raise ValueError(f"Give a dict with an action for {names}, not {actions!r}.")
        chosen = {car: episodes.ground.actions.checked(actions[name]) for name, car in cars.items()}
        for car, action in chosen.items():
            episodes.set_actions(car, episodes.every_race, action)
        episodes.step_as_chosen()
        racing = self._update_agents()
        self._show()
        observations, rewards, infos = self._report(cars)
        terminated = {name: not racing[car] for name, car in cars.items()}
        return observations, rewards, terminated, dict.fromkeys(cars, self._is_time_up()), infos

    def _is_time_up(self) -> bool:
        return bool(self.max_cycles and self._episodes.steps[0] >= self.max_cycles)

    def _update_agents(self) -> list[bool]:
        """Returns whether each car is still racing, whatever the time."""
        racing: list[bool] = self._episodes.racing[:, 0].tolist()
        self.agents = [] if self._is_time_up() else list(itertools.compress(self._cars, racing))
        return racing

    def _report(
        self, names: Iterable[str]
    ) -> tuple[dict[str, Observations], dict[str, float], Infos]:
        seen = {name: self._episodes.observe(self._cars[name]) for name in names}
        return (
            {name: obs[0] for name, (obs, _, _) in seen.items()},
            {name: float(rewards[0]) for name, (_, rewards, _) in seen.items()},
            {name: self._episodes.info(self._cars[name]) for name in seen},
        )

    @property
    def cars(self) -> Numbers:
        """A copy, a row a car: x, y, vx, vy, heading, spin."""
        return cast(Numbers, self._running("reading cars").cars()[0])

    @property
    def physics(self) -> dict[str, float]:
        """The mass, drag, engine, brakes, grip and turning_radius of the current race."""
        return self._running("reading physics").physics_of(0)

    def set_noise(self, noise: NoiseLike) -> None:
        """Set one sensor noise for all cars, or one for each, from the next race on."""
        for car, row in enumerate(self._episodes.ground.noise_rows(noise, len(self._cars))):
            self._episodes.noise[car][:] = row

    def restore(self, snapshot: Snapshot) -> tuple[dict[str, Observations], Infos]:
        """Go back to a snapshot. Returns what `reset` does."""
        self._restore(snapshot)
        self._update_agents()
        observations, _, infos = self._report(self.agents or self._cars)
        return observations, infos

    def render(self) -> Any:
        return self._render(0)

    def close(self) -> None:
        self._viewer.close()


parallel_env = CarRaceParallelEnv  # PettingZoo's customary name
