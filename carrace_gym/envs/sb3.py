"""The native vector env as a Stable-Baselines3 `VecEnv`."""

import collections
import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from carrace_gym.envs.vector import CarRaceVectorEnv
from carrace_gym.rollout.episodes import TERMS
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.sim.observation.readings import ALWAYS_IN_INFO, STANDING
from carrace_gym.validation.checks import whole_number

with needs_extra("learn"):
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import VecEnv
    from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

_SETTERS = ("set_opponent", "set_noise")
_PER_ENV = ("cars", "waypoints", "circuit", "obstacles")


def make_sb3_vec_env(
    env_id: str = "CarRace-v0", n_envs: int = 1, seed: int | None = None, **kwargs: Any
) -> "CarRaceVecEnv":
    """Make many races as one Stable-Baselines3 `VecEnv`, stepped in one compiled call.

    Args:
        env_id: One of the package's ids.
        n_envs: How many races run side by side.
        seed: Env i begins with the race of seed + i.
        kwargs: Those of `gym.make`.

    Returns:
        A monitored `VecEnv`, whose observations have shape (n_envs, entries).
    """
    native = gym.make_vec(env_id, num_envs=n_envs, autoreset_mode=AutoresetMode.SAME_STEP, **kwargs)
    if not isinstance(native, CarRaceVectorEnv):
        raise ValueError(f"{env_id} is not one of carrace-gym's envs.")
    env = CarRaceVecEnv(native)
    if seed is not None:
        env.seed(whole_number("seed", seed, least=0))
    return env


def _split(infos: dict[str, Any]) -> list[dict[str, Any]]:
    scores = zip(*(infos[name].tolist() for name in ALWAYS_IN_INFO), strict=True)
    split = [
        {
            "score": own,
            "opponent_score": other,
            "place": place,
            "car_contact": contact,
            "TimeLimit.truncated": False,
        }
        for own, other, place, contact in scores
    ]
    for name in (name for name in STANDING if name in infos and name not in ALWAYS_IN_INFO):
        for info, value in zip(split, infos[name].tolist(), strict=True):
            info[name] = value
    terms = infos.get(TERMS, {})
    for name in (name for name in terms if f"_{name}" in terms):  # the others are their masks
        for info, value in zip(split, terms[name].tolist(), strict=True):
            info.setdefault(TERMS, {})[name] = value
    return split


class CarRaceVecEnv(VecEnv):
    """It has `set_opponent`, `set_noise` and `set_attr`, as the vector env does.

    It reports each episode as `Monitor` does. A `VecMonitor` around it would not do: `EvalCallback`
    needs the training env to have the same `VecEnvWrapper`s as the evaluation env.
    """

    def __init__(self, native: CarRaceVectorEnv) -> None:
        self.native = native
        super().__init__(
            native.num_envs, native.single_observation_space, native.single_action_space
        )
        self.metadata = dict(native.metadata)
        self.spec = native.spec
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, int)
        self._began = time.time()

    def reset(self) -> Any:
        seeds, options = self._seeds, self._options
        self._reset_seeds()
        self._reset_options()
        observations, infos = self.native.reset(seed=seeds)
        # Envs with options begin the same race again. Those that share them do so together.
        begun = self.native.race_seeds
        sharing = collections.defaultdict(list)
        for index, own in enumerate(options):
            if own:
                sharing[id(own)].append(index)
        for envs in sharing.values():
            own = {**options[envs[0]], "reset_mask": np.isin(np.arange(self.num_envs), envs)}
            observations, _ = self.native.reset(seed=begun, options=own)
        self.reset_infos = _split(infos)
        self._returns[:] = self._lengths[:] = 0
        return observations

    def step_async(self, actions: np.ndarray[Any, Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, infos = self.native.step(self._actions)
        ended = terminated | truncated
        split = _split(infos)
        self._returns += rewards
        self._lengths += 1
        if "final_obs" in infos:
            final = _split(infos["final_info"])
            for index in np.flatnonzero(ended).tolist():
                split[index] = final[index] | {
                    "TimeLimit.truncated": not terminated[index],
                    "terminal_observation": infos["final_obs"][index],
                    "episode": self._episode(index, final[index]),
                }
            self._returns[ended] = self._lengths[ended] = 0
        return observations, rewards.astype(np.float32), ended, split

    def _episode(self, index: int, info: dict[str, Any]) -> dict[str, Any]:
        return {
            "r": round(float(self._returns[index]), 6),
            "l": int(self._lengths[index]),
            "t": round(time.time() - self._began, 6),
            **{name: info[name] for name in ("score", "opponent_score")},
        }

    def set_opponent(self, opponent: Any, indices: VecEnvIndices = None) -> None:
        self.native.set_opponent(opponent, list(self._get_indices(indices)))

    def set_noise(self, noise: Any, indices: VecEnvIndices = None) -> None:
        self.native.set_noise(noise, list(self._get_indices(indices)))

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name not in _SETTERS:
            raise AttributeError(f"No env method {method_name!r}. Allowed: {', '.join(_SETTERS)}.")
        getattr(self, method_name)(*args, indices=indices, **kwargs)
        return [None for _ in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name in _PER_ENV:
            values = getattr(self.native, attr_name)
        elif attr_name == "physics":
            values = list(map(self.native.episodes.physics_of, range(self.num_envs)))
        elif attr_name in (*_SETTERS, "observation_space", "action_space"):
            values = [getattr(self, attr_name)] * self.num_envs
        else:
            values = [getattr(self.native, attr_name)] * self.num_envs
        return [values[index] for index in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if f"set_{attr_name}" in _SETTERS:
            getattr(self, f"set_{attr_name}")(value, indices)
        elif set(self._get_indices(indices)) == set(range(self.num_envs)):
            self.native.set_attr(attr_name, value)
        else:
            raise ValueError(f"All envs have one {attr_name}, so give no indices.")

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray[Any, Any] | None]:
        return list(self.native.render())

    def render(self, mode: str | None = None) -> Any:
        return self.native.render() if self.render_mode == "human" else super().render(mode)

    def close(self) -> None:
        self.native.close()
