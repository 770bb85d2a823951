"""Things that stand on the road. Each is a parked car that nothing moves, and that has no seat."""

import math
from typing import Any, TypeAlias

import numpy as np

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import trailing_zeros
from carrace_gym.jit.maths import length
from carrace_gym.jit.vectors import items_of, vector_of
from carrace_gym.sim.car.collision import (
    AT_AN_OBSTACLE,
    HALF_WIDTH,
    REACH,
    collide,
    distance_to,
    way_to,
)
from carrace_gym.sim.circuits.circuit import GRID_STAGGER, METRES_A_PIXEL, Circuit
from carrace_gym.sim.circuits.gates import LEFT, RIGHT, Gates, heights
from carrace_gym.sim.circuits.spots import Spot, across, further, start_line
from carrace_gym.sim.circuits.traffic import reaches
from carrace_gym.sim.circuits.walls import fit_body, move_centre, remember_pose, wall_heights
from carrace_gym.sim.engine.race import is_moving
from carrace_gym.sim.state.blocks import MOST_OBSTACLES, Block, Car
from carrace_gym.sim.state.streams import Topic, open_stream, uniform
from carrace_gym.validation.checks import finite_array, whole_number

Places: TypeAlias = tuple[tuple[float, ...], ...]
Obstacles: TypeAlias = int | tuple[int, int] | Places  # a count, a range of counts, or places

# In pixels.
_RUN_UP, _BEHIND_THE_GRID = 100.0, 40.0  # free road after the start line, and before the last seat
_SPACING = 70.0  # the least from one to the next: room to cross the road
_WAY_PAST = 24.0  # a car fits through at any angle
_FROM_THE_WALL = 1.0  # the least for a centre, on a road that is too narrow for more
_STRIDE = 4.0  # so short that no car gets through an obstacle between two tests


def checked_obstacles(given: Any) -> Obstacles:
    if not isinstance(given, list | tuple | np.ndarray):
        return whole_number("obstacles", given, 0, MOST_OBSTACLES)
    rows = finite_array("obstacles", given, 1e6)
    if rows.shape == (2,):
        what = "A pair is a range of counts, and a place is a row in a list. Each end of obstacles"
        ends = np.asarray(given).tolist()
        least, most = (whole_number(what, each, 0, MOST_OBSTACLES) for each in ends)
        if least > most:
            raise ValueError(
                f"A range for obstacles is (fewest, most), not ({least}, {most}). A place is a row "
                f"in a list: [({least}, {most})]."
            )
        return least if least == most else (least, most)
    if not rows.size:
        return 0
    if rows.ndim != 2 or rows.shape[1] not in (2, 3) or len(rows) > MOST_OBSTACLES:
        raise ValueError(
            f"obstacles must be a number, a pair of them, or up to {MOST_OBSTACLES} rows of (x, y) "
            f"or of (x, y, heading); not of shape {rows.shape}."
        )
    return tuple(map(tuple, rows.tolist()))


def places_of(obstacles: Obstacles) -> Places:
    """Those that are listed, if any are."""
    return obstacles if np.ndim(obstacles) == 2 else ()  # type: ignore[return-value]


def counts_of(obstacles: Obstacles) -> tuple[int, int]:
    """The fewest and the most that a race has."""
    counts = [len(places)] if (places := places_of(obstacles)) else obstacles
    return int(np.min(counts)), int(np.max(counts))


def free_length(lap: float, cars: int) -> float:
    """Of the road on which obstacles are drawn."""
    return lap - _RUN_UP - (2 * cars - 3) * GRID_STAGGER - _BEHIND_THE_GRID


_free_length = inline(free_length)


def check_room(circuit: Circuit, count: int, cars: int) -> None:
    room = max(int(free_length(circuit.length, cars) / _SPACING), 0)
    if count > room:
        raise ValueError(
            f"{circuit.name} has room for {room} obstacles beside {cars} seats, not for {count}: "
            f"each needs {_SPACING * METRES_A_PIXEL:g} m. Give it a scale, as in FILE:scale=2."
        )


def listed_obstacle(circuit: Circuit, place: tuple[float, ...], cars: int) -> dict[str, float]:
    """The fields of its record. With no heading, it lies along the road."""
    x, y, *heading = place
    cell = circuit.cell_of(x, y, heading[0] if heading else 0.0, what="An obstacle")
    if np.hypot(*(circuit.grid[:cars, :2] - [x, y]).T).min() <= REACH:
        raise ValueError(f"An obstacle at ({x:g}, {y:g}) is on the grid of {circuit.name}.")
    gate = circuit.gates[cell]
    far = circuit.gates[(cell + 1) % len(circuit.gates)]
    way_x, way_y = gate["left_step"] + gate["right_step"]
    angle = heading[0] if heading else round(math.atan2(way_y, way_x), 6)
    behind, beyond = (heights(each["line"], np.array([[x, y]]))[0] for each in (gate, far))
    return {
        "x": x,
        "y": y,
        # Rounded, since the last bit of a cosine differs from machine to machine.
        "cos": round(math.cos(angle), 12),
        "sin": round(math.sin(angle), 12),
        "cell": cell,
        "along": gate["along"] + gate["span"] * behind / (behind - beyond),
        "racing": 1,
    }


