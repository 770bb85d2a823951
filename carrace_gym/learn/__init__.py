"""Reinforcement learning: `fast-ppo`, Stable-Baselines3, and turning its models into agents."""
