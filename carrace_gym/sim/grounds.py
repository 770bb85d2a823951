"""Choosing between the open field and a circuit, within a kernel."""

from typing import Any

import numba

from carrace_gym.jit.intrinsics import intrinsic
from carrace_gym.sim.circuits import race as circuit
from carrace_gym.sim.field import race as field


@intrinsic
def ground_of(_context: Any, block: Any) -> Any:
    """The module with `start_race`, `observe`, `advance` and `watch` for this type of block.

    It is chosen as the kernel compiles, so neither ground pays for the other.
    """
    module = numba.types.Module(circuit if "lap" in block.fields else field)
    return module(block), lambda context, *_: context.get_dummy_value()
