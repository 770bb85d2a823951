"""The observation specs: the open field's, and a circuit's with 5 or 19 rangefinders."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim import circuit_observation as on_circuit
from carrace_gym.sim import observation
from carrace_gym.sim.arrays import Observations
from carrace_gym.sim.state import buffers_type
from carrace_gym.validation.checks import finite_array


@dataclass(frozen=True)
class Layout:
    """What each entry of an observation is, and its bounds. Two are equal if their names are."""

    name: str
    description: str = field(compare=False)
    arguments: str = field(compare=False)  # how a user asks for it
    entries: tuple[str, ...] = field(compare=False)
    limits: Mapping[tuple[float, float], Sequence[int]] = field(compare=False)
    rangefinders: int = 0

    def __str__(self) -> str:
        return f"{self.description} ({len(self.entries)} entries)"

    @property
    def shape(self) -> tuple[int]:
        return (len(self.entries),)

    def fits(self, array: NDArray[Any]) -> bool:
        """Whether the array has the shape of one observation, or of a batch."""
        return self.shape in (array.shape, array.shape[1:])

    @property
    def bounds(self) -> tuple[Observations, Observations]:
        high = np.ones(self.shape, np.float32)
        low = -high
        for (least, most), entries in self.limits.items():
            low[list(entries)], high[list(entries)] = least, most
        return low, high

    @property
    def buffers(self) -> np.dtype[np.void]:
        """The type of the record through which a compiled driver reads it."""
        return buffers_type(len(self.entries))


FIELD_LAYOUT = Layout(
    "field",
    "the open field",
    "no circuit",
    tuple(entry.name.lower() for entry in observation.Obs),
    observation.BOUNDS,
)
CIRCUIT_LAYOUTS = tuple(
    Layout(
        f"circuit-{count}",
        f"a circuit with {count} rangefinders",
        f"a circuit, and rangefinders={count}",
        on_circuit.entry_names(count),
        on_circuit.bounds(count),
        count,
    )
    for count in on_circuit.RANGEFINDERS
)
LAYOUTS = {layout.name: layout for layout in (FIELD_LAYOUT, *CIRCUIT_LAYOUTS)}


def described(layouts: Iterable[Layout]) -> str:
    return " or ".join(map(str, layouts))


def checked_observations(
    observations: Any, layouts: Sequence[Layout]
) -> tuple[Observations, Layout]:
    """A float32 copy of one observation or a batch, and the first of `layouts` that it fits."""
    array = finite_array("An observation", observations, limit=1e6)
    for layout in layouts:
        if layout.fits(array):
            return array.astype(np.float32), layout
    if others := [each for each in LAYOUTS.values() if each.fits(array)]:
        raise ValueError(
            f"This is the observation of {described(others)}, and this was made for that of "
            f"{described(layouts)}."
        )
    width = len(layouts[0].entries)
    raise ValueError(
        f"An observation must have shape ({width},), or (n, {width}) for a batch, "
        f"not {array.shape}."
    )
