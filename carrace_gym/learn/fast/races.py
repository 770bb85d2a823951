"""A group of races, as `ppo.Envs`."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from carrace_gym.agents.families.symmetry import FEATURES, is_mirrored, symmetric_columns
from carrace_gym.envs.vector import CarRaceVectorEnv
from carrace_gym.jit.compile import array_kernel
from carrace_gym.learn.fast.network import Matrix
from carrace_gym.sim.actions import MIRRORED_ACTIONS
from carrace_gym.sim.arrays import Integers, Numbers, Observations, Scores
from carrace_gym.sim.config import RaceConfig

_MIRRORED = np.array(MIRRORED_ACTIONS)


class Races:
    """With the symmetric view, the learner's left is whichever side the waypoint is on."""

    def __init__(self, config: RaceConfig, count: int, reward: Any, symmetric: bool) -> None:
        mode = AutoresetMode.SAME_STEP
        self.envs = CarRaceVectorEnv(count, reward=reward, autoreset_mode=mode, config=config)
        self._symmetric = symmetric
        # The reward is `shaping` parts the env's, and otherwise points less the opponent's.
        self.shaping, self.opponent_point_cost = 1.0, 0.0

    def reset(self, seed: int) -> None:
        self._obs, info = self.envs.reset(seed=seed)
        self._scores = info["score"], info["opponent_score"]
        self._rewards = np.empty(len(self._obs), np.float32)

    def observe(self, inputs: Matrix) -> None:
        self._view(self._obs, inputs)

    def _view(self, obs: Observations, inputs: Matrix) -> None:
        if self._symmetric:
            symmetric_columns(obs, inputs)
        else:
            inputs[:] = obs.T

    def step(self, actions: Integers) -> tuple[Matrix, Matrix | None]:
        chosen = _as_the_car_sees(self._obs, actions) if self._symmetric else actions
        self._obs, rewards, _, _, info = self.envs.step(chosen)
        ended, cut_off = info.get("final_info", info), None
        scores = ended["score"], ended["opponent_score"], *self._scores
        _blend(rewards, *scores, self.shaping, self.opponent_point_cost, self._rewards)
        self._scores = info["score"], info["opponent_score"]
        if ended is not info:
            final = np.stack(info["final_obs"])
            cut_off = np.empty(
                (FEATURES if self._symmetric else final.shape[1], len(final)), np.float32
            )
            self._view(final, cut_off)
        return self._rewards, cut_off


@array_kernel
def _as_the_car_sees(obs: Observations, actions: Integers) -> Integers:
    chosen = np.empty_like(actions)
    for race in range(len(actions)):
        chosen[race] = _MIRRORED[actions[race]] if is_mirrored(obs.T, race) else actions[race]
    return chosen


@array_kernel
def _blend(
    rewards: Numbers,
    score: Scores,
    other: Scores,
    score_before: Scores,
    other_before: Scores,
    shaping: float,
    cost: float,
    blended: Matrix,
) -> None:
    for race in range(len(rewards)):
        points = score[race] - score_before[race] - cost * (other[race] - other_before[race])
        blended[race] = shaping * rewards[race] + (1 - shaping) * points
