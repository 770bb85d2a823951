"""A controller family says how a genome drives."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, TypeAlias

import numba
import numpy as np
from numpy.typing import NDArray

from carrace_gym.agents.expressions import Grammar
from carrace_gym.jit.compile import callback, inline
from carrace_gym.jit.intrinsics import FLOATS, Floats
from carrace_gym.sim.actions import ACTIONS
from carrace_gym.sim.layouts import FIELD_LAYOUT, LAYOUTS, Layout
from carrace_gym.sim.state import Buffers
from carrace_gym.validation.checks import look_up

Genome: TypeAlias = NDArray[np.float32]

THRESHOLD = 0.3  # beyond which an output works a control, in the papers on circuits


@inline
def control(output: float, low: float, high: float) -> int:
    """Backward, coast or forward; or left, straight or right."""
    return 0 if output < low else 2 if output > high else 1


@dataclass(frozen=True)
class Family:
    """Subclass it as a frozen dataclass, whose fields are its settings; list it in `families`."""

    name: ClassVar[str]

    @property
    def layouts(self) -> tuple[Layout, ...]:
        """The readings that it can drive by."""
        return (FIELD_LAYOUT,)

    @property
    def grammar(self) -> Grammar | None:
        """Not None if its genes are the nodes of expression trees."""
        return None

    @property
    def genes(self) -> int:
        return 0

    def gene_scales(self) -> NDArray[np.float64]:
        """The size of each gene in a random genome. Optimisers work in these units."""
        return np.ones(self.genes)

    def parameters(self, genome: Genome, deterministic: bool) -> NDArray[np.float32]:
        """What `drive` is given."""
        return genome

    def has_state(self, deterministic: bool) -> bool:
        """Whether `drive` uses the buffers' memory or its random stream."""
        return False

    def learned(self, memory: NDArray[np.float32]) -> dict[str, NDArray[np.float32]]:
        """What it has learned during each race, by name, from its memory at the race's end."""
        return {}

    @staticmethod
    def drive(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        """Set `buffers.action[lane]` from `buffers.observation[:, lane]`. numba compiles it."""
        raise NotImplementedError

    @property
    def is_built_in(self) -> bool:
        """Whether all the code that it drives by is the package's own."""
        return _is_ours(self.drive)

    @classmethod
    def code_address(cls, layout: Layout) -> int:
        return _address(cls.drive, layout)


def _is_ours(drive: Callable[..., None]) -> bool:
    return str(drive.__module__).startswith("carrace_gym.")


@functools.cache
def _address(drive: Callable[..., None], layout: Layout) -> int:
    # Lanes are unsigned, because a test for negative indices would stop vectorisation.
    buffers = numba.from_dtype(layout.buffers)
    is_ours = _is_ours(drive)
    body = drive if is_ours else _with_checked_actions(drive)
    return int(callback(body, buffers, numba.uintp, numba.uintp, FLOATS, cached=is_ours).address)


def _with_checked_actions(drive: Callable[..., None]) -> Callable[..., None]:
    """Kernels index arrays by the action. A wrong one is noted, for Python to raise."""
    unchecked = inline(drive)

    def checked(buffers: Buffers, start: int, stop: int, parameters: Floats) -> None:
        unchecked(buffers, start, stop, parameters)
        for lane in range(start, stop):
            if not 0 <= buffers.action[lane] < ACTIONS:
                buffers.wrong_action = buffers.action[lane]
                buffers.action[lane] = 0

    return checked


def check_compiled_actions(buffers: NDArray[np.void]) -> None:
    for action in buffers["wrong_action"][buffers["wrong_action"] != 0][:1]:
        buffers["wrong_action"] = 0
        raise ValueError(f"A family's drive chose the action {action}; each must be from 0 to 8.")


@dataclass(frozen=True)
class AnyLayoutFamily(Family):
    """A family that can be made for any `readings`: "field", "circuit-5" or "circuit-19"."""

    readings: str = field(default=FIELD_LAYOUT.name, kw_only=True)

    def __post_init__(self) -> None:
        look_up("readings", self.readings, LAYOUTS)

    @property
    def layouts(self) -> tuple[Layout, ...]:
        return (LAYOUTS[self.readings],)
