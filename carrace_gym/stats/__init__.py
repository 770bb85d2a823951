"""Confidence intervals, significance tests and ratings. They know nothing of cars."""
