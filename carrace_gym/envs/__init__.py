"""Thin shells over the simulator: Gymnasium, Stable-Baselines3 and PettingZoo."""
