"""Casting rays at the walls, and keeping cars between them."""

from typing import NamedTuple

import numpy as np

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import trailing_zeros
from carrace_gym.jit.maths import at_most, length
from carrace_gym.jit.vectors import Vector, items_of, vector_of, where_positive
from carrace_gym.sim.car.collision import HALF_DIAGONAL, HALF_LENGTH, HALF_WIDTH
from carrace_gym.sim.car.motion import face_heading
from carrace_gym.sim.circuits.gates import LEFT, RIGHT, Gate, Gates, Line
from carrace_gym.sim.state.blocks import Car

BOUNCE = 0.2  # the share of its speed into a wall that a car gets back
SCRAPE = 0.7  # the share of its speed along the wall that it keeps
FRICTION = 1.5  # and it loses this much more of that, for each unit of speed into the wall
_SKIN = 0.01  # pixels left between a car and a wall
_MOST_PUSHES = 12
_CORNERS = ((1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0))


class _Wall(NamedTuple):
    x: float
    y: float
    offset: float


@inline
def gate_of(gates: Gates, cell: int) -> Gate:
    return gates[np.uintp(cell)]  # an unsigned index needs no test for being negative


@inline
def height(line: Line, x: float, y: float) -> float:
    """A point's signed distance from the line."""
    return float(line.x * x + line.y * y - line.offset)


@inline
def _passes(gate: Gate, x: float, y: float, dx: float, dy: float) -> bool:
    """Whether a line through the point goes forward between the gate's two ends."""
    is_past_left = (gate.left_x - x) * dy > (gate.left_y - y) * dx
    return bool(is_past_left & ((gate.right_x - x) * dy <= (gate.right_y - y) * dx))


@inline
def wall_heights(gate: Gate, x: float, y: float) -> Vector:
    """A point's signed distances from the lines of the cell's left and right walls."""
    walls = gate.walls
    return vector_of(walls.x) * x + vector_of(walls.y) * y - vector_of(walls.offset)


@inline
def distances_in(gate: Gate, x: float, y: float, dx: float, dy: float, limit: float) -> Vector:
    """How far a ray goes to each wall's line, or `limit` if it does not go toward it."""
    closing = vector_of(gate.walls.x) * -dx - vector_of(gate.walls.y) * dy
    return where_positive(closing, wall_heights(gate, x, y) / closing, limit)


@inline
def nearer(left: float, right: float, limit: float) -> float:
    """The lesser of those distances, from 0 to `limit`."""
    distance = at_most(right, at_most(left, limit))
    return distance if distance > 0 else 0.0


@inline
def last_cell(
    gates: Gates, cell: int, x: float, y: float, dx: float, dy: float, limit: float
) -> int:
    """Where a ray from within `cell` meets a wall, or ends after `limit` times (dx, dy)."""
    start = cell
    end_x, end_y = x + limit * dx, y + limit * dy
    while True:
        ahead = cell + gate_of(gates, cell).to_next
        gate = gate_of(gates, ahead)
        if not (height(gate.line, end_x, end_y) > 0 and _passes(gate, x, y, dx, dy)):
            break
        cell = ahead
    if cell == start:
        gate = gate_of(gates, cell)
        while height(gate.line, end_x, end_y) < 0 and _passes(gate, x, y, -dx, -dy):
            cell += gate.to_previous
            gate = gate_of(gates, cell)
    return cell


@inline
def cast(
    gates: Gates, cell: int, x: float, y: float, dx: float, dy: float, limit: float
) -> tuple[float, int]:
    """From a point in `cell`, along a unit vector: how far to a wall or `limit`, and which cell."""
    cell = last_cell(gates, cell, x, y, dx, dy, limit)
    left, right = items_of(distances_in(gate_of(gates, cell), x, y, dx, dy, limit))
    return nearer(left, right, limit), cell


@inline
def _room(gate: Gate, x: float, y: float) -> Vector:
    """No left wall, and no right wall, is nearer to a point of the cell; up to `HALF_DIAGONAL`."""
    return wall_heights(gate, x, y) - vector_of(gate.walls.margin)


