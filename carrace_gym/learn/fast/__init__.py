"""`fast-ppo`: PPO on BLAS and numba, with no torch. Begin reading at `ppo.py`."""
