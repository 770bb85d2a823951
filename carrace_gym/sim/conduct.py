"""Counting how the cars behave, for the measures that need more than the score."""

from carrace_gym.sim.jit import routine
from carrace_gym.sim.state import Block
from carrace_gym.sim.waypoints import squared_gap

# A car idles when it is slower than this while further than that from both waypoints.
IDLE_SPEED = 0.5
IDLE_DISTANCE = 40.0


@routine
def observe_conduct(block: Block) -> None:
    """Follows each step."""
    for index in range(2):
        car = block.cars[index]
        for lane in range(block.lanes):
            speed = car.vx[lane] * car.cos[lane] + car.vy[lane] * car.sin[lane]
            x, y = block.next_x[lane] - car.x[lane], block.next_y[lane] - car.y[lane]
            away = min(squared_gap(block, car, lane), x * x + y * y) > IDLE_DISTANCE**2
            car.idle_steps[lane] += (abs(speed) < IDLE_SPEED) & away
