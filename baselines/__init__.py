"""Recipes and results of the published agents and experiments."""
