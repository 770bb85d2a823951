"""Finley (2015): a decision maker that picks a driver for each race."""