@routine
def walk(gates: Gates, cell: int, x: float, y: float, dx: float, dy: float) -> tuple[float, int]:
    """The share of the step (dx, dy) that is free of walls, and the cell where that ends."""
    size = length(dx, dy)
    if size == 0:
        return 1.0, cell
    distance, cell = cast(gates, cell, x, y, dx / size, dy / size, size)
    return distance / size, cell


@inline
def _nearer_wall(gate: Gate, x: float, y: float) -> Line:
    left, right = items_of(wall_heights(gate, x, y))
    walls = gate.walls
    side = LEFT if left < right else RIGHT
    return _Wall(walls.x[side], walls.y[side], walls.offset[side])


@routine
def _rebound(car: Car, lane: int, normal_x: float, normal_y: float) -> None:
    into = car.vx[lane] * normal_x + car.vy[lane] * normal_y
    if into < 0:
        along_x, along_y = car.vx[lane] - into * normal_x, car.vy[lane] - into * normal_y
        kept = 1.0 if car.hit_wall[lane] else SCRAPE  # once a step
        kept = max(kept + FRICTION * into / length(along_x, along_y), 0.0)
        car.vx[lane] = kept * along_x - BOUNCE * into * normal_x
        car.vy[lane] = kept * along_y - BOUNCE * into * normal_y
    car.hit_wall[lane] = 1


@routine
def shift(car: Car, lane: int, gates: Gates, dx: float, dy: float) -> None:
    """Move the car's centre by (dx, dy), or up to the first wall on the way."""
    x, y = car.x[lane], car.y[lane]
    share, cell = walk(gates, car.cell[lane], x, y, dx, dy)
    if share < 1:
        wall = _nearer_wall(gates[cell], x + share * dx, y + share * dy)
        _rebound(car, lane, wall.x, wall.y)
        share = max(0.0, share - _SKIN / length(dx, dy))
        _, cell = walk(gates, car.cell[lane], x, y, share * dx, share * dy)
    car.x[lane], car.y[lane], car.cell[lane] = x + share * dx, y + share * dy, cell


@inline
def _tilts(gate: Gate, cos: float, sin: float) -> tuple[Vector, Vector]:
    """How much further from each wall's line than a car's centre are its nose and its left side."""
    x, y = vector_of(gate.walls.x), vector_of(gate.walls.y)
    return (x * cos + y * sin) * HALF_LENGTH, (x * sin - y * cos) * HALF_WIDTH


@routine
def _overlap(car: Car, lane: int, gates: Gates) -> tuple[float, float, float]:
    """How deep the car's body is in a wall, and the way out. The depth is negative if it is not."""
    x, y, cos, sin = car.x[lane], car.y[lane], car.cos[lane], car.sin[lane]
    cell = car.cell[lane]
    depth, out_x, out_y = -1.0, 0.0, 0.0
    gate = gate_of(gates, cell)
    room = _room(gate, x, y)
    noses, sides = _tilts(gate, cos, sin)
    doubtful = 0  # a bit for each corner
    for corner in range(len(_CORNERS)):
        front, left = _CORNERS[corner]
        gaps = room - max(noses * -front - sides * left, 0.0)
        doubtful |= int(not _are_positive(gaps)) << corner
    while doubtful:
        front, left = _CORNERS[trailing_zeros(doubtful)]
        doubtful &= doubtful - 1
        dx = (front * HALF_LENGTH * cos + left * HALF_WIDTH * sin) * (1 / HALF_DIAGONAL)
        dy = (front * HALF_LENGTH * sin - left * HALF_WIDTH * cos) * (1 / HALF_DIAGONAL)
        distance, reached = cast(gates, cell, x, y, dx, dy, HALF_DIAGONAL)
        if distance < HALF_DIAGONAL:
            wall = _nearer_wall(gates[reached], x + distance * dx, y + distance * dy)
            beyond = -height(wall, x + HALF_DIAGONAL * dx, y + HALF_DIAGONAL * dy)
            if beyond > depth:
                depth, out_x, out_y = beyond, wall.x, wall.y
    if depth >= 0:
        return depth, out_x, out_y
    # On the inside of a bend, a corner of the wall can poke in between the car's corners.
    cell += gate.to_nearby
    for _ in range(gate.nearby):
        gate = gate_of(gates, cell)
        cell += gate.to_next
        for end_x, end_y in ((gate.left_x, gate.left_y), (gate.right_x, gate.right_y)):
            ahead = (end_x - x) * cos + (end_y - y) * sin
            left = (end_x - x) * sin - (end_y - y) * cos
            lengthwise, sideways = HALF_LENGTH - abs(ahead), HALF_WIDTH - abs(left)
            if (lengthwise > 0) & (sideways > 0):
                if lengthwise < sideways:
                    return (lengthwise, -cos, -sin) if ahead > 0 else (lengthwise, cos, sin)
                return (sideways, -sin, cos) if left > 0 else (sideways, sin, -cos)
    return depth, out_x, out_y


