"""Many races as one native Gymnasium vector env."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from carrace_gym.envs import spaces
from carrace_gym.envs.base import RaceShell, checked_limit, metadata
from carrace_gym.rollout.episodes import OpponentLike, Races, Snapshot
from carrace_gym.sim.actions import checked_actions, integer_actions
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.circuits.ground import finished_laps
from carrace_gym.sim.circuits.loading import CircuitsLike
from carrace_gym.sim.config import RaceConfig, Seat
from carrace_gym.sim.field.noise import NoiseLike
from carrace_gym.sim.field.tracks import WaypointsLike
from carrace_gym.sim.kernels import Integers, Observations, Rewards, Scores, step_all
from carrace_gym.sim.rules import RACE_STEPS
from carrace_gym.sim.seeds import consecutive_seeds
from carrace_gym.sim.state import OPPONENT, OWN
from carrace_gym.sim.streams import Streams
from carrace_gym.validation.checks import look_up, whole_number

Flags = NDArray[np.bool_]
Step = tuple[Observations, Rewards, Flags, Flags, dict[str, Any]]

MOST_ENVS = 2**22


class CarRaceVectorEnv(RaceShell, VectorEnv[Observations, Any, Any]):
    """Env i plays the races of a `CarRaceEnv` seeded with seed + i, and takes the same arguments.

    `noise` may also be a sequence with an entry for each env.
    """

    metadata = metadata(autoreset_mode=AutoresetMode.NEXT_STEP)

    def __init__(
        self,
        num_envs: int = 1,
        *,
        rules: str = "cec2007",
        reward: str = "dense",
        opponent: OpponentLike = None,
        seat: Seat = 0,
        noise: NoiseLike = None,
        waypoints: WaypointsLike = None,
        next_waypoint_visible: bool = True,
        reaction_delay: int = 0,
        key_hold: int = 1,
        circuit: CircuitsLike = None,
        rangefinders: int | None = None,
        max_episode_steps: int | None = RACE_STEPS,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MOST_ENVS)
        if not isinstance(autoreset_mode, AutoresetMode):
            modes = {mode.value: mode for mode in AutoresetMode}
            autoreset_mode = look_up("autoreset_mode", autoreset_mode, modes)
        config = RaceConfig(
            rules=rules,
            seat=seat,
            noise=noise,
            waypoints=waypoints,
            circuit=circuit,
            rangefinders=rangefinders,
            next_waypoint_visible=next_waypoint_visible,
            reaction_delay=reaction_delay,
            key_hold=key_hold,
        )
        super().__init__(Races(self.num_envs, config, reward, opponent), render_mode)
        self.autoreset_mode = autoreset_mode
        self.metadata = {**self.metadata, "autoreset_mode": autoreset_mode}
        self.single_observation_space = spaces.observation_space(config.layout)
        self.single_action_space = spaces.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._races.batch.step_limit = checked_limit(max_episode_steps)
        self._all = np.ones(self.num_envs, np.bool_)
        # Steps until some race ends. While it is above 1, a step need not look at any clock.
        self._calm_steps: float = 0

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observations, dict[str, Any]]:
        options = dict(options or {})
        mask = self._checked_mask(options.pop("reset_mask", self._all))
        races = np.flatnonzero(mask)
        cars = np.asarray(options.get("cars"), object)
        if cars.ndim == 3 and len(cars) == self.num_envs:
            options["cars"] = cars[races]
        self._start(races, self._seeds(seed)[races], options)
        if isinstance(seed, int):
            super().reset(seed=seed)
        self._show()
        return self._observe()

    def step(self, actions: Any) -> Step:
        if self._calm_steps <= 1:
            return self._step_at_an_end(actions)
        result = self._advance(actions)
        self._calm_steps -= 1
        if self._races.trails is not None:
            self._show()
        return result

    def _advance(self, actions: Any) -> Step:
        count, batch, rivals = self.num_envs, self._races.batch, self._races.rivals
        actions = integer_actions(actions, count)
        if rivals.needs_python:
            checked_actions(actions, count)  # before the opponents' memory moves on
            rivals.act()
        observations, rewards = np.empty((count, batch.width), np.float32), np.empty(count)
        scores, rival = np.empty(count, batch.score_type), np.empty(count, batch.score_type)
        if not step_all(
            batch.blocks, rivals.table, batch.geometry, actions, observations, rewards, scores, rival
        ):
            checked_actions(actions, count)  # raises, and names the entry
        never, not_yet = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
        return observations, rewards, never, not_yet, self._infos(scores, rival, self._all)

    def _step_at_an_end(self, actions: Any) -> Step:
        """A step that ends some race, or follows its end."""
        self._need_reset("step")
        over = self._time_up()
        if over.any() and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(
                f"Env {np.flatnonzero(over)[0]} is truncated and autoreset is disabled: "
                "call reset(options={'reset_mask': truncated}) before the next step."
            )
        if over.all():
            checked_actions(actions, self.num_envs)
            rewards = np.zeros(self.num_envs)
        else:
            rewards = np.where(over, 0.0, self._advance(actions)[1])
        self._restart(over)
        truncated = self._time_up()
        observations, infos = self._observe()
        if truncated.any() and self.autoreset_mode is AutoresetMode.SAME_STEP:
            final = self._final_infos(observations, infos, truncated)
            self._restart(truncated)
            observations, infos = self._observe()
            infos |= final
        self._count_calm_steps()
        self._show()
        return observations, rewards, np.zeros(self.num_envs, np.bool_), truncated, infos

    def _final_infos(
        self, observations: Observations, infos: dict[str, Any], ended: Flags
    ) -> dict[str, Any]:
        final = np.full(self.num_envs, None, object)
        for race in np.flatnonzero(ended):
            final[race] = observations[race]
        return {
            "final_obs": final,
            "_final_obs": ended.copy(),
            "final_info": self._infos(
                infos["score"] * ended, infos["opponent_score"] * ended, ended
            ),
            "_final_info": ended.copy(),
        }

    def _infos(self, scores: Scores, opponent_scores: Scores, mask: Flags) -> dict[str, Any]:
        infos = {
            "score": scores,
            "_score": mask.copy(),
            "opponent_score": opponent_scores,
            "_opponent_score": mask.copy(),
        }
        batch = self._races.batch
        if batch.game.circuits:
            infos["laps"], infos["_laps"] = finished_laps(scores, batch.lap_scores), mask.copy()
        return infos

    def _observe(self) -> tuple[Observations, dict[str, Any]]:
        batch = self._races.batch
        observations, _, scores = batch.report(OWN)
        return observations, self._infos(scores, batch.car_column("score", OPPONENT), self._all)

    def _time_up(self) -> Flags:
        return self._races.batch.column("steps") >= (self._races.batch.step_limit or math.inf)

    def _count_calm_steps(self) -> None:
        self._calm_steps = (self._races.batch.step_limit or math.inf) - int(
            self._races.batch.column("steps").max()
        )

    def _start(self, races: Integers, seeds: Streams, options: dict[str, Any]) -> None:
        self._races.start(races, seeds, options)
        self._count_calm_steps()

    def _restart(self, mask: Flags) -> None:
        if mask.any():
            races = np.flatnonzero(mask)
            self._start(races, self._races.next_seeds()[races], {})

    def _checked_mask(self, mask: Any) -> Flags:
        flags = np.asarray(mask)
        if flags.shape != (self.num_envs,) or flags.dtype != np.bool_:
            raise ValueError(
                f"reset_mask must be a bool array of shape ({self.num_envs},), not {flags.dtype} "
                f"of shape {flags.shape}."
            )
        if not flags.all():
            self._need_reset("resetting only some envs")
        return flags

    def _seeds(self, seed: Any) -> Streams:
        races = self._races
        if not isinstance(seed, list | tuple | np.ndarray):
            return races.reset_seeds(seed)
        if len(seed) != self.num_envs:
            raise ValueError(f"Give one seed, or {self.num_envs}, one an env; not {len(seed)}.")
        seeds = races.reset_seeds(None)
        for race, own in enumerate(seed):
            if own is not None:
                seeds[race], races.seeded = consecutive_seeds(own, 1)[0], True
        return seeds

    @property
    def cars(self) -> NDArray[np.float64]:
        """A copy, shape (envs, cars in order of seat, 6): x, y, vx, vy, heading, spin."""
        self._need_reset("reading cars")
        return self._races.batch.cars()

    @property
    def waypoints(self) -> NDArray[np.float64]:
        """A copy, shape (envs, 2, 2): the true (x, y) of the current waypoint, and of the next."""
        self._need_reset("reading waypoints")
        return self._races.batch.waypoints()

    @property
    def circuit(self) -> list[Circuit | None]:
        """That of each env's current race."""
        self._need_reset("reading circuit")
        return [self._races.batch.circuit(race) for race in range(self.num_envs)]

    @property
    def race_seeds(self) -> Streams:
        """For each env, the seed with which `reset` begins its current race again."""
        self._need_reset("reading race_seeds")
        return self._races.batch.column("seed")

    def set_opponent(self, opponent: OpponentLike, envs: ArrayLike | None = None) -> None:
        """For all envs or those listed, from the next race of each."""
        self._races.set_opponent(opponent, self._chosen(envs))

    def set_noise(self, noise: NoiseLike, envs: ArrayLike | None = None) -> None:
        """One noise, or one each, for all envs or those listed, from the next race of each."""
        self._races.set_noise(noise, self._chosen(envs))

    def _chosen(self, envs: ArrayLike | None) -> Integers:
        return self._races.everyone if envs is None else self._races.everyone[np.ravel(envs)]

    def restore(self, snapshot: Snapshot) -> tuple[Observations, dict[str, Any]]:
        """Go back to a snapshot. Returns what `reset` does."""
        self._restore(snapshot)
        self._count_calm_steps()
        return self._observe()

    def render(self) -> Any:
        """A frame for each env; or, for "human", the first env in a window."""
        if self.render_mode == "human":
            return self._render(0)
        return tuple(self._render(race) for race in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        self._viewer.close()
