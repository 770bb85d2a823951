"""Moving a car by one step. Lengths are pixels, time is steps, angles are radians."""

import math

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import fma
from carrace_gym.jit.maths import at_most, clamp, cos_sin, single, wrap
from carrace_gym.sim.actions import BACKWARD, COAST, FORWARD, LEFT, STRAIGHT, action_of
from carrace_gym.sim.state import Buffers, Car

MASS = 10.0
DRAG = 0.2
FORWARD_FORCE = 4.0
BACKWARD_FORCE = -2.0
TURNING_RADIUS = 25.0
SPIN_TRACTION = 0.2  # the largest spin error that the tyres act on
SPIN_RESPONSE = 0.5
GRIP = 2.0
SLIP_TANGENT = 0.198912367379658  # tan(pi / 16): the car skids beyond that angle


@inline
def _controls(action: int) -> tuple[float, float]:
    """The engine's force, and the steering as -1, 0 or 1."""
    code = single(action)
    forward, coasting = code >= action_of(FORWARD, LEFT), code >= action_of(COAST, LEFT)
    engine = single(FORWARD_FORCE) if forward else single(0) if coasting else single(BACKWARD_FORCE)
    drive = single(FORWARD) if forward else single(COAST) if coasting else single(BACKWARD)
    return engine, code - fma(single(3), drive, STRAIGHT)


@routine
def move(car: Car, buffers: Buffers, lanes: int) -> None:
    """Three short loops run faster than one long one, whose steps wait on each other."""
    for lane in range(lanes):
        engine, steering = _controls(buffers.action[lane])
        vx, vy, cos, sin = car.vx[lane], car.vy[lane], car.cos[lane], car.sin[lane]
        speed = car.entry_speed[lane] = fma(vx, cos, vy * sin)
        car.force_x[lane] = fma(cos, engine, -DRAG * vx)
        car.force_y[lane] = fma(sin, engine, -DRAG * vy)
        error = fma(speed, steering * (1 / TURNING_RADIUS), -car.spin[lane])
        car.spin[lane] = fma(SPIN_RESPONSE, clamp(error, SPIN_TRACTION), car.spin[lane])
        car.heading[lane] = wrap(car.heading[lane]) + car.spin[lane]
        car.scored[lane] = 0

    for lane in range(lanes):
        car.cos[lane], car.sin[lane] = cos_sin(car.heading[lane])

    for lane in range(lanes):
        vx, vy, cos, sin = car.vx[lane], car.vy[lane], car.cos[lane], car.sin[lane]
        speed = car.entry_speed[lane]
        # The old velocity, seen from the nose at the new heading, or from the tail in reverse.
        facing = math.copysign(1.0, speed)
        along, across = facing * fma(vx, cos, vy * sin), facing * fma(vy, cos, -vx * sin)
        # The cap is on the signed speed, as in the original: grip is unlimited in reverse.
        grip = math.copysign(1.0, across) * at_most(speed, GRIP)
        grip = grip if abs(across) > SLIP_TANGENT * along else 0.0
        car.vx[lane] = fma(fma(grip, sin, car.force_x[lane]), 1 / MASS, vx)
        car.vy[lane] = fma(fma(-grip, cos, car.force_y[lane]), 1 / MASS, vy)
        car.x[lane] += car.vx[lane]
        car.y[lane] += car.vy[lane]
