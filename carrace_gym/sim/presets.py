"""The race that each env id stands for."""

from typing import Any

# The thesis evolves its noise and publishes no values, so these are ours.
_NOISE = {"distance_std": 0.1, "speed_std": 0.1, "angle_std": 0.3, "spin_std": 0.005}

DEFAULT_ENV, CIRCUIT_ENV = "CarRace-v0", "CarRaceCircuit-v1"
CONTINUOUS_ENV = "CarRaceContinuous-v0"
FREE_WALLS_ENV = "CarRaceCircuit-v0"  # as in the papers, a wall costs only the speed that it takes
MULTI_OBJECTIVE_ENV = "mo-carrace-circuit-v0"
CIRCUIT_ENVS = (CIRCUIT_ENV, FREE_WALLS_ENV)


ENVS: dict[str, dict[str, Any]] = {
    DEFAULT_ENV: {},
    "CarRaceDuel-v0": {"opponent": "sensible"},
    "CarRaceNoisy-v0": {"noise": _NOISE, "next_waypoint_visible": False},
    CONTINUOUS_ENV: {"actions": "continuous"},
    FREE_WALLS_ENV: {"circuit": "bean", "wall_penalty": 0.0},
    CIRCUIT_ENV: {"circuit": "bean"},
}
