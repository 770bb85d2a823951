"""The env ids."""

from typing import Any

import gymnasium as gym

from carrace_gym.sim.rules import RACE_STEPS

# The thesis evolves its noise and publishes no values, so these are ours.
_NOISE = {"distance_std": 0.1, "speed_std": 0.1, "angle_std": 0.3, "spin_std": 0.005}

ENVS: dict[str, dict[str, Any]] = {
    "CarRace-v0": {},
    "CarRaceDuel-v0": {"opponent": "sensible"},
    "CarRaceNoisy-v0": {"noise": _NOISE, "next_waypoint_visible": False},
}


def register_envs() -> None:
    for env_id, defaults in ENVS.items():
        gym.register(
            env_id,
            entry_point="carrace_gym.envs.single:CarRaceEnv",
            vector_entry_point="carrace_gym.envs.vector:CarRaceVectorEnv",
            max_episode_steps=RACE_STEPS,
            kwargs=defaults,
        )
