"""The race that each env id stands for."""

from typing import Any

# The thesis evolves its noise and publishes no values, so these are ours.
_NOISE = {"distance_std": 0.1, "speed_std": 0.1, "angle_std": 0.3, "spin_std": 0.005}

DEFAULT_ENV, CIRCUIT_ENV = "CarRace-v0", "CarRaceCircuit-v2"
CONTINUOUS_ENV = "CarRaceContinuous-v0"
FREE_WALLS_ENV = "CarRaceCircuit-v0"  # as in the papers, a wall costs only the speed that it takes
PLAIN_CIRCUIT_ENV = "CarRaceCircuit-v1"  # a circuit, with the defaults of all other options
MULTI_OBJECTIVE_ENV = "mo-carrace-circuit-v0"
CIRCUIT_SENSORS = {"road_points": 9, "nearest_cars": 2}  # those of CIRCUIT_ENV, which `racer` needs

ENVS: dict[str, dict[str, Any]] = {
    DEFAULT_ENV: {},
    "CarRaceDuel-v0": {"opponent": "sensible"},
    "CarRaceNoisy-v0": {"noise": _NOISE, "next_waypoint_visible": False},
    CONTINUOUS_ENV: {"actions": "continuous"},
    "CarRacePixels-v0": {"pixels": 64},
    FREE_WALLS_ENV: {"circuit": "bean", "wall_penalty": 0.0},
    PLAIN_CIRCUIT_ENV: {"circuit": "bean"},
    CIRCUIT_ENV: {"circuit": "bean", **CIRCUIT_SENSORS, "reward": "lapping"},
}
CIRCUIT_ENVS = tuple(env_id for env_id, preset in ENVS.items() if "circuit" in preset)
