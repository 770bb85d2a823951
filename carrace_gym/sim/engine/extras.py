"""The parts of the rules that only some races need.

Each is compiled when it is first needed, and the kernels call it by its address. So nobody waits
for one that they do not use, and no option makes another variant of the kernels.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from carrace_gym.jit.compile import callback_of, inline
from carrace_gym.jit.intrinsics import call_at
from carrace_gym.sim.state.blocks import Block, Geometry

Extra: TypeAlias = Callable[[Block, Any, int], None]  # the number is that of a car, or of a lane


@inline
def run_extra(code: int, block: Block, geometry: Geometry, index: int) -> None:
    """`code` is a field of `block.extras`."""
    if code:
        call_at(code, (block, geometry, index))


@functools.cache
def compiled_extra(extra: Extra, block_type: np.dtype[np.void], geometry_type: Any) -> Any:
    return callback_of(extra, block_type, geometry_type)
