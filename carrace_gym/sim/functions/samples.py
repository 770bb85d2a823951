"""Two recorded races on each ground, on which users' functions and agents are tried.

One car is alone and drives well. The other is among eight, and also stalls, reverses and crashes.
"""

import functools
import re
from pathlib import Path

import numpy as np

from carrace_gym.sim.observation.layouts import Layout
from carrace_gym.sim.observation.readings import INFO, Readings
from carrace_gym.sim.state.arrays import Numbers, Observations

_FILE = Path(__file__).with_name("sample-races.npz")
_RECORDED = {"wall": 5, "car": 5, "road": 9, "near": 2}  # a longer observation repeats these
_SAMPLE_OBSERVATIONS = 120


@functools.cache
def _columns() -> dict[str, Numbers]:
    with np.load(_FILE) as stored:
        return dict(stored)


def _recorded_as(entry: str, layout: Layout) -> str:
    if not (numbered := re.fullmatch(r"([a-z]+)_(\d+)(.*)", entry)):
        return entry
    kind, number, rest = numbered.groups()
    if kind == "added":
        return _recorded_as(layout.entries[int(number)], layout.base)
    return f"{kind}_{int(number) % _RECORDED[kind]}{rest}"


@functools.lru_cache(16)
def sample_values(layout: Layout) -> Numbers:
    """Shape (races, frames, values): the layout's entries, and then `INFO`."""
    ground = "circuit" if layout.rangefinders else "field"
    names = [_recorded_as(entry, layout) for entry in (*layout.entries, *INFO)]
    values = np.stack([_columns()[f"{ground}.{name}"] for name in names], -1, dtype=np.float64)
    values.flags.writeable = False
    return values


@functools.lru_cache(16)
def sample_steps(layout: Layout, views: int, has_info: bool) -> list[list[tuple[Readings, ...]]]:
    """For each step of each race: (before, after) if there are two `views`, or else (after,)."""
    view = Readings.maker(layout, has_info)
    races = [list(map(view, race)) for race in sample_values(layout)]
    return [list(zip(*(race[:-1], race[1:])[-views:], strict=True)) for race in races]


def sample_observations(layout: Layout) -> Observations:
    """A few from all parts of both races: (observations, entries)."""
    rows = np.concatenate(sample_values(layout))
    chosen = np.linspace(0, len(rows) - 1, _SAMPLE_OBSERVATIONS).astype(int)
    return rows[chosen, : len(layout.entries)].astype(np.float32, order="C")
