"""Recipes and results of the published agents and experiments."""

from pathlib import Path

RESULTS = Path(__file__).with_name("results")
