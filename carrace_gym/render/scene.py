"""What a frame shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.state import LANES, OWN, RIVAL
from carrace_gym.sim.trails import Trails

_LONGEST_NAME = 18


def short_name(name: str) -> str:
    """Its end, which is what tells two paths apart."""
    name = "".join(filter(str.isprintable, name))
    return name if len(name) <= _LONGEST_NAME else "…" + name[1 - _LONGEST_NAME :]


@dataclass(frozen=True)
class CarView:
    name: str
    x: float
    y: float
    heading: float
    score: int
    trail: NDArray[np.float32]  # rows of (x, y), oldest first


@dataclass(frozen=True)
class Scene:
    cars: list[CarView]  # the learner's first
    waypoint: tuple[float, float]
    next_waypoint: tuple[float, float] | None
    steps: int
    step_limit: int | None
    banner: str = ""  # large, over the dimmed field
    hints: tuple[str, ...] = ()  # lines under it


def scene_of(trails: Trails, race: int, step_limit: int | None, names: Sequence[str] = ()) -> Scene:
    batch = trails.batch
    block, lane = batch.blocks[race // LANES], race % LANES
    steps, seat = int(block["steps"][lane]), int(block["seat"][lane])
    cars = []
    for index in (OWN, RIVAL) if block["duel"][lane] else (OWN,):
        name = names[index] if names else f"car {index ^ seat}"
        car = block["cars"][index]
        x, y, heading, score = (car[field][lane].item() for field in ("x", "y", "heading", "score"))
        cars.append(CarView(name, x, y, heading, score, trails.of(race, steps, index)))
    following = (block["next_x"][lane], block["next_y"][lane])
    return Scene(
        cars,
        (block["waypoint_x"][lane], block["waypoint_y"][lane]),
        following if batch.game.next_waypoint_visible else None,
        steps,
        step_limit,
    )
