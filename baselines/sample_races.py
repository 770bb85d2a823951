"""Record the races on which users' functions are tried: `python -m baselines.sample_races FILE`.

The package's copy is carrace_gym/sim/functions/sample-races.npz. It may gain columns, but none may
change: saved agents and runs record what their functions return on these very states. Its drivers
were the `champion` and the `racer` of 0.3.0, so add a column with those two files in their place.
"""

import sys

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

import carrace_gym
from carrace_gym.sim.observation.field import DISTANCE_UNIT
from carrace_gym.sim.observation.readings import INFO, POSE
from carrace_gym.sim.rules import FIELD_SIZE

STEPS = 1000
COAST, REVERSE, AHEAD = 4, 1, 7
SENSORS = {"nearest_cars": 2, "observe_physics": True, "max_episode_steps": STEPS}
CROWDED = {
    "num_cars": 8,
    "actions": "continuous",
    "physics": {
        "mass": 11,
        "grip": 1.8,
        "drag": 0.21,
        "engine": 4.5,
        "brakes": 2.5,
        "turning_radius": 30,
    },
}


def standing(car: carrace_gym.Readings) -> tuple[float, ...]:
    return tuple(getattr(car, name) for name in INFO)


def standing_and_pose(car: carrace_gym.Readings) -> tuple[float, ...]:
    """In the units of the open field's observation."""
    place = (car.position - FIELD_SIZE / 2) / DISTANCE_UNIT
    heading = car.orientation / np.pi, car.orientation_cos, car.orientation_sin
    return *standing(car), *place, *heading, car.lap_distance, car.lap_length


def bad_driving(step: int, random: np.random.Generator) -> int | NDArray[np.float32] | None:
    """Stalls, reversing, crashes and dithering, between spells in which it returns None."""
    spells = {
        range(0, 20): COAST,
        range(60, 120): COAST,
        range(200, 260): AHEAD,
        range(260, 300): REVERSE,
        range(450, 600): COAST,
        range(750, 850): random.uniform(-1, 1, 2).astype(np.float32),
    }
    return next((action for steps, action in spells.items() if step in steps), None)


def race(driver: str, is_crowded: bool, **options: object) -> tuple[NDArray[np.float32], list[str]]:
    options |= SENSORS | (CROWDED if is_crowded else {})
    observe, added = (standing_and_pose, INFO + POSE) if "circuit" in options else (standing, INFO)
    env = gym.make("CarRace-v0", observe=observe, **options)
    agent, layout = carrace_gym.load_agent(driver), env.unwrapped.config.layout
    width = len(next(filter(layout.begins_with, agent.family.layouts)).entries)
    rows, random, state = [env.reset(seed=1)[0]], np.random.default_rng(0), None
    for step in range(STEPS):
        action, state = agent.predict(rows[-1][:width], state)
        mistake = bad_driving(step, random) if is_crowded else None
        rows.append(env.step(action if mistake is None else mistake)[0])
    return np.array(rows), [*layout.base.entries, *added]


def main(file: str) -> None:
    road = {"rangefinders": 5, "road_points": 9}
    grounds = {
        "field": [
            race("champion", False),
            race("champion", True, opponent=["sensible", "tactical", "champion"]),
        ],
        "circuit": [
            race("follower", False, circuit="oval", **road),
            race("follower", True, circuit="bean", opponent=["follower:pace=0.5", "racer"], **road),
        ],
    }
    columns = {
        f"{ground}.{name}": np.array([rows[:, column] for rows, _ in races])
        for ground, races in grounds.items()
        for column, name in enumerate(races[0][1])
    }
    np.savez_compressed(file, **columns)


if __name__ == "__main__":
    main(sys.argv[1])
