"""Two recorded races on each ground, on which users' functions and agents are tried.

One car is alone and drives well. The other is among eight, and also stalls, reverses and crashes.
"""

import functools
import re
from pathlib import Path

import numpy as np

from carrace_gym.sim.observation.layouts import Layout, ground_name
from carrace_gym.sim.observation.readings import Readings, info_of
from carrace_gym.sim.state.arrays import Numbers, Observations

_FILE = Path(__file__).with_name("sample-races.npz")
_RECORDED = {"wall": 5, "car": 5, "road": 9, "near": 2}  # a longer observation repeats these
_COMMON_ENTRIES = 22  # that every observation has
_SAMPLE_OBSERVATIONS = 120


@functools.cache
def _columns() -> dict[str, Numbers]:
    with np.load(_FILE) as stored:
        return dict(stored)


def _column(entry: str, layout: Layout) -> Numbers:
    ground = ground_name(layout.rangefinders)
    name = entry
    if (numbered := re.fullmatch(r"([a-z]+)_(\d+)(.*)", entry)) and numbered[1] in _RECORDED:
        name = f"{numbered[1]}_{int(numbered[2]) % _RECORDED[numbered[1]]}{numbered[3]}"
    if f"{ground}.{name}" not in _columns():  # an added entry or a later sensor borrows another's
        name = layout.entries[layout.entries.index(entry) % _COMMON_ENTRIES]
    return _columns()[f"{ground}.{name}"]


@functools.lru_cache(16)
def sample_values(layout: Layout) -> Numbers:
    """Shape (races, frames, values): the layout's entries, and then its `info_of`."""
    columns = [_column(entry, layout) for entry in layout.entries + info_of(layout)]
    values = np.stack(columns, axis=-1, dtype=np.float64)
    values.flags.writeable = False
    return values


@functools.lru_cache(16)
def sample_steps(layout: Layout, views: int, has_info: bool) -> list[list[tuple[Readings, ...]]]:
    """For each step of each race: (before, after) if there are two `views`, or else (after,)."""
    view = Readings.maker(layout, has_info)
    races = [list(map(view, race.tolist())) for race in sample_values(layout)]
    return [list(zip(*(race[:-1], race[1:])[-views:], strict=True)) for race in races]


def sample_observations(layout: Layout) -> Observations:
    """A few from all parts of both races: (observations, entries)."""
    rows = np.concatenate(sample_values(layout))
    chosen = np.linspace(0, len(rows) - 1, _SAMPLE_OBSERVATIONS).astype(int)
    return rows[chosen, : len(layout.entries)].astype(np.float32, order="C")
