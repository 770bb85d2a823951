"""Plain geometry that shares nothing with the simulator but the walls' corners."""

import gymnasium as gym
import numpy as np
from matplotlib.path import Path

from carrace_gym import load_circuit

ENV = "CarRaceCircuit-v0"
BUNDLED = ("oval", "bean", "eight", "horseshoe", "serpent")
# Sharp corners, whose inner walls would fold; and a width that changes.
SQUARE = [[0, 0, 3, 4], [60, 0, 7, 7], [60, 50, 2.6, 2.6], [0, 50, 9, 2]]
FLAT = ("oval", "bean", "horseshoe", "serpent", "generated-3", SQUARE)


def cross(a, b):
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def segments(*loops):
    return np.concatenate([np.stack([loop, np.roll(loop, -1, 0)], 1) for loop in loops])


def first_hits(origins, directions, edges):
    """The distance along each ray to the nearest of all the edges."""
    along, to_start = edges[..., 1, :] - edges[..., 0, :], edges[..., 0, :] - origins[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        slant = cross(directions[:, None], along)
        distance, share = (
            cross(to_start, along) / slant,
            cross(to_start, directions[:, None]) / slant,
        )
    return np.where((distance >= 0) & (share >= 0) & (share <= 1), distance, np.inf).min(axis=1)


def bodies(cars):
    """Each car's four corners."""
    nose = np.stack([np.cos(cars[:, 4]), np.sin(cars[:, 4])], 1)
    side = nose[:, ::-1] * [1, -1]
    spots = ((10, 5), (10, -5), (-10, -5), (-10, 5))
    return np.stack([cars[:, :2] + a * nose + b * side for a, b in spots], 1)


def scattered(circuit, count, cars, speed, seed=0):
    """Car states anywhere on the road, pointing anywhere."""
    circuit, random = load_circuit(circuit), np.random.default_rng(seed)
    gate = (random.integers(len(circuit.left), size=(count, 1)) + 2 * np.arange(cars)) % len(
        circuit.left
    )
    share = random.uniform(0.02, 0.98, (count, cars, 1))
    states = random.uniform(-1, 1, (count, cars, 6)) * [0, 0, speed, speed, np.pi, 0.3]
    states[..., :2] = share * circuit.left[gate] + (1 - share) * circuit.right[gate]
    return states


def started(circuit, cars, **arguments):
    opponent = "random" if cars.shape[1] == 2 else None
    envs = gym.make_vec(ENV, len(cars), circuit=circuit, opponent=opponent, **arguments)
    return envs, envs.reset(seed=0, options={"cars": cars})[0]


def assert_on_the_road(circuit, cars):
    between = Path(circuit.left).contains_points(cars[:, :2])
    assert (between != Path(circuit.right).contains_points(cars[:, :2])).all()
    corners, walls = bodies(cars), segments(circuit.left, circuit.right)
    for side in range(4):
        edge = corners[:, side - 1] - corners[:, side]
        size = np.linalg.norm(edge, axis=1)
        assert (first_hits(corners[:, side], edge / size[:, None], walls) > size - 1e-6).all()
