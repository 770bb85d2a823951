"""What a frame shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.state import LANES, OPPONENT, OWN
from carrace_gym.sim.trails import Trails

_LONGEST_NAME = 18


def short_name(name: str) -> str:
    """Its end, which is what tells two paths apart."""
    name = "".join(filter(str.isprintable, name))
    return name if len(name) <= _LONGEST_NAME else "…" + name[1 - _LONGEST_NAME :]


def shown_score(score: float) -> str:
    """Points as they are, and progress to a tenth."""
    return str(score) if isinstance(score, int) else f"{score:z.1f}"


@dataclass(frozen=True)
class CarView:
    name: str
    x: float
    y: float
    heading: float
    score: float
    trail: NDArray[np.float32]  # rows of (x, y), oldest first
    laps: int = 0
    along: float = 0.0  # pixels round a circuit


@dataclass(frozen=True)
class Scene:
    cars: list[CarView]  # the learner's first
    waypoint: tuple[float, float]
    next_waypoint: tuple[float, float] | None
    steps: int
    step_limit: int | None
    circuit: Circuit | None = None
    banner: str = ""  # large, over the dimmed field
    hints: tuple[str, ...] = ()  # lines under it


def scene_of(trails: Trails, race: int, step_limit: int | None, names: Sequence[str] = ()) -> Scene:
    batch = trails.batch
    block, lane = batch.blocks[race // LANES], race % LANES
    steps, seat = int(block["steps"][lane]), int(block["seat"][lane])
    cars, circuit = [], batch.circuit(race)
    for index in (OWN, OPPONENT) if block["duel"][lane] else (OWN,):
        name = names[index] if names else f"car {index ^ seat}"
        car = block["cars"][index]
        x, y, heading, score = (car[field][lane].item() for field in ("x", "y", "heading", "score"))
        along = 0.0 if circuit is None else float(car["along"][lane])
        trail, laps = trails.of(race, steps, index), batch.laps(race, score)
        cars.append(CarView(name, x, y, heading, score, trail, laps, along))
    goals = block if circuit is None else block["cars"][OWN]
    following = (goals["next_x"][lane], goals["next_y"][lane])
    return Scene(
        cars,
        (goals["waypoint_x"][lane], goals["waypoint_y"][lane]),
        following if batch.game.next_waypoint_visible else None,
        steps,
        step_limit,
        circuit,
    )
