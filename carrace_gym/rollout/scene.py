"""One moment of a race as plain data: all that a frame shows."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from carrace_gym.rollout.rollout import TRAIL_STEPS, Rollout
from carrace_gym.sim.batch import NEVER
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.circuits.gates import WAYPOINT_SPACING
from carrace_gym.sim.state.blocks import LANES, Car

_LONGEST_NAME = 18


def short_name(name: str) -> str:
    """A long name's end, which is what tells two paths apart."""
    name = "".join(filter(str.isprintable, name))
    return name if len(name) <= _LONGEST_NAME else "…" + name[1 - _LONGEST_NAME :]


def distinct(names: Sequence[str]) -> list[str]:
    """Number those that are alike: follower 1, follower 2."""
    taken = set(names)
    numbered = []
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
    obstacles: Sequence[Sequence[float]] = ()  # the x, y and heading of each
    banner: str = ""  # large, over the dimmed field
    hints: tuple[str, ...] = ()  # lines under it


def _on_the_road(car: Car, lane: int) -> dict[str, float]:
    """The fields of a `CarView` that only a circuit has."""
    reached = car["progress"].item(lane) + car["head_start"].item(lane)
    return {
        "laps": car["timed_laps"].item(lane),
        "distance": reached * WAYPOINT_SPACING,
        **{name: car[name].item(lane) for name in ("along", "penalties", "wall_contacts")},
    }


def scene_of(rollout: Rollout, race: int, names: Sequence[str] = ()) -> Scene:
    """One race as it stands. `names` are those of its drivers."""
    assert rollout.trails is not None  # `record_trails` has been called
    config = rollout.config
    circuit = rollout.circuit_of(race)
    block = rollout.block_of(race)
    lane = race % LANES
    steps, seat = int(block["steps"][lane]), int(block["seat"][lane])
    slots = np.arange(max(0, steps - TRAIL_STEPS + 1), steps + 1) % TRAIL_STEPS
    cars = []
    for index, car in enumerate(block["cars"]):
        if car["entered"][lane]:
            name = names[index] if names else f"car {(index + seat) % config.num_cars}"
            fields = {key: car[key].item(lane) for key in ("x", "y", "heading", "score")}
            fields |= _on_the_road(car, lane) if circuit else {}
            trail = rollout.trails[race, slots, index]
            cars.append(CarView(name, trail=trail[~np.isnan(trail[:, 0])], **fields))
    goals = rollout.ground.waypoint_records(block)
    goal = goals["waypoint_x"][lane], goals["waypoint_y"][lane]
    following = (goals["next_x"][lane], goals["next_y"][lane])
    visible = following if config.next_waypoint_visible else None
    # In a race of laps, the time taken is what counts.
    limit = None if config.laps or rollout.last_step == NEVER else rollout.last_step
    obstacles = rollout.obstacles_of(race).tolist() if config.obstacles else ()
    return Scene(cars, goal, visible, steps, limit, circuit, config.laps, obstacles)
