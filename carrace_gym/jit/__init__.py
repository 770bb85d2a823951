"""Compiling kernels with numba. No other package imports numba."""
