"""The three sets of readings: the open field's, and a circuit's with 5 or 19 rangefinders."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim import observation, state
from carrace_gym.sim.circuits import observation as on_circuit
from carrace_gym.validation.checks import finite_array


@dataclass(frozen=True, eq=False)
class Layout:
    name: str
    description: str
    arguments: str  # how a user asks for it
    entries: tuple[str, ...]
    limits: Mapping[tuple[float, float], Sequence[int]]
    block: np.dtype[np.void]
    rangefinders: int = 0

    @property
    def bounds(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        high = np.ones(len(self.entries), np.float32)
        low = -high
        for (least, most), entries in self.limits.items():
            low[list(entries)], high[list(entries)] = least, most
        return low, high

    @property
    def buffers(self) -> np.dtype[np.void]:
        return self.block["buffers"].base


def _circuit(rangefinders: int) -> Layout:
    entries = on_circuit.entry_names(rangefinders)
    return Layout(
        f"circuit-{rangefinders}",
        f"a circuit with {rangefinders} rangefinders",
        f"a circuit, and rangefinders={rangefinders}",
        entries,
        on_circuit.bounds(rangefinders),
        state.circuit_block(len(entries)),
        rangefinders,
    )


FIELD_LAYOUT = Layout(
    "field",
    "the open field",
    "no circuit",
    tuple(entry.name.lower() for entry in observation.Obs),
    observation.BOUNDS,
    state.BLOCK,
)
CIRCUIT_LAYOUTS = tuple(map(_circuit, on_circuit.RANGEFINDERS))
LAYOUTS = {layout.name: layout for layout in (FIELD_LAYOUT, *CIRCUIT_LAYOUTS)}
LAYOUT_OF_WIDTH = {len(layout.entries): layout for layout in LAYOUTS.values()}


def described(layouts: Collection[Layout]) -> str:
    return " or ".join(f"{each.description} ({len(each.entries)} entries)" for each in layouts)


def checked_observations(
    observations: Any, layouts: Sequence[Layout]
) -> tuple[NDArray[np.float32], Layout]:
    """A float32 copy of one observation or a batch, and which of `layouts` it has."""
    array = finite_array("An observation", observations, limit=1e6)
    layout = LAYOUT_OF_WIDTH.get(array.shape[-1]) if array.ndim in (1, 2) else None
    if layout is None:
        width = len(layouts[0].entries)
        raise ValueError(
            f"An observation must have shape ({width},), or (n, {width}) for a batch, "
            f"not {array.shape}."
        )
    if layout not in layouts:
        raise ValueError(
            f"These are the readings of {described([layout])}, and this was made for those of "
            f"{described(layouts)}."
        )
    return array.astype(np.float32), layout
