"""The duel as a PettingZoo parallel env."""

import warnings
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

from carrace_gym.envs import spaces
from carrace_gym.envs.base import RaceShell, checked_limit, metadata
from carrace_gym.rollout.episodes import RESET_OPTIONS, Races, Snapshot
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.sim.actions import checked_action
from carrace_gym.sim.circuits.loading import CircuitsLike
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.field.noise import NoiseLike
from carrace_gym.sim.field.tracks import WaypointsLike
from carrace_gym.sim.kernels import Observations, step_one
from carrace_gym.sim.state import OPPONENT, OWN
from carrace_gym.validation.checks import look_up, unknown

with needs_extra("pettingzoo"):
    from pettingzoo import ParallelEnv

_CARS = {"car_0": OWN, "car_1": OPPONENT}

Infos = dict[str, dict[str, Any]]


class CarRaceParallelEnv(RaceShell, ParallelEnv):  # type: ignore[misc]
    """`car_0` and `car_1` each see, and are rewarded, as the learner of `CarRaceDuel-v0` is.

    `noise` is one for both cars, or a pair with one for each. `max_cycles` is by default 1000,
    or 700 on a circuit.
    """

    metadata = metadata(name="car_race_duel_v0", is_parallelizable=True)

    def __init__(
        self,
        *,
        rules: str = "cec2007",
        reward: str = "dense",
        noise: NoiseLike = None,
        waypoints: WaypointsLike = None,
        next_waypoint_visible: bool = True,
        reaction_delay: int = 0,
        key_hold: int = 1,
        circuit: CircuitsLike = None,
        rangefinders: int | None = None,
        max_cycles: int | Literal["default"] | None = "default",
        render_mode: str | None = None,
    ) -> None:
        config = RaceConfig(
            rules=rules,
            waypoints=waypoints,
            next_waypoint_visible=next_waypoint_visible,
            reaction_delay=reaction_delay,
            key_hold=key_hold,
            circuit=circuit,
            rangefinders=rangefinders,
        )
        # The opponent only makes each race a duel: `reset` takes it out of its seat.
        races = Races(1, config, reward, "builtin:random", equal_terms=True)
        super().__init__(races, render_mode)
        self.set_noise(noise)
        self.metadata = dict(self.metadata)
        self.max_cycles = config.steps if max_cycles == "default" else max_cycles
        self.np_random = np.random.default_rng()  # for wrappers: the race has its own streams
        self.possible_agents = list(_CARS)
        self.agents: list[str] = []
        self.observation_spaces = {name: spaces.observation_space(config.layout) for name in _CARS}
        self.action_spaces = {name: spaces.action_space() for name in _CARS}
        low, high = (np.tile(bound, len(_CARS)) for bound in config.layout.bounds)
        self.state_space = Box(low, high, dtype=np.float32)

    @property
    def max_cycles(self) -> int | None:
        """The length of a race."""
        return self._races.batch.step_limit

    @max_cycles.setter
    def max_cycles(self, steps: int | None) -> None:
        self._races.batch.step_limit = checked_limit(steps, "max_cycles")

    def state(self) -> Observations:
        """Both cars' observations, end to end, for a critic that sees the whole race."""
        self._need_reset("state")
        return np.concatenate(list(self._report()[0].values()))

    def observation_space(self, agent: str) -> Box[np.float32]:
        return look_up("agent", agent, self.observation_spaces)

    def action_space(self, agent: str) -> Discrete[np.int64]:
        return look_up("agent", agent, self.action_spaces)

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Observations], Infos]:
        races, options = self._races, dict(options or {})
        # PettingZoo requires that unknown options pass, and tests that with one named "options".
        options.pop("options", None)
        for name in options.keys() - set(RESET_OPTIONS):
            warnings.warn(str(unknown("reset option", name, RESET_OPTIONS)), stacklevel=2)
            del options[name]
        seeds = races.reset_seeds(seed)
        races.start(races.everyone, seeds, options)
        self.np_random = np.random.default_rng(seeds)
        races.rivals.assign([None])
        self.agents = list(_CARS)
        self._show()
        observations, _, infos = self._report()
        return observations, infos

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Observations], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        if not self.agents:
            raise ResetNeeded("No race is running: call reset() before step.")
        if not isinstance(actions, Mapping) or actions.keys() != _CARS.keys():
            raise ValueError(f"Give a dict with an action for car_0 and car_1, not {actions!r}.")
        own, rival = (checked_action(actions[name]) for name in _CARS)
        batch = self._races.batch
        batch.set_in_cockpits("action", OPPONENT, self._races.everyone, rival)
        table = self._races.rivals.table
        step_one(batch.blocks, table, batch.geometry, own, np.empty(batch.width, np.float32))
        self._update_agents()
        self._show()
        observations, rewards, infos = self._report()
        truncated = dict.fromkeys(_CARS, not self.agents)
        return observations, rewards, dict.fromkeys(_CARS, False), truncated, infos

    def _update_agents(self) -> None:
        steps = self._races.batch.column("steps")[0]
        self.agents = [] if self.max_cycles and steps >= self.max_cycles else list(_CARS)

    def _report(self) -> tuple[dict[str, Observations], dict[str, float], Infos]:
        obs, rewards, _ = zip(*map(self._races.batch.report, _CARS.values()), strict=True)
        return (
            {name: obs[car][0] for name, car in _CARS.items()},
            {name: float(rewards[car][0]) for name, car in _CARS.items()},
            {name: self._first_info(car) for name, car in _CARS.items()},
        )

    @property
    def cars(self) -> NDArray[np.float64]:
        """A copy, a row a car: x, y, vx, vy, heading, spin."""
        self._need_reset("reading cars")
        rows: NDArray[np.float64] = self._races.batch.cars()[0]
        return rows

    def set_noise(self, noise: NoiseLike) -> None:
        """Takes effect from the next race."""
        for car, row in enumerate(self._races.batch.game.noise_rows(noise, len(_CARS))):
            self._races.noise[car][:] = row

    def restore(self, snapshot: Snapshot) -> tuple[dict[str, Observations], Infos]:
        """Go back to a snapshot. Returns what `reset` does."""
        self._restore(snapshot)
        self._races.rivals.assign([None])
        self._update_agents()
        observations, _, infos = self._report()
        return observations, infos

    def render(self) -> Any:
        return self._render(0)

    def close(self) -> None:
        self._viewer.close()


parallel_env = CarRaceParallelEnv  # PettingZoo's customary name
