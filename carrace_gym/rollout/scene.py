"""One moment of a race as plain data: all that a frame shows."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.circuits.circuit import Circuit

TRAIL_STEPS = 40
_LONGEST_NAME = 18


def short_name(name: str) -> str:
    """A long name's end, which is what tells two paths apart."""
    name = "".join(filter(str.isprintable, name))
    return name if len(name) <= _LONGEST_NAME else "…" + name[1 - _LONGEST_NAME :]


def distinct(names: Sequence[str]) -> list[str]:
    """Number those that are alike: follower 1, follower 2."""
    taken, numbered = set(names), []
    for name in names:
        free = (own for count in itertools.count(1) if (own := f"{name} {count}") not in taken)
        numbered.append(next(free) if names.count(name) > 1 else name)
        taken.add(numbered[-1])
    return numbered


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
    distance: float = 0.0  # pixels from the start line, over all laps: the order on the road
    penalties: float = 0.0  # what the score is short of the progress
    wall_contacts: int = 0


@dataclass(frozen=True)
class Scene:
    cars: list[CarView]  # the learner's first
    waypoint: tuple[float, float]
    next_waypoint: tuple[float, float] | None
    steps: int
    step_limit: int | None
    circuit: Circuit | None = None
    laps: int | None = None  # of the whole race
    banner: str = ""  # large, over the dimmed field
    hints: tuple[str, ...] = ()  # lines under it
