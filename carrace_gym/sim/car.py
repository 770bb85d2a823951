"""Moving a car by one step. Lengths are pixels, time is steps, angles are radians."""

from carrace_gym.sim.actions import COAST, FORWARD, STRAIGHT, action_of, LEFT
from carrace_gym.sim.jit import inline, routine
from carrace_gym.sim.maths import at_most, clamp, cos_sin, wrap
from carrace_gym.sim.state import Car, Cockpit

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
    code = float(action)
    forward, coasting = code >= action_of(FORWARD, LEFT), code >= action_of(COAST, LEFT)
    engine = FORWARD_FORCE if forward else 0.0 if coasting else BACKWARD_FORCE
    drive = float(FORWARD) if forward else float(COAST) if coasting else 0.0
    return engine, code - 3 * drive - STRAIGHT


@routine
def move(car: Car, cockpit: Cockpit, lanes: int) -> None:
    for lane in range(lanes):
        engine, steering = _controls(cockpit.action[lane])
        vx, vy, spin = car.vx[lane], car.vy[lane], car.spin[lane]
        speed = vx * car.cos[lane] + vy * car.sin[lane]
        force_x = engine * car.cos[lane] - DRAG * vx
        force_y = engine * car.sin[lane] - DRAG * vy

        spin += SPIN_RESPONSE * clamp(steering * speed * (1 / TURNING_RADIUS) - spin, SPIN_TRACTION)
        heading = wrap(car.heading[lane]) + spin
        cos, sin = cos_sin(heading)

        # The old velocity, seen from the nose at the new heading, or from the tail in reverse.
        facing = -1.0 if speed < 0 else 1.0
        along = facing * (vx * cos + vy * sin)
        across = facing * (vy * cos - vx * sin)
        # The cap is on the signed speed, as in the original: grip is unlimited in reverse.
        grip = at_most(speed, GRIP) if abs(across) > SLIP_TANGENT * along else 0.0
        grip = -grip if across > 0 else grip

        vx += (force_x - grip * sin) * (1 / MASS)
        vy += (force_y + grip * cos) * (1 / MASS)
        car.x[lane] += vx
        car.y[lane] += vy
        car.vx[lane], car.vy[lane] = vx, vy
        car.heading[lane], car.spin[lane] = heading, spin
        car.cos[lane], car.sin[lane] = cos, sin
        car.entry_speed[lane] = speed
        car.scored[lane] = 0
