"""Places on the road by how far round the lap they are, and the reverse."""

from typing import NamedTuple

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.vectors import Vector, items_of, vector_of
from carrace_gym.sim.circuits.gates import Gate, Gates
from carrace_gym.sim.circuits.walls import gate_of, height
from carrace_gym.sim.state.blocks import Car


class Spot(NamedTuple):
    """A line across the road."""

    cell: int
    beyond: float  # pixels past the cell's gate, down the middle


@routine
def further(gates: Gates, spot: Spot, distance: float) -> Spot:
    cell = spot.cell
    beyond = spot.beyond + distance
    while beyond > gates[cell].span:
        beyond -= gates[cell].span
        cell += gates[cell].to_next
    return Spot(cell, beyond)


@inline
def start_line(gates: Gates, cell: int, lap: float) -> Spot:
    """That of the circuit which has this cell."""
    while gates[cell].along > 0:
        cell += gates[cell].to_next if gates[cell].along > lap / 2 else gates[cell].to_previous
    return Spot(cell, 0.0)


@inline
def wall_points(gate: Gate, beyond: float) -> tuple[Vector, Vector]:
    """The left end and the right of the line across a cell that is so far `beyond` its gate."""
    share = beyond / gate.span
    left = vector_of(gate.left) + vector_of(gate.left_step) * share
    return left, vector_of(gate.right) + vector_of(gate.right_step) * share


@inline
def across(gates: Gates, spot: Spot, share: float) -> tuple[float, float]:
    """The point that is this share of the way from the left wall to the right."""
    left, right = wall_points(gates[spot.cell], spot.beyond)
    x, y = items_of(left + (right - left) * share)
    return x, y


@inline
def find_place(car: Car, lane: int, gates: Gates) -> None:
    """How far round the lap the car is. Within a cell, that goes by its distance to each gate."""
    x, y, gate = car.x[lane], car.y[lane], gate_of(gates, car.cell[lane])
    far = gate_of(gates, car.cell[lane] + gate.to_next).line
    behind, ahead = height(gate.line, x, y), -height(far, x, y)
    share = behind / (behind + ahead)
    car.along[lane] = gate.along + share * gate.span
    car.ahead_x[lane] = x + gate.line.x + share * (far.x - gate.line.x)
    car.ahead_y[lane] = y + gate.line.y + share * (far.y - gate.line.y)
    car.waypoint_x[lane], car.waypoint_y[lane] = gate.waypoint_x, gate.waypoint_y
    car.next_x[lane], car.next_y[lane] = gate.next_x, gate.next_y
