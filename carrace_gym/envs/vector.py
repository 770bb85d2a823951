"""Many races as one native Gymnasium vector env."""

import math
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from carrace_gym.envs.base import RaceEnvBase, checked_limit, env_config, metadata, spaces_of
from carrace_gym.envs.registration import IdLimit
from carrace_gym.rollout.episodes import Episodes, OpponentLike, Snapshot
from carrace_gym.runtime.threads import ThreadTeam, checked_threads
from carrace_gym.sim.arrays import Integers, Numbers, Observations, Scores
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.config import RaceOptions, lists_options
from carrace_gym.sim.field.noise import NoiseLike
from carrace_gym.sim.rules import RewardName
from carrace_gym.sim.seeds import consecutive_seeds, following_seeds
from carrace_gym.sim.streams import Streams
from carrace_gym.validation.checks import look_up, whole_number

Flags = NDArray[np.bool_]
Step = tuple[Observations, Numbers, Flags, Flags, dict[str, Any]]

MOST_ENVS = 2**22
_ENVS_A_THREAD = 4096  # with fewer, waking a thread costs most of what it saves


class CarRaceVectorEnv(RaceEnvBase, VectorEnv[Observations, Any, Any]):
    """Env i plays the races of a `CarRaceEnv` seeded with seed + i, and takes the same arguments.

    `noise` may also be a sequence with an entry for each env. Each 4096 envs get a thread, up to
    `threads`, which by default is one a core. The races do not depend on it.
    """

    metadata = metadata(autoreset_mode=AutoresetMode.NEXT_STEP)

    @lists_options
    def __init__(
        self,
        num_envs: int = 1,
        *,
        reward: RewardName = "dense",
        opponent: OpponentLike = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        threads: int | None = None,
        **options: Unpack[RaceOptions],
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MOST_ENVS)
        if not isinstance(autoreset_mode, AutoresetMode):
            modes = {mode.value: mode for mode in AutoresetMode}
            autoreset_mode = look_up("autoreset_mode", autoreset_mode, modes)
        # Without a config, the limit may also be none, or more than a config allows.
        if options.get("laps") and isinstance(options.get("max_episode_steps"), IdLimit):
            del options["max_episode_steps"]
        has_own_limit = "max_episode_steps" in options and options.get("config") is None
        limit = checked_limit(options.pop("max_episode_steps")) if has_own_limit else None
        config = env_config(**options)
        super().__init__(Episodes(config, self.num_envs, opponent, reward=reward), render_mode)
        self.autoreset_mode = self.metadata["autoreset_mode"] = autoreset_mode
        self.single_observation_space, self.single_action_space = spaces_of(config.ground)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._episodes.step_limit = limit if has_own_limit else config.steps
        threads = min(checked_threads(threads), self.num_envs // _ENVS_A_THREAD)
        self._team = ThreadTeam(threads) if threads > 1 else None
        self._all = np.ones(self.num_envs, np.bool_)
        self._none = ~self._all
        self._mask_names = [f"_{name}" for name in config.ground.standing_names]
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
        episodes = self._episodes
        observations, rewards, scores, others = episodes.step_all(actions, self._team)
        self._calm_steps -= 1
        if episodes.trails is not None:
            self._show()
        never, not_yet = self._none.copy(), self._none.copy()
        return observations, rewards, never, not_yet, self._infos(scores, others, self._all)

    def _step_at_an_end(self, actions: Any) -> Step:
        """A step that may end some race, or follows its end."""
        self._running("step")
        over = self._time_up() | self._episodes.over
        if over.any() and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(
                f"Env {np.flatnonzero(over)[0]} has ended and autoreset is disabled: "
                "call reset(options={'reset_mask': ended}) before the next step."
            )
        if over.all():
            self._episodes.ground.actions.checked_batch(actions, self.num_envs)
            rewards = np.zeros(self.num_envs)
        else:
            rewards = np.where(over, 0.0, self._episodes.step_all(actions, self._team)[1])
        self._restart(over)
        terminated, truncated = self._episodes.over, self._time_up()
        ended = terminated | truncated
        observations, infos = self._observe()
        if ended.any() and self.autoreset_mode is AutoresetMode.SAME_STEP:
            final = self._final_infos(observations, infos, ended)
            self._restart(ended)
            observations, infos = self._observe()
            infos |= final
        self._count_calm_steps()
        self._show()
        return observations, rewards, terminated, truncated, infos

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
        infos = {"score": scores, "opponent_score": opponent_scores}
        infos["_score"], infos["_opponent_score"] = mask.copy(), mask.copy()
        if self._mask_names:
            standings = self._episodes.standings()
            infos |= standings if mask is self._all else {k: v * mask for k, v in standings.items()}
            for name in self._mask_names:
                infos[name] = mask.copy()
        return infos

    def _observe(self) -> tuple[Observations, dict[str, Any]]:
        scores, others = self._episodes.scores
        return self._episodes.observe()[0], self._infos(scores, others, self._all)

    def _time_up(self) -> Flags:
        return self._episodes.steps >= (self._episodes.step_limit or math.inf)

    def _count_calm_steps(self) -> None:
        episodes = self._episodes
        left = (episodes.step_limit or math.inf) - int(episodes.steps.max())
        self._calm_steps = 0 if episodes.config.can_end_early else left

    def _start(self, races: Integers, seeds: Streams, options: dict[str, Any]) -> None:
        self._episodes.reset(races, seeds, options)
        self._count_calm_steps()

    def _restart(self, mask: Flags) -> None:
        if mask.any():
            races = np.flatnonzero(mask)
            self._start(races, following_seeds(self._episodes.seeds)[races], {})

    def _checked_mask(self, mask: Any) -> Flags:
        flags = np.asarray(mask)
        if flags.shape != (self.num_envs,) or flags.dtype != np.bool_:
            raise ValueError(
                f"reset_mask must be a bool array of shape ({self.num_envs},), not {flags.dtype} "
                f"of shape {flags.shape}."
            )
        if not flags.all():
            self._running("resetting only some envs")
        return flags

    def _seeds(self, seed: Any) -> Streams:
        races = self._episodes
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
    def cars(self) -> Numbers:
        """A copy, shape (envs, cars in order of seat, 6): x, y, vx, vy, heading, spin."""
        return self._running("reading cars").cars()

    @property
    def waypoints(self) -> Numbers:
        """A copy, shape (envs, 2, 2): the true (x, y) of the current waypoint, and of the next."""
        return self._running("reading waypoints").waypoints

    @property
    def circuit(self) -> list[Circuit | None]:
        """The circuit of each env's current race, or None in the open field."""
        return self._running("reading circuit").circuits

    @property
    def physics(self) -> dict[str, Numbers]:
        """The mass, drag, engine, brakes, grip and turning_radius of each env's current race."""
        return self._running("reading physics").physics

    @property
    def race_seeds(self) -> Streams:
        """For each env, the seed with which `reset` begins its current race again."""
        return self._running("reading race_seeds").seeds

    def set_opponent(self, opponent: OpponentLike, envs: ArrayLike | None = None) -> None:
        """Set the opponent of all envs or of those listed, from the next race of each."""
        self._episodes.set_opponent(opponent, self._chosen(envs))

    def set_noise(self, noise: NoiseLike, envs: ArrayLike | None = None) -> None:
        """Set one noise, or one each, for all envs or those listed, from their next races."""
        self._episodes.set_noise(noise, self._chosen(envs))

    def _chosen(self, envs: ArrayLike | None) -> Integers:
        return (
            self._episodes.every_race if envs is None else self._episodes.every_race[np.ravel(envs)]
        )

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
