"""The env ids."""

from typing import Any

import gymnasium as gym

from carrace_gym.sim.rules import CIRCUIT_STEPS, RACE_STEPS

# The thesis evolves its noise and publishes no values, so these are ours.
_NOISE = {"distance_std": 0.1, "speed_std": 0.1, "angle_std": 0.3, "spin_std": 0.005}

DEFAULT_ENV, CIRCUIT_ENV = "CarRace-v0", "CarRaceCircuit-v0"
ENVS: dict[str, dict[str, Any]] = {
    DEFAULT_ENV: {},
    "CarRaceDuel-v0": {"opponent": "sensible"},
    "CarRaceNoisy-v0": {"noise": _NOISE, "next_waypoint_visible": False},
    CIRCUIT_ENV: {"circuit": "bean"},
}


def register_envs() -> None:
    for env_id, defaults in ENVS.items():
        gym.register(
            env_id,
            entry_point="carrace_gym.envs.single:CarRaceEnv",
            vector_entry_point="carrace_gym.envs.vector:CarRaceVectorEnv",
            max_episode_steps=CIRCUIT_STEPS if "circuit" in defaults else RACE_STEPS,
            kwargs=defaults,
        )
    # Named as MO-Gymnasium names its envs. Gymnasium's checker would warn of the vector reward.
    gym.register(
        "mo-carrace-circuit-v0",
        entry_point="carrace_gym.envs.multi_objective:MultiObjectiveEnv",
        max_episode_steps=CIRCUIT_STEPS,
        disable_env_checker=True,
        kwargs={"circuit": "bean", "opponent": "follower"},
    )
