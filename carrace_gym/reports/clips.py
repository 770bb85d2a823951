"""A race's positions as plain data, and what a page needs in order to play them."""

import itertools
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from carrace_gym.rollout.scene import CarView, Scene
from carrace_gym.sim.car.collision import HALF_LENGTH, HALF_WIDTH
from carrace_gym.sim.circuits.circuit import METRES_A_PIXEL
from carrace_gym.sim.field.waypoints import WAYPOINT_RADIUS
from carrace_gym.sim.rules import FIELD_SIZE, STEPS_PER_SECOND

Clip: TypeAlias = dict[str, Any]  # what player.js takes
# What it has of each car at each step, and in how many parts of a unit.
_PARTS = {"x": 10, "y": 10, "heading": 100, "score": 10}
_PARTS_ON_A_CIRCUIT = {"distance": 100, "penalties": 10, "wall_contacts": 1}


def _changes(values: ArrayLike, parts: int) -> list[int]:
    """From step to step, in so many parts of a unit. They take far fewer digits than the values."""
    return list(np.diff(np.rint(np.multiply(values, parts)).astype(int), prepend=0).tolist())


def _rounded(points: ArrayLike | None) -> object:
    return None if points is None else np.round(np.asarray(points, np.float64), 1).tolist()


def clip_of(scenes: Iterable[Scene]) -> Clip:
    """From a scene before the first step of a race, and one after each."""
    views, goals = [], []
    for scene in scenes:
        views.append(scene.cars)
        goals.append((scene.waypoint, scene.next_waypoint))
    parts = _PARTS | (_PARTS_ON_A_CIRCUIT if scene.circuit else {})

    def series(steps: Sequence[CarView], name: str) -> list[int]:
        values = [getattr(each, name) for each in steps]
        return _changes(np.unwrap(values) if name == "heading" else values, parts[name])

    cars = [
        {"name": steps[0].name, **{name: series(steps, name) for name in parts}}
        for steps in zip(*views, strict=True)
    ]
    clip = {
        "steps_a_second": STEPS_PER_SECOND,
        "car": [2 * HALF_LENGTH, 2 * HALF_WIDTH],
        "parts": parts,
        "cars": cars,
    }
    if scene.circuit is not None:
        walls = [_rounded(scene.circuit.left), _rounded(scene.circuit.right)]
        lap = {"lap": scene.circuit.length, "laps": scene.laps, "metres_a_pixel": METRES_A_PIXEL}
        return clip | {"walls": walls, "obstacles": np.round(scene.obstacles, 2).tolist(), **lap}
    waypoints = [
        [next(steps), *map(_rounded, pair)]
        for pair, steps in itertools.groupby(range(len(goals)), goals.__getitem__)
    ]
    return clip | {"field": FIELD_SIZE, "waypoint_radius": WAYPOINT_RADIUS, "waypoints": waypoints}


def excerpt(clip: Clip) -> Clip:
    """The start of a race, of which the player names no winner.

    Stored benchmark runs keep their clips as they were made, and the oldest do not say which
    `parts` they have.
    """
    return {"parts": _PARTS, **clip, "is_whole": False}


def script_data(value: object) -> str:
    """JSON for a script element, which no name within it can close."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def player_code() -> str:
    """The elements that define `Player`."""
    style, *scripts = (
        Path(__file__).with_name(name).read_text(encoding="utf-8")
        for name in ("player.css", "standings.js", "picture.js", "player.js")
    )
    return f"<style>{style}</style><script>{''.join(scripts)}</script>"
