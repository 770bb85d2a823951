"""The race that each env id stands for."""

from typing import Any

# The thesis evolves its noise and publishes no values, so these are ours.
_NOISE = {"distance_std": 0.1, "speed_std": 0.1, "angle_std": 0.3, "spin_std": 0.005}

DEFAULT_ENV, CIRCUIT_ENV = "CarRace-v0", "CarRaceCircuit-v0"


ENVS: dict[str, dict[str, Any]] = {
    DEFAULT_ENV: {},
    "CarRaceDuel-v0": {"opponent": "sensible"},
    "CarRaceNoisy-v0": {"noise": _NOISE, "next_waypoint_visible": False},
    CIRCUIT_ENV: {"circuit": "bean"},
}
