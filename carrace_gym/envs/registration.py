"""Registering the env ids. Each is a preset of the options, and nothing else."""

import gymnasium as gym

from carrace_gym.sim.presets import ENVS, FREE_WALLS_ENV, MULTI_OBJECTIVE_ENV

# 90% of the mean return of `champion`, `continuous` or `racer` on the id, rounded down.
REWARD_THRESHOLDS = {
    "CarRace-v0": 63.0,
    "CarRaceDuel-v0": 55.0,
    "CarRaceNoisy-v0": 45.0,
    "CarRaceContinuous-v0": 62.0,
    "CarRacePixels-v0": 63.0,
    "CarRaceCircuit-v0": 45.0,
    "CarRaceCircuit-v1": 45.0,
    "CarRaceCircuit-v2": 45.0,
}


def register_envs() -> None:
    # None has a max_episode_steps: the length follows from the options, and the env keeps it.
    for env_id in ENVS:
        gym.register(
            env_id,
            entry_point="carrace_gym.envs.single:CarRaceEnv",
            vector_entry_point="carrace_gym.envs.vector:CarRaceVectorEnv",
            reward_threshold=REWARD_THRESHOLDS[env_id],
            kwargs={"preset": env_id},
        )
    # Named as MO-Gymnasium names its envs. Gymnasium's checker would warn of the vector reward.
    gym.register(
        MULTI_OBJECTIVE_ENV,
        entry_point="carrace_gym.envs.multi_objective:MultiObjectiveEnv",
        disable_env_checker=True,
        kwargs={"preset": FREE_WALLS_ENV, "opponent": "follower-v0"},
    )
