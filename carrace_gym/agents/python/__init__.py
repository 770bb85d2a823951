"""Adapting users' Python code to the agent interface."""
