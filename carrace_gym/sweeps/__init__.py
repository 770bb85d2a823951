"""Many runs of `evolve` or `train`, on this machine or on a Dask cluster."""
