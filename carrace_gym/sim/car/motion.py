"""Moving a car by one step. Lengths are pixels, time is steps, angles are radians."""

import math
from typing import Any, TypeAlias

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.intrinsics import fma
from carrace_gym.jit.maths import at_most, clamp, cos_sin, single, wrap
from carrace_gym.sim.car.actions import (
    COAST,
    DRIVE,
    FORWARD,
    LEFT,
    STEER,
    STRAIGHT,
    action_of,
)
from carrace_gym.sim.car.physics import USUAL_PHYSICS
from carrace_gym.sim.state.blocks import Buffers, Car

MASS, DRAG, ENGINE, BRAKES, GRIP, TURNING_RADIUS = USUAL_PHYSICS.values()
SPIN_TRACTION = 0.2  # the largest spin error that the tyres act on
SPIN_RESPONSE = 0.5
SLIP_TANGENT = 0.198912367379658  # tan(pi / 16): the car skids beyond that angle

LanePhysics: TypeAlias = Any  # a record of `state.PHYSICS`, or None for the competition's car


@inline
def _controls(buffers: Buffers, lane: int, physics: LanePhysics) -> tuple[float, float, float]:
    """The engine's force; and the drive and the steering, each from -1 to 1."""
    if physics is not None:
        drive = buffers.controls[DRIVE, lane]
        forward, backward = physics.engine[lane], physics.brakes[lane]
        return drive * (forward if drive > 0 else backward), drive, buffers.controls[STEER, lane]
    code = single(buffers.action[lane])
    forward = code >= action_of(FORWARD, LEFT)
    coasting = code >= action_of(COAST, LEFT)
    engine = single(ENGINE) if forward else single(0) if coasting else single(-BRAKES)
    drive = single(1) if forward else single(0) if coasting else single(-1)
    return engine, drive, code - fma(single(3), drive, action_of(COAST, STRAIGHT))


@inline
def face_heading(car: Car, lane: int) -> None:
    """Follows each change of the heading."""
    car.cos[lane], car.sin[lane] = cos_sin(car.heading[lane])


@routine
def move(car: Car, buffers: Buffers, lanes: int, physics: LanePhysics) -> None:
    """By the `controls` and each lane's `physics`; or with None, the usual car by its keys.

    Three short loops run faster than one long one, whose steps wait on each other.
    """
    for lane in range(lanes):
        engine, drive, steering = _controls(buffers, lane, physics)
        buffers.controls[DRIVE, lane], buffers.controls[STEER, lane] = drive, steering
        drag = DRAG if physics is None else physics.drag[lane]
        radius = TURNING_RADIUS if physics is None else physics.turning_radius[lane]
        vx, vy, cos, sin = car.vx[lane], car.vy[lane], car.cos[lane], car.sin[lane]
        speed = car.entry_speed[lane] = fma(vx, cos, vy * sin)
        car.force_x[lane] = fma(cos, engine, -drag * vx)
        car.force_y[lane] = fma(sin, engine, -drag * vy)
        error = fma(speed, steering * (1 / radius), -car.spin[lane])
        car.spin[lane] = fma(SPIN_RESPONSE, clamp(error, SPIN_TRACTION), car.spin[lane])
        car.heading[lane] = wrap(car.heading[lane]) + car.spin[lane]
        car.scored[lane] = 0

    for lane in range(lanes):
        face_heading(car, lane)

    for lane in range(lanes):
        vx, vy, cos, sin = car.vx[lane], car.vy[lane], car.cos[lane], car.sin[lane]
        speed = car.entry_speed[lane]
        mass = MASS if physics is None else physics.mass[lane]
        # The old velocity, seen from the nose at the new heading, or from the tail in reverse.
        facing = math.copysign(1.0, speed)
        along = facing * fma(vx, cos, vy * sin)
        across = facing * fma(vy, cos, -vx * sin)
        # The cap is on the signed speed, as in the original: grip is unlimited in reverse.
        grip = math.copysign(1.0, across) * at_most(
            speed, GRIP if physics is None else physics.grip[lane]
        )
        grip = grip if abs(across) > SLIP_TANGENT * along else 0.0
        car.vx[lane] = fma(fma(grip, sin, car.force_x[lane]), 1 / mass, vx)
        car.vy[lane] = fma(fma(-grip, cos, car.force_y[lane]), 1 / mass, vy)
        car.x[lane] += car.vx[lane]
        car.y[lane] += car.vy[lane]
