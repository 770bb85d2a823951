"""The race with a vector reward, in the convention of MO-Gymnasium."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from carrace_gym.envs.single import CarRaceEnv
from carrace_gym.rollout.snapshots import Snapshot
from carrace_gym.sim.measures import MEASURES, direction_and_name, race_measures
from carrace_gym.sim.state.arrays import Numbers, Observations
from carrace_gym.validation.checks import checked

# The directions of the paper's ten fitnesses.
PAPERS_FITNESSES = (
    *("progress", "relative_progress", "top_speed", "max:progress_variance"),
    *("min:steering_changes", "min:driving_changes", "min:wall_collisions"),
    *("proximity", "max:car_collisions", "clean_steps"),
)
_TRIALS = 5  # the races over which the paper takes the variance of progress
_LARGEST_REWARD = 1e6
_COUNTS = (
    "steering_changes",
    "driving_changes",
    "wall_collisions",
    "car_collisions",
    "clean_steps",
)


class MultiObjectiveEnv(CarRaceEnv):
    """`CarRaceEnv`, with a reward for each of `measures`.

    ## Rewards
    Each entry is what the step adds to its measure, negated for "min:". So a race's rewards sum to
    its measures. The variance of progress is over this race and the four before it; a reset with a
    seed forgets those.

    ## Arguments
    - `measures`: any of the ten behaviour measures, each as NAME, "max:NAME" or "min:NAME".
    - All those of `CarRaceEnv` but `reward`.
    """

    _counts_behaviour = True

    def __init__(self, *, measures: Sequence[str] = PAPERS_FITNESSES, **arguments: Any) -> None:
        super().__init__(**arguments)
        if self.config.reward or not checked("measures", measures, tuple[str, ...]):
            raise ValueError(
                "This env's reward is given by `measures`, a list of one or more; and not by "
                "`reward`, or by its config."
            )
        objectives = [direction_and_name(each, MEASURES, "measure") for each in measures]
        self._signs = np.array([sign for sign, _ in objectives])
        self._names = [name for _, name in objectives]
        spans = [
            (0, 1) if name in _COUNTS else (-_LARGEST_REWARD, _LARGEST_REWARD)
            for _, name in objectives
        ]
        low, high = np.sort(self._signs[:, None] * spans).astype(np.float32).T
        self.reward_dim = len(objectives)
        self.reward_space = Box(low, high, dtype=np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        episodes = self._episodes
        earlier = [*episodes.earlier_progress, episodes.car_progress[0, 0]]
        remembers = seed is None and episodes.started
        result = super().reset(seed=seed, options=options)
        episodes.earlier_progress = earlier[1 - _TRIALS :] if remembers else []
        self._paid = np.zeros(self.reward_dim)
        return result

    def step(self, action: Any) -> tuple[Observations, Any, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, info = super().step(action)
        before = self._paid
        self._paid = self._totals()
        return observation, (self._paid - before).astype(np.float32), terminated, truncated, info

    def restore(self, snapshot: Snapshot) -> tuple[Observations, dict[str, Any]]:
        result = super().restore(snapshot)
        begun = self._episodes.steps[0] > 0
        self._paid = self._totals() if begun else np.zeros(self.reward_dim)
        return result

    def _totals(self) -> Numbers:
        totals = race_measures(self._episodes, self.config.steps)
        scores = [*self._episodes.earlier_progress, totals["progress"][0]]
        totals["progress_variance"] = np.array([np.std(scores)])
        return np.asarray(self._signs * [totals[name][0] for name in self._names])
