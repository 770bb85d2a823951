"""The rules of the game, written once, as numba kernels over blocks of races."""
