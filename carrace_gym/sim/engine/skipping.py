"""Under a frame skip, a flag says whether something happened in any frame of the agent's step.

A car's `skip` is the length of its driver's step, and `recent` has a bit for each flag.
"""

from typing import Any

from carrace_gym.jit.compile import inline
from carrace_gym.sim.state.blocks import Block

WALL_CONTACT, CAR_CONTACT, SCORED, OTHER_SCORED, NEW_WAYPOINT = 1, 2, 4, 8, 16


@inline
def add_flags(block: Block, index: int, lane: int, flags: int) -> Any:
    """Take this frame's, and return those of the step so far. To repeat that changes nothing."""
    frames = block.steps[lane]
    skip = block.skip[index, lane]
    if frames > 0 and skip > 1 and (frames - 1) % skip:
        flags |= block.recent[index, lane]
    block.recent[index, lane] = flags
    return flags


@inline
def with_recent_flags(standing: tuple[Any, ...], recent: int) -> tuple[Any, ...]:
    """`standing` has the values of `readings.STANDING`, of which the last two are flags."""
    at_wall = standing[-2] | (recent & WALL_CONTACT > 0)
    at_car = standing[-1] | (recent & CAR_CONTACT > 0)
    return standing[:-2] + (at_wall, at_car)  # noqa: RUF005
