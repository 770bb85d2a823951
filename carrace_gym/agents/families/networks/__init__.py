"""The families that are neural networks."""
