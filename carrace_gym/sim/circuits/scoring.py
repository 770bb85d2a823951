"""A car's score on a circuit, its contacts with the walls and its lap times."""

from typing import Any

import numpy as np

from carrace_gym.jit.compile import inline
from carrace_gym.sim.circuits.gates import WAYPOINT_SPACING, Gates
from carrace_gym.sim.engine.race import best_other, end_car, end_race
from carrace_gym.sim.state.blocks import Block, Car, lane_fields

TIME_COST = 0.01  # points a step in a race of laps, so that the faster of two finishers scores more
_STEP_SHARE = 0.2  # of a contact's penalty, for each step of it

SCORING_FIELDS = (
    *lane_fields(np.float64, "score", "progress", "penalties"),
    *lane_fields(np.float64, "head_start"),  # how far beyond the start line it began, as progress
    *lane_fields(np.int64, "touched_before", "wall_contacts"),
    *lane_fields(np.int64, "timed_laps", "lap_began", "last_lap_steps", "best_lap_steps"),
)


@inline
def start_scoring(block: Block, car: Car, lane: int) -> None:
    along, lap = car.along[lane], block.lap[lane]
    car.head_start[lane] = (along if along < lap / 2 else along - lap) / WAYPOINT_SPACING
    car.progress[lane] = car.penalties[lane] = 0
    car.touched_before[lane] = car.wall_contacts[lane] = car.timed_laps[lane] = 0
    car.lap_began[lane] = car.last_lap_steps[lane] = car.best_lap_steps[lane] = 0


@inline
def _laps(block: Block, car: Car, lane: int) -> np.int64:
    laps = car.progress[lane] / (block.lap[lane] / WAYPOINT_SPACING)
    return np.int64(laps if laps > 0 else 0.0)


@inline
def score_step(block: Block, car: Car, lane: int) -> None:
    """Follows the step's moves, before the clock advances."""
    touches = car.hit_wall[lane]
    if touches:
        is_new = 1 - car.touched_before[lane]
        car.wall_contacts[lane] += is_new
        car.penalties[lane] += block.setup.wall_penalty * (is_new + _STEP_SHARE)
    if block.setup.laps:
        car.penalties[lane] += TIME_COST
    car.touched_before[lane] = touches
    car.progress[lane] = (car.along[lane] - car.origin[lane]) * (1 / WAYPOINT_SPACING)
    car.score[lane] = car.progress[lane] - car.penalties[lane]
    # The first test spares most steps two divisions.
    to_go = (car.timed_laps[lane] + 1) * block.lap[lane] - (car.along[lane] - car.origin[lane])
    if to_go < 1 and _laps(block, car, lane) > car.timed_laps[lane]:
        steps = block.steps[lane] + 1 - car.lap_began[lane]
        best = car.best_lap_steps[lane]
        car.last_lap_steps[lane] = steps
        car.best_lap_steps[lane] = best if 0 < best < steps else steps
        car.lap_began[lane] += steps
        car.timed_laps[lane] += 1


def judge_race(block: Block, gates: Gates, lane: int) -> None:
    """Follows a step's scoring. The race ends at the flag, or once those who can crash out have."""
    setup = block.setup
    distance = setup.laps * (block.lap[lane] / WAYPOINT_SPACING)
    for index in range(len(block.cars)):
        car = block.cars[index]
        if setup.end_on_crash and index < setup.learners and car.hit_wall[lane]:
            end_car(block, index, lane)
        # A car from behind the line must also reach it.
        is_through = _laps(block, car, lane) >= setup.laps > 0
        is_through &= car.progress[lane] + car.head_start[lane] >= distance
        if is_through and car.racing[lane]:
            end_race(block, lane)


@inline
def standing(block: Block, index: int, lane: int) -> tuple[Any, ...]:
    """The values of `readings.STANDING`, for one car."""
    car = block.cars[index]
    place = 1
    reached = car.progress[lane] + car.head_start[lane]
    for other in range(len(block.cars)):
        rival = block.cars[other]
        # With `and`, a reward that reads the place would not vectorise.
        place += rival.entered[lane] & (rival.progress[lane] + rival.head_start[lane] > reached)
    return (
        car.score[lane],
        best_other(block, index, lane),
        car.progress[lane],
        _laps(block, car, lane),
        place,
        car.last_lap_steps[lane],
        car.best_lap_steps[lane],
        car.wall_contacts[lane],
        car.hit_wall[lane] > 0,
        car.touching[lane] > 0,
    )


def step_info(standing: tuple[Any, ...]) -> dict[str, Any]:
    """Written out, since zipping the names would add a tenth to a single env's step."""
    score, other, progress, laps, place, last_lap, best_lap, contacts, at_wall, at_car = standing
    return {
        "score": score,
        "opponent_score": other,
        "progress": progress,
        "laps": laps,
        "place": place,
        "last_lap_steps": last_lap,
        "best_lap_steps": best_lap,
        "wall_contacts": contacts,
        "wall_contact": at_wall,
        "car_contact": at_car,
    }
