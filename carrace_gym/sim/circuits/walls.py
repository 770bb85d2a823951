"""Casting rays at the walls, and keeping cars between them."""

from typing import Any

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.maths import cos_sin, length
from carrace_gym.sim.car.collision import HALF_DIAGONAL, HALF_LENGTH, HALF_WIDTH
from carrace_gym.sim.circuits.gates import Gates
from carrace_gym.sim.state.blocks import Car

BOUNCE = 0.2  # the share of its speed into a wall that a car gets back
SCRAPE = 0.7  # the share of its speed along the wall that it keeps
FRICTION = 1.5  # and it loses this much more of that, for each unit of speed into the wall
_SKIN = 0.01  # pixels left between a car and a wall
_MOST_PUSHES = 12
_NEARBY_GATES = 4  # each way
_CORNERS = ((1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0))


@inline
def height(line: Any, x: float, y: float) -> float:
    """A point's signed distance from a `gates.LINE`."""
    return float(line.x * x + line.y * y - line.offset)


@inline
def _passes(gate: Any, x: float, y: float, dx: float, dy: float) -> bool:
    """Whether a line through the point goes forward between the gate's two ends."""
    left = (gate.left_x - x) * dy - (gate.left_y - y) * dx
    right = (gate.right_x - x) * dy - (gate.right_y - y) * dx
    return bool((left > 0) & (right <= 0))


@inline
def _distance_to(wall: Any, x: float, y: float, dx: float, dy: float, limit: float) -> float:
    closing = -(wall.x * dx + wall.y * dy)
    distance = height(wall, x, y) / closing
    return float(distance if (closing > 0) & (distance < limit) else limit)


@inline
def cast(
    gates: Gates, cell: Any, x: float, y: float, dx: float, dy: float, limit: float
) -> tuple[float, Any]:
    """From a point in `cell`, along a unit vector: how far to a wall or `limit`, and which cell."""
    end_x, end_y, start = x + limit * dx, y + limit * dy, cell
    while True:
        ahead = cell + gates[cell].to_next
        gate = gates[ahead]
        if not (_passes(gate, x, y, dx, dy) & (height(gate.line, end_x, end_y) > 0)):
            break
        cell = ahead
    if cell == start:
        while _passes(gates[cell], x, y, -dx, -dy) & (height(gates[cell].line, end_x, end_y) < 0):
            cell += gates[cell].to_previous
    distance = _distance_to(gates[cell].left_wall, x, y, dx, dy, limit)
    distance = _distance_to(gates[cell].right_wall, x, y, dx, dy, distance)
    return (distance if distance > 0 else 0.0), cell


@routine
def walk(gates: Gates, cell: Any, x: float, y: float, dx: float, dy: float) -> tuple[float, Any]:
    """The share of the step (dx, dy) that is free of walls, and the cell where that ends."""
    size = length(dx, dy)
    if size == 0:
        return 1.0, cell
    distance, cell = cast(gates, cell, x, y, dx / size, dy / size, size)
    return distance / size, cell


@inline
def _nearer_wall(gate: Any, x: float, y: float) -> Any:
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


@routine
def _overlap(car: Car, lane: int, gates: Gates) -> tuple[float, float, float]:
    """How deep the car's body is in a wall, and the way out. The depth is negative if it is not."""
    x, y, cos, sin, cell = car.x[lane], car.y[lane], car.cos[lane], car.sin[lane], car.cell[lane]
    depth, out_x, out_y = -1.0, 0.0, 0.0
    for front, left in _CORNERS:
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
        cell += gates[cell].to_previous
    for _ in range(2 * _NEARBY_GATES):
        gate = gates[cell]
        for end_x, end_y in ((gate.left_x, gate.left_y), (gate.right_x, gate.right_y)):
            ahead = (end_x - x) * cos + (end_y - y) * sin
            left = (end_x - x) * sin - (end_y - y) * cos
            lengthwise, sideways = HALF_LENGTH - abs(ahead), HALF_WIDTH - abs(left)
            if (lengthwise > 0) & (sideways > 0):
                if lengthwise < sideways:
                    return (lengthwise, -cos, -sin) if ahead > 0 else (lengthwise, cos, sin)
                return (sideways, -sin, cos) if left > 0 else (sideways, sin, -cos)
        cell += gate.to_next
    return depth, out_x, out_y


@routine
def push_clear(car: Car, lane: int, gates: Gates) -> bool:
    """Push the car's body out of the walls. Returns whether that worked."""
    for _ in range(_MOST_PUSHES):
        gate, x, y = gates[car.cell[lane]], car.x[lane], car.y[lane]
        if min(height(gate.left_wall, x, y), height(gate.right_wall, x, y)) > gate.margin:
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
    car.x[lane], car.y[lane], cell = car.last_x[lane], car.last_y[lane], car.cell[lane]
    shift(car, lane, gates, dx, dy)
    if not push_clear(car, lane, gates):  # it is wedged, and stops where it last fitted
        car.x[lane], car.y[lane], car.cell[lane] = car.last_x[lane], car.last_y[lane], cell
        car.vx[lane] = car.vy[lane] = car.spin[lane] = 0
        car.heading[lane] = car.last_heading[lane]
        car.cos[lane], car.sin[lane] = cos_sin(car.heading[lane])
