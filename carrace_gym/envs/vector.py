"""Many races as one native Gymnasium vector env."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from carrace_gym.envs.base import BY_PRESET, RaceEnvBase, episodes_of, metadata, spaces_of
from carrace_gym.rollout.episodes import CHANGEABLE, TERMS, Ends, OpponentLike, Step
from carrace_gym.rollout.snapshots import Snapshot
from carrace_gym.runtime.threads import ThreadTeam, checked_threads
from carrace_gym.sim.config import OPTIONS, RaceOptions, lists_options
from carrace_gym.sim.field.noise import NoiseLike
from carrace_gym.sim.observation.readings import ALWAYS_IN_INFO
from carrace_gym.sim.presets import DEFAULT_ENV
from carrace_gym.sim.state.arrays import Flags, Integers, Numbers, Observations
from carrace_gym.sim.state.report import Report
from carrace_gym.sim.state.streams import Streams
from carrace_gym.validation.checks import checked, look_up, unknown, whole_number

MOST_ENVS = 2**22
# With fewer, waking a thread costs most of what it saves.
_ENVS_A_THREAD, _FRAMES_A_THREAD = 4096, 64


class CarRaceVectorEnv(RaceEnvBase, VectorEnv[Observations, Any, Any]):
    """Env i plays the races of a `CarRaceEnv` seeded with seed + i, and takes the same arguments.

    `noise` may also be a sequence with an entry for each env. Each 4096 envs, or 64 with
    pixels, get a thread, up to `threads`, which by default is one a core. The races do not
    depend on it. With `copy=False`, each step writes over the last one's observations.
    """

    metadata = metadata(autoreset_mode=AutoresetMode.NEXT_STEP)

    @lists_options
    def __init__(
        self,
        num_envs: int = 1,
        *,
        opponent: OpponentLike = BY_PRESET,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        threads: int | None = None,
        copy: bool = True,
        preset: str = DEFAULT_ENV,
        **options: Unpack[RaceOptions],
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MOST_ENVS)
        if not isinstance(autoreset_mode, AutoresetMode):
            modes = {mode.value: mode for mode in AutoresetMode}
            autoreset_mode = look_up("autoreset_mode", autoreset_mode, modes)
        threads = checked_threads(threads)
        self.copy = checked("copy", copy, bool)
        how = {"autoreset": autoreset_mode.value, "reuses_observations": not copy}
        how["equal_terms"] = self._drives_all_cars
        episodes = episodes_of(self.num_envs, preset, opponent, options, **how)
        super().__init__(episodes, render_mode)
        share = _FRAMES_A_THREAD if episodes.pixels else _ENVS_A_THREAD
        if (threads := min(threads, self.num_envs // share)) > 1:
            episodes.team = ThreadTeam(threads)
        self.autoreset_mode = self.metadata["autoreset_mode"] = autoreset_mode
        self.single_observation_space, self.single_action_space = spaces_of(self.config)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._more_infos = [
            (name, f"_{name}", place)
            for place, name in enumerate(self.config.ground.info_types)
            if name not in ALWAYS_IN_INFO
        ]
        # Elsewhere a key stands for its pair, but here two keys could be one env's pair.
        self._needs_pairs = self.action_space.shape == (2, 2)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | Streams | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observations, dict[str, Any]]:
        """Begin the races of seed, seed + 1 and so on. `options` may also have a `reset_mask`."""
        options = dict(options or {})
        episodes = self._episodes
        mask = self._checked_mask(options.pop("reset_mask")) if "reset_mask" in options else None
        races = episodes.every_race if mask is None else np.flatnonzero(mask)
        if "cars" in options:
            cars = np.asarray(options["cars"], object)
            if cars.ndim == 3 and len(cars) == self.num_envs:
                options["cars"] = cars[races]
        episodes.reset(seed, options, races)
        if isinstance(seed, int):
            super().reset(seed=seed)
        self._show()
        return self._observe(mask)

    def _observe(self, mask: Flags | None = None) -> tuple[Observations, dict[str, Any]]:
        """The info is only of the envs in any mask."""
        report = self._as_it_stands()
        if mask is not None:
            for values in (report.filled_in, *report.standing):
                values[~mask] = 0
        return self._episodes.observations(report), self._infos(report.standing, report.filled_in)

    def _as_it_stands(self) -> Report:
        return self._episodes.as_it_stands()

    def step(self, actions: Any) -> Step:
        episodes = self._episodes
        if episodes.ended_races or self._needs_pairs or not episodes.started:
            self._check_step(actions)
        report, ends = episodes.step_many(actions)
        if episodes.trails is not None:
            self._show()
        seen, _, rewards, terminated, truncated, filled_in, standing = report
        infos = self._infos(standing, filled_in)
        if ends is not None:
            infos |= self._final_infos(ends)
        if episodes.pixels:
            seen = episodes.observations(report)
        return seen, rewards, terminated, truncated, infos

    def _infos(self, standing: Sequence[NDArray[Any]], mask: Flags) -> dict[str, Any]:
        """The usual names are written out, since a loop adds a fifth to a small batch's step."""
        infos: dict[str, Any] = {
            "score": standing[0],
            "opponent_score": standing[1],
            "place": standing[2],
            "car_contact": standing[3],
            "_score": mask,
            "_opponent_score": mask,
            "_place": mask,
            "_car_contact": mask,
        }
        for name, mask_name, place in self._more_infos:
            infos[name] = standing[place]
            infos[mask_name] = mask
        if names := self._episodes.term_names:
            terms = dict(zip(names, standing[-len(names) :], strict=True))
            infos[TERMS] = terms | {f"_{name}": mask for name in names}
            infos[f"_{TERMS}"] = mask
        return infos

    def _check_step(self, actions: Any) -> None:
        episodes = self._running("step")
        if episodes.ended_races and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(
                f"Env {episodes.ended.argmax()} has ended and autoreset is disabled: "
                "call reset(options={'reset_mask': ended}) before the next step."
            )
        if self._needs_pairs and np.shape(actions) != (2, 2):
            raise ValueError(
                "Actions must be numbers of shape (2, 2), a row of (drive, steer) a race, not of "
                f"shape {np.shape(actions)}."
            )

    def _final_infos(self, ends: Ends) -> dict[str, Any]:
        observations = np.empty(self.num_envs, object)
        for entry, env in enumerate(ends.entries.tolist()):
            observations[env] = self._episodes.observations(ends.report, entry)

        def by_env(values: "NDArray[Any]") -> "NDArray[Any]":
            spread = np.zeros((self.num_envs, *values.shape[1:]), values.dtype)
            spread[ends.entries] = values
            return spread

        mask = by_env(ends.report.filled_in)
        return {
            "final_obs": observations,
            "_final_obs": mask.copy(),
            "final_info": self._infos(list(map(by_env, ends.report.standing)), mask),
            "_final_info": mask.copy(),
        }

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

    @property
    def cars(self) -> Numbers:
        """A copy, shape (envs, cars in order of seat, 6): x, y, vx, vy, heading, spin."""
        return self._running("reading cars").cars()

    @property
    def waypoints(self) -> Numbers:
        """A copy, shape (envs, 2, 2): the true (x, y) of the current waypoint, and of the next."""
        return self._running("reading waypoints").waypoints

    @property
    def circuit(self) -> Any:
        """A list with the `Circuit` of each env's current race, or None in the open field."""
        return self._of_the_race("circuit", lambda races: races.circuits)

    @property
    def obstacles(self) -> Any:
        """A list with the obstacles of each env's current race, as rows of (x, y, heading)."""
        return self._of_the_race(
            "obstacles", lambda races: list(map(races.obstacles_of, range(races.count)))
        )

    @property
    def physics(self) -> Any:
        """The mass, drag, engine, brakes, grip and turning_radius of each env's current race."""
        return self._of_the_race("physics", lambda races: races.physics)

    @property
    def race_seeds(self) -> Streams:
        """For each env, the seed with which `reset` begins its current race again."""
        return self._running("reading race_seeds").seeds

    def set_opponent(self, opponent: OpponentLike, envs: ArrayLike | None = None) -> None:
        """Set the opponent of all envs or of those listed, from the next race of each."""
        self._set_opponent(opponent, self._chosen(envs))

    def set_noise(self, noise: NoiseLike, envs: ArrayLike | None = None) -> None:
        """Set one noise, or one each, for all envs or those listed, from their next races."""
        self._episodes.set_learners_noise(noise, self._chosen(envs))

    def set_attr(self, name: str, value: Any) -> None:
        """Set the `opponent`, `reward`, `noise`, `physics`, `circuit` or `wall_penalty` of all."""
        if name != "opponent" and name not in OPTIONS:
            raise unknown("env attribute", name, ["opponent", *CHANGEABLE])
        setattr(self, name, value)

    def _chosen(self, envs: ArrayLike | None) -> Integers:
        every_race = self._episodes.every_race
        return every_race if envs is None else every_race[np.ravel(envs)]

    def restore(self, snapshot: Snapshot) -> tuple[Observations, dict[str, Any]]:
        """Go back to a snapshot, or copy a single env's into every env.

        Returns what `reset` does.
        """
        self._restore(snapshot)
        return self._observe()

    def render(self) -> Any:
        """A frame for each env; or, for "human", the first env in a window."""
        if self.render_mode == "human":
            return self._render(0)
        return tuple(self._render(race) for race in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        self._close_window()
