"""What a step, or a reset, says of some cars."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from carrace_gym.sim.state.arrays import Bytes, Flags, Integers, Numbers, Observations

_ENTRIES_AT_ONCE = 2048
_BYTES_AT_ONCE = 2**17


class Report(NamedTuple):
    """It has an entry for the first car in each race, then one for the second car, and so on."""

    sensors: Observations
    frames: Bytes  # which are empty unless the race has pixels
    rewards: Numbers
    terminated: Flags
    truncated: Flags
    filled_in: Flags  # the mask of Gymnasium's infos
    standing: tuple[NDArray[Any], ...]  # an array for each of the ground's `info_types`

    @property
    def ended(self) -> Flags:
        return self.terminated | self.truncated

    def only(self, entries: Integers) -> "Report":
        """A copy of these entries."""
        arrays: list[Any] = [each[entries] for each in self[:-1]]
        return Report._make([*arrays, tuple(each[entries] for each in self.standing)])


def new_reports(
    entries: int,
    width: int,
    frame: tuple[int, int, int],
    info_types: Mapping[str, type],
    reuse: bool = False,
) -> Iterator[Report]:
    """Reports without end, still to be filled in. With `reuse`, they share their observations."""

    def arrays(dtype: type, *shape: int) -> "Iterator[NDArray[Any]]":
        return _new_arrays((entries, *shape), np.dtype(dtype))

    seen = [arrays(np.float32, width), arrays(np.uint8, *frame)]
    if reuse:
        seen = [itertools.repeat(next(each)) for each in seen]
    results = map(arrays, (np.float64, np.bool_, np.bool_, np.bool_, *info_types.values()))
    return map(_report_of, *seen, *results)


def _report_of(
    sensors: Observations,
    frames: Bytes,
    rewards: Numbers,
    terminated: Flags,
    truncated: Flags,
    filled_in: Flags,
    *standing: NDArray[Any],
) -> Report:
    fields = sensors, frames, rewards, terminated, truncated, filled_in, standing
    return tuple.__new__(Report, fields)  # in half the time of calling the class


def _new_arrays(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Iterator[NDArray[Any]]:
    """Small ones are rows of a larger one, since a row costs a third of what a new array does."""
    size = math.prod(shape) * dtype.itemsize
    if size == 0:
        return itertools.repeat(np.empty(shape, dtype))
    rows = min(_ENTRIES_AT_ONCE // shape[0], _BYTES_AT_ONCE // size)
    if rows < 4:
        return map(np.empty, itertools.repeat(shape), itertools.repeat(dtype))
    larger = map(np.empty, itertools.repeat((rows, *shape)), itertools.repeat(dtype))
    return itertools.chain.from_iterable(larger)
