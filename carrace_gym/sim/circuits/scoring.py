"""A car's score on a circuit, its contacts with the walls and its lap times."""

from typing import Any

import numpy as np

from carrace_gym.jit.compile import inline, kernel, routine
from carrace_gym.sim.circuits.gates import WAYPOINT_SPACING
from carrace_gym.sim.state import LANES, Block, Blocks, Car, Extras, Records, lane_fields

SHAPING_COST = 20.0  # pixels of `shaping` for a step against a wall
TIME_COST = 0.01  # points a step in a race of laps, so that the faster of two finishers scores more
_STEP_SHARE = 0.2  # of a contact's penalty, for each step of it

SCORING_FIELDS = (
    *lane_fields(np.float64, "score", "progress", "penalties"),
    *lane_fields(np.float64, "head_start"),  # how far beyond the start line it began, as progress
    *lane_fields(np.int64, "touched_before", "wall_contacts"),
    *lane_fields(np.int64, "timed_laps", "lap_began", "last_lap_steps", "best_lap_steps"),
)
# What an env's info has on a circuit, beside the scores.
STANDING = np.dtype(
    [
        ("progress", np.float64),
        *((name, np.int64) for name in ("laps", "place", "last_lap_steps", "best_lap_steps")),
        ("wall_contacts", np.int64),
        *((name, np.bool_) for name in ("wall_contact", "car_contact")),
    ],
    align=True,
)


@inline
def start_scoring(block: Block, car: Car, lane: int) -> None:
    along, lap = car.along[lane], block.lap[lane]
    car.head_start[lane] = (along if along < lap / 2 else along - lap) / WAYPOINT_SPACING
    car.progress[lane] = car.penalties[lane] = 0
    car.touched_before[lane] = car.wall_contacts[lane] = car.timed_laps[lane] = 0
    car.lap_began[lane] = car.last_lap_steps[lane] = car.best_lap_steps[lane] = 0


@inline
def _laps(block: Block, car: Car, lane: int) -> Any:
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
    car.touched_before[lane], car.shaping[lane] = touches, -SHAPING_COST * touches
    car.progress[lane] = (car.along[lane] - car.origin[lane]) * (1 / WAYPOINT_SPACING)
    score = car.progress[lane] - car.penalties[lane]
    car.scored[lane], car.score[lane] = score - car.score[lane], score
    if _laps(block, car, lane) > car.timed_laps[lane]:
        steps, best = block.steps[lane] + 1 - car.lap_began[lane], car.best_lap_steps[lane]
        car.last_lap_steps[lane] = steps
        car.best_lap_steps[lane] = best if 0 < best < steps else steps
        car.lap_began[lane] += steps
        car.timed_laps[lane] += 1


@routine
def judge_race(block: Block, lane: int) -> None:
    """Follows a step's scoring. The race ends at the flag, or once those who can crash out have."""
    setup, is_won, survivors = block.setup, False, 0
    distance = setup.laps * (block.lap[lane] / WAYPOINT_SPACING)
    for index in range(len(block.cars)):
        car = block.cars[index]
        if index < setup.fragile_cars and car.hit_wall[lane]:
            car.racing[lane] = 0
        # A car from behind the line must also reach it.
        is_through = _laps(block, car, lane) >= setup.laps > 0
        is_through &= car.progress[lane] + car.head_start[lane] >= distance
        is_won |= is_through and car.racing[lane] > 0
        survivors += car.racing[lane] if index < setup.fragile_cars else 0
    if is_won or (setup.fragile_cars and not survivors):
        block.over[lane] = 1
        block.lanes_over += 1


@inline
def standing(block: Block, index: int, lane: int, extras: Extras) -> tuple[Any, ...]:
    """The fields of `STANDING`, for one car."""
    car, place = block.cars[index], 1
    reached = car.progress[lane] + car.head_start[lane]
    for other in range(len(block.cars)):
        rival = block.cars[other]
        place += rival.entered[lane] and rival.progress[lane] + rival.head_start[lane] > reached
    return (
        car.progress[lane],
        _laps(block, car, lane),
        place,
        car.last_lap_steps[lane],
        car.best_lap_steps[lane],
        car.wall_contacts[lane],
        car.hit_wall[lane] > 0,
        car.touching[lane] > 0,
    )


def step_info(score: float, other: float, standing: tuple[Any, ...]) -> dict[str, Any]:
    """Written out, since zipping the names would add a tenth to a single env's step."""
    progress, laps, place, last_lap, best_lap, contacts, at_wall, at_car = standing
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


@kernel
def fill_standings(blocks: Blocks, index: int, standings: Records) -> None:
    for race in range(len(standings)):
        own, values = standings[race], standing(blocks[race // LANES], index, race % LANES, None)
        own.progress, own.laps, own.place, own.last_lap_steps = values[:4]
        own.best_lap_steps, own.wall_contacts, own.wall_contact, own.car_contact = values[4:]
