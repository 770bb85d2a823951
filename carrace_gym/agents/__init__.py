"""Drivers: the agent interface, the compiled controller families and agent files."""
