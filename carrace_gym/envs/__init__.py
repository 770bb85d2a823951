"""Adapters from the simulator to Gymnasium, Stable-Baselines3 and PettingZoo."""
