"""What the benchmark stores: how its baselines are tuned and run, and the tables of them."""
