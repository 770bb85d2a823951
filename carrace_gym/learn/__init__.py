"""Training with Stable-Baselines3, and turning its models into agents."""
