"""Rewards, endings and added entries, as functions of `Readings`."""
