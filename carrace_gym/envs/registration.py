"""Registering the env ids."""

import gymnasium as gym
from gymnasium.envs.registration import WrapperSpec

from carrace_gym.sim.presets import CIRCUIT_ENVS, ENVS, FREE_WALLS_ENV, MULTI_OBJECTIVE_ENV
from carrace_gym.sim.rules import CIRCUIT_STEPS, RACE_STEPS


class IdLimit(int):
    """An id's own time limit, as opposed to the user's. A race of laps takes a longer one."""


class _SingleEnvWrappers(tuple[WrapperSpec, ...]):
    """`gym.make` applies these. `gym.make_vec` would refuse an id that counts any, although a
    vector env is told its time limit and needs none."""

    def __len__(self) -> int:
        return 0


# `gym.make` keeps `max_episode_steps` from the env, so this last step hands it over.
WRAPPERS = _SingleEnvWrappers(
    [WrapperSpec("share_time_limit", "carrace_gym.envs.single:share_time_limit", {})]
)


def register_envs() -> None:
    for env_id, defaults in ENVS.items():
        gym.register(
            env_id,
            entry_point="carrace_gym.envs.single:CarRaceEnv",
            vector_entry_point="carrace_gym.envs.vector:CarRaceVectorEnv",
            max_episode_steps=IdLimit(CIRCUIT_STEPS if env_id in CIRCUIT_ENVS else RACE_STEPS),
            additional_wrappers=WRAPPERS,
            kwargs=defaults,
        )
    # Named as MO-Gymnasium names its envs. Gymnasium's checker would warn of the vector reward.
    gym.register(
        MULTI_OBJECTIVE_ENV,
        entry_point="carrace_gym.envs.multi_objective:MultiObjectiveEnv",
        max_episode_steps=IdLimit(CIRCUIT_STEPS),
        disable_env_checker=True,
        additional_wrappers=WRAPPERS,
        kwargs=ENVS[FREE_WALLS_ENV] | {"opponent": "follower"},
    )