@routine
def _put_down(block: Block, obstacle: Car, lane: int, gates: Gates, spot: Spot) -> None:
    """It lies along the road. A coin picks the side on which it leaves a way past."""
    gate = gates[spot.cell]
    side = LEFT if uniform(block.start_stream, lane) < 0.5 else RIGHT
    far_x, far_y = across(gates, spot, 1.0 if side == LEFT else 0.0)
    width = items_of(wall_heights(gate, far_x, far_y))[side]
    least = min(_WAY_PAST + HALF_WIDTH, width - _FROM_THE_WALL)
    most = max(width - HALF_WIDTH, least)
    share = (least + (most - least) * uniform(block.start_stream, lane)) / width
    obstacle.x[lane], obstacle.y[lane] = across(gates, spot, share if side == LEFT else 1 - share)
    way_x, way_y = items_of(vector_of(gate.left_step) + vector_of(gate.right_step))
    obstacle.cos[lane] = way_x / length(way_x, way_y)
    obstacle.sin[lane] = way_y / length(way_x, way_y)
    obstacle.cell[lane], obstacle.along[lane] = spot.cell, gate.along + spot.beyond


def draw_obstacles(block: Block, gates: Gates, lane: int) -> None:
    """The lap is cut into equal stretches, and each has one obstacle somewhere in it."""
    block.start_stream[lane] = open_stream(block.seed[lane], Topic.OBSTACLES.value)
    fewest, most = block.setup.fewest_obstacles, block.setup.obstacles
    free = _free_length(block.lap[lane], len(block.cars))
    count = fewest + int((most + 1 - fewest) * uniform(block.start_stream, lane))
    count = min(count, int(free / _SPACING))
    stretch = free / max(count, 1)
    start = further(gates, start_line(gates, block.cars[0].cell[lane], block.lap[lane]), _RUN_UP)
    for index in range(most):
        obstacle = block.obstacles[index]
        obstacle.racing[lane] = index < count
        if index < count:
            within = (stretch - _SPACING) * uniform(block.start_stream, lane)
            _put_down(block, obstacle, lane, gates, further(gates, start, within))
            start = further(gates, start, stretch)


@routine
def _hits(car: Car, obstacle: Car, lane: int, first_touch: bool, gates: Gates) -> bool:
    """The cars' collision where the car is now, after which the obstacle is as it was."""
    if not reaches(gates, car.cell[lane], car.x[lane], car.y[lane], obstacle, lane):
        return False
    x, y = obstacle.x[lane], obstacle.y[lane]
    has_hit = collide(car, obstacle, lane, first_touch)
    obstacle.x[lane], obstacle.y[lane] = x, y
    obstacle.vx[lane] = obstacle.vy[lane] = obstacle.spin[lane] = 0
    return has_hit


@routine
def _drive_up_to_any(block: Block, car: Car, lane: int, first_touch: bool, gates: Gates) -> bool:
    """Make the car's last move again in short strides, as far as the first obstacle in its way."""
    end_x, end_y, end_cell = car.x[lane], car.y[lane], car.cell[lane]
    dx, dy = end_x - car.last_x[lane], end_y - car.last_y[lane]
    strides = 1 + int(length(dx, dy) / _STRIDE)
    for stride in range(1, strides + 1):
        if stride < strides:
            car.x[lane] = car.last_x[lane] + dx * stride / strides
            car.y[lane] = car.last_y[lane] + dy * stride / strides
            car.cell[lane] = car.last_cell[lane]
            move_centre(car, lane, gates)
        else:
            car.x[lane], car.y[lane], car.cell[lane] = end_x, end_y, end_cell
        x, y = car.x[lane], car.y[lane]
        for index in range(block.setup.obstacles):
            obstacle = block.obstacles[index]
            is_near = distance_to(car, obstacle, lane) <= REACH
            if is_near and obstacle.racing[lane] and _hits(car, obstacle, lane, first_touch, gates):
                remember_pose(car, lane)
                car.last_x[lane], car.last_y[lane] = x, y  # the shove must mind the walls too
                move_centre(car, lane, gates)
                fit_body(car, lane, gates)
                return True
    return False


def hit_obstacles(block: Block, gates: Gates, index: int) -> None:
    """Follows a car's move. Near misses are marked as bits in vector loops, and then visited."""
    car = block.cars[index]
    near = 0
    touched = 0
    for lane in range(block.lanes):
        touched |= int(car.touching[lane] & AT_AN_OBSTACLE > 0) << lane
        car.touching[lane] &= ~AT_AN_OBSTACLE
    for other in range(block.setup.obstacles):
        obstacle = block.obstacles[other]
        for lane in range(block.lanes):
            moved = abs(car.x[lane] - car.last_x[lane]) + abs(car.y[lane] - car.last_y[lane])
            x, y = way_to(car, obstacle, lane)
            near |= (int(x * x + y * y <= (REACH + moved) ** 2) & obstacle.racing[lane]) << lane
    while near:
        lane = trailing_zeros(near)
        is_first = not touched >> lane & 1
        if is_moving(block, car, lane) and _drive_up_to_any(block, car, lane, is_first, gates):
            car.touching[lane] |= AT_AN_OBSTACLE
        near &= near - 1