@inline
def _gaps(gate: Gate, car: Car, lane: int) -> Vector:
    """How far the car's body is inside each wall's line."""
    noses, sides = _tilts(gate, car.cos[lane], car.sin[lane])
    return wall_heights(gate, car.x[lane], car.y[lane]) - (abs(noses) + abs(sides))


@inline
def _are_positive(pair: Vector) -> bool:
    left, right = items_of(pair)
    return bool((left > 0) & (right > 0))


@inline
def is_well_clear(car: Car, lane: int, gates: Gates) -> bool:
    """A quick test. A car that fails it may still be clear of the walls."""
    gate = gate_of(gates, car.cell[lane])
    return _are_positive(_gaps(gate, car, lane) - vector_of(gate.walls.margin))


@inline
def is_clear(car: Car, lane: int, gates: Gates) -> bool:
    """A closer test, which a car on the outside of a bend passes until it touches the wall."""
    cell = car.cell[lane]
    gate = gate_of(gates, cell)
    gaps = _gaps(gate, car, lane)
    behind = _gaps(gate_of(gates, cell + gate.to_previous), car, lane)
    ahead = _gaps(gate_of(gates, cell + gate.to_next), car, lane)
    joint = min(gaps, min(behind, ahead)) - vector_of(gate.joint_margin)
    return _are_positive(max(gaps - vector_of(gate.walls.margin), joint))


@routine
def push_clear(car: Car, lane: int, gates: Gates) -> bool:
    """Push the car's body out of the walls. Returns whether that worked."""
    for _ in range(_MOST_PUSHES):
        if is_clear(car, lane, gates):
            return True
        depth, out_x, out_y = _overlap(car, lane, gates)
        if depth < 0:
            return True
        _rebound(car, lane, out_x, out_y)
        shift(car, lane, gates, (depth + _SKIN) * out_x, (depth + _SKIN) * out_y)
    return False


@inline
def remember_pose(car: Car, lane: int) -> None:
    car.last_x[lane], car.last_y[lane] = car.x[lane], car.y[lane]
    car.last_heading[lane], car.last_cell[lane] = car.heading[lane], car.cell[lane]


@inline
def move_centre(car: Car, lane: int, gates: Gates) -> None:
    """Make again, with the walls in the way, the move that the car made as if there were none."""
    dx, dy = car.x[lane] - car.last_x[lane], car.y[lane] - car.last_y[lane]
    x, y = car.last_x[lane], car.last_y[lane]
    cell = car.cell[lane]
    left, right = items_of(_room(gate_of(gates, cell), x, y))
    room = at_most(at_most(left, right), HALF_DIAGONAL)
    if dx * dx + dy * dy < room * abs(room):  # no wall is in the way, as is usual
        car.x[lane], car.y[lane] = x + dx, y + dy
        car.cell[lane] = last_cell(gates, cell, x, y, dx, dy, 1.0)
    else:
        car.x[lane], car.y[lane] = x, y
        shift(car, lane, gates, dx, dy)


@routine
def stand_still(car: Car, lane: int) -> None:
    """Undo the car's move, and stop it."""
    car.x[lane], car.y[lane] = car.last_x[lane], car.last_y[lane]
    car.cell[lane] = car.last_cell[lane]
    car.vx[lane] = car.vy[lane] = car.spin[lane] = 0
    car.heading[lane] = car.last_heading[lane]
    face_heading(car, lane)


@inline
def fit_body(car: Car, lane: int, gates: Gates) -> None:
    """Follows `move_centre`. A car that is wedged stops where it last fitted."""
    if not push_clear(car, lane, gates):
        stand_still(car, lane)
