"""Casting rays at the walls, and keeping cars between them."""

from typing import TypeAlias

import numpy as np

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.maths import at_most, cos_sin, length
from carrace_gym.sim.car.collision import HALF_DIAGONAL, HALF_LENGTH, HALF_WIDTH
from carrace_gym.sim.circuits.gates import Gate, Gates, Line
from carrace_gym.sim.state.blocks import Car

Ray: TypeAlias = tuple[float, ...]  # the x and y of its start, of its direction and of its end

BOUNCE = 0.2  # the share of its speed into a wall that a car gets back
SCRAPE = 0.7  # the share of its speed along the wall that it keeps
FRICTION = 1.5  # and it loses this much more of that, for each unit of speed into the wall
_SKIN = 0.01  # pixels left between a car and a wall
_MOST_PUSHES = 12
_NEARBY_GATES = 4  # each way
_CORNERS = ((1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0))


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
def _distance_to(wall: Line, x: float, y: float, dx: float, dy: float, limit: float) -> float:
    closing = -(wall.x * dx + wall.y * dy)
    distance = height(wall, x, y) / closing
    return float(distance if (closing > 0) & (distance < limit) else limit)


@inline
def _last_cell(gates: Gates, cell: int, ray: Ray) -> int:
    """Where a ray from within `cell` ends, or meets a wall."""
    start = cell
    x, y, dx, dy, end_x, end_y = ray
    while True:
        ahead = cell + gate_of(gates, cell).to_next
        gate = gate_of(gates, ahead)
        if not (_passes(gate, x, y, dx, dy) & (height(gate.line, end_x, end_y) > 0)):
            break
        cell = ahead
    if cell == start:
        gate = gate_of(gates, cell)
        while _passes(gate, x, y, -dx, -dy) & (height(gate.line, end_x, end_y) < 0):
            cell += gate.to_previous
            gate = gate_of(gates, cell)
    return cell


@inline
def cast(
    gates: Gates, cell: int, x: float, y: float, dx: float, dy: float, limit: float
) -> tuple[float, int]:
    """From a point in `cell`, along a unit vector: how far to a wall or `limit`, and which cell."""
    cell = _last_cell(gates, cell, (x, y, dx, dy, x + limit * dx, y + limit * dy))
    distance = _distance_to(gate_of(gates, cell).left_wall, x, y, dx, dy, limit)
    distance = _distance_to(gate_of(gates, cell).right_wall, x, y, dx, dy, distance)
    return (distance if distance > 0 else 0.0), cell


@inline
def _room(gate: Gate, x: float, y: float) -> tuple[float, float]:
    """No left wall, and no right wall, is nearer to a point of the cell; up to `HALF_DIAGONAL`."""
    left, right = height(gate.left_wall, x, y), height(gate.right_wall, x, y)
    return left - gate.left_margin, right - gate.right_margin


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
    left_is_nearer = height(gate.left_wall, x, y) < height(gate.right_wall, x, y)
    return gate.left_wall if left_is_nearer else gate.right_wall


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
def _tilt(wall: Line, cos: float, sin: float) -> tuple[float, float]:
    """How much further from a wall's line than a car's centre are its nose, and its left side."""
    return HALF_LENGTH * (wall.x * cos + wall.y * sin), HALF_WIDTH * (wall.x * sin - wall.y * cos)


@inline
def _reach(wall: Line, cos: float, sin: float) -> float:
    nose, side = _tilt(wall, cos, sin)
    return abs(nose) + abs(side)


@routine
def _overlap(car: Car, lane: int, gates: Gates) -> tuple[float, float, float]:
    """How deep the car's body is in a wall, and the way out. The depth is negative if it is not."""
    x, y, cos, sin = car.x[lane], car.y[lane], car.cos[lane], car.sin[lane]
    cell = car.cell[lane]
    depth, out_x, out_y = -1.0, 0.0, 0.0
    gate = gate_of(gates, cell)
    left_room, right_room = _room(gate, x, y)
    left_nose, left_side = _tilt(gate.left_wall, cos, sin)
    right_nose, right_side = _tilt(gate.right_wall, cos, sin)
    for front, left in _CORNERS:
        clears_left = left_room > max(-front * left_nose - left * left_side, 0.0)
        clears_right = right_room > max(-front * right_nose - left * right_side, 0.0)
        if clears_left & clears_right:
            continue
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
    for _ in range(_NEARBY_GATES - 1):
        cell += gate_of(gates, cell).to_previous
    for _ in range(2 * _NEARBY_GATES):
        gate = gate_of(gates, cell)
        cell += gate.to_next
        if abs(height(gate.line, x, y)) > HALF_DIAGONAL + _SKIN:
            continue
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
def _is_clear(car: Car, lane: int, gates: Gates) -> bool:
    """A quick test. A car that fails it may still be clear of the walls."""
    gate = gate_of(gates, car.cell[lane])
    cos, sin = car.cos[lane], car.sin[lane]
    left, right = _room(gate, car.x[lane], car.y[lane])
    return (left > _reach(gate.left_wall, cos, sin)) & (right > _reach(gate.right_wall, cos, sin))


@routine
def push_clear(car: Car, lane: int, gates: Gates) -> bool:
    """Push the car's body out of the walls. Returns whether that worked."""
    for _ in range(_MOST_PUSHES):
        if _is_clear(car, lane, gates):
            return True
        depth, out_x, out_y = _overlap(car, lane, gates)
        if depth < 0:
            return True
        _rebound(car, lane, out_x, out_y)
        shift(car, lane, gates, (depth + _SKIN) * out_x, (depth + _SKIN) * out_y)
    return False


@inline
def keep_inside(car: Car, lane: int, gates: Gates) -> None:
    """Make again, with the walls in the way, the move that the car made as if there were none."""
    dx, dy = car.x[lane] - car.last_x[lane], car.y[lane] - car.last_y[lane]
    x, y = car.last_x[lane], car.last_y[lane]
    car.x[lane], car.y[lane] = x, y
    cell = car.cell[lane]
    left, right = _room(gate_of(gates, cell), x, y)
    room = at_most(at_most(left, right), HALF_DIAGONAL)
    if dx * dx + dy * dy < room * abs(room):  # no wall is in the way, as is usual
        car.x[lane], car.y[lane] = x + dx, y + dy
        car.cell[lane] = _last_cell(gates, cell, (x, y, dx, dy, x + dx, y + dy))
    else:
        shift(car, lane, gates, dx, dy)
    if not (_is_clear(car, lane, gates) or push_clear(car, lane, gates)):
        # It is wedged, and stops where it last fitted.
        car.x[lane], car.y[lane], car.cell[lane] = car.last_x[lane], car.last_y[lane], cell
        car.vx[lane] = car.vy[lane] = car.spin[lane] = 0
        car.heading[lane] = car.last_heading[lane]
        car.cos[lane], car.sin[lane] = cos_sin(car.heading[lane])
