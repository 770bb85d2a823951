"""PPO's hyperparameters for RL Zoo: --gym-packages carrace_gym --conf-file carrace_gym.zoo"""

from carrace_gym.sim.presets import ENVS

# RL Zoo steps single envs, so it takes fewer of them than `carrace train`. Observations are of
# about unit size already, and without VecNormalize the zip is an agent by itself.
_PPO: dict[str, object] = {
    "policy": "MlpPolicy",
    "n_timesteps": 1_000_000,
    "n_envs": 16,
    "n_steps": 256,
    "batch_size": 512,
    "n_epochs": 4,
    "learning_rate": "lin_3e-3",
    "gae_lambda": 0.9,
    "ent_coef": 0.004,
}

# Those of baselines/train_pixels.py.
_PPO_ON_PIXELS: dict[str, object] = {
    "policy": "CnnPolicy",
    "policy_kwargs": {"features_extractor_kwargs": {"features_dim": 64}},
    "env_kwargs": {"frame_skip": 4},
    "n_timesteps": 200_000,
    "n_envs": 32,
    "n_steps": 32,
    "batch_size": 128,
    "n_epochs": 2,
    "learning_rate": "lin_8e-4",
    "gamma": 0.93,
    "gae_lambda": 0.8,
    "ent_coef": 0.01,
}

hyperparams = {
    env_id: dict(_PPO_ON_PIXELS if "pixels" in preset else _PPO) for env_id, preset in ENVS.items()
}
