"""How fast a clean lap can be: dynamic programming over the actions, on the simulator itself."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from carrace_gym.rollout.rollout import Rollout
from carrace_gym.sim.car.actions import ACTIONS
from carrace_gym.sim.circuits.gates import WAYPOINT_SPACING
from carrace_gym.sim.circuits.loading import CircuitLike, load_circuit
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.observation.readings import Readings
from carrace_gym.sim.state.arrays import Flags, Integers, Numbers
from carrace_gym.sim.state.seeds import consecutive_seeds

# Cars in one cell are alike in speed along the road and across it, offset, heading and spin.
_CELL = np.array([0.35, 0.5, 0.2, 0.25, 0.12])
_HEADING, _SIDEWAYS = 3, 1.7  # its place among those; radians
_CELLS_AN_AXIS = 512
_FINEST, _COARSENING = 0.05, 0.1  # the cells grow and shrink, so that as many are filled as wanted
_STRIDE, _FIRST_LINE = 0.7, 3.0  # of the usual car's step; pixels
_MOST_LAG = 20.0  # steps behind the quickest car, which may be too fast for the next bend
_CRAWL = 1.0  # pixels a step
_SPEEDS_WORTH = 1.5  # steps, for each pixel a step
_RADII = (6.0, 4.0, 4.0, 3.0, 3.0, 2.0, 2.0, 1.5)  # in cells: how near each later search keeps


class _Cars(NamedTuple):
    """A row for each way of driving so far."""

    states: Numbers  # the simulator's
    kinds: Numbers  # as in _CELL
    pixels: Numbers  # of progress
    steps: Integers
    nodes: Integers  # in the tree of actions

    def rows(self, which: np.ndarray) -> "_Cars":
        return _Cars(*(column[which] for column in self))


def fastest_lap(
    circuit: CircuitLike, seed: int, width: int = 1500, radii: Sequence[float] = _RADII
) -> list[int]:
    """The actions of the quickest lap that it finds with no wall contact, from a race's start.

    A first search is rough. Each later one keeps within one of `radii` of the best lap so far, and
    so can tell smaller differences apart. `width` is how many cars a search keeps.
    """
    config = RaceConfig(circuit=load_circuit(circuit), rangefinders=1)
    search = functools.partial(_search, config, seed, width)

    def refined(best: list[int]) -> list[int]:
        for radius in radii:
            found = search(functools.partial(_is_near, _replayed(config, seed, best), radius))
            best = found if 0 < len(found) <= len(best) else best
        return best

    # The tyres grip better in reverse, and no small change leads from one way to the other.
    nose_first, any_way = search(_is_nose_first), search(None)
    if nose_first and _is_nose_first(_replayed(config, seed, any_way)).mean() > 0.5:
        nose_first, any_way = min(nose_first, any_way or nose_first, key=len), []
    if laps := [refined(lap) for lap in (nose_first, any_way) if lap]:
        return min(laps, key=len)
    raise ValueError(f"A search of width {width} found no clean lap.")


def _start(config: RaceConfig, seed: int, width: int) -> tuple[Rollout, _Cars]:
    """Races in which to try each action in `width` cars, and the car on the grid."""
    races = Rollout(config, width * ACTIONS)
    nobody = [None] * races.count
    races.start(consecutive_seeds(seed, 1).repeat(races.count), nobody, nobody)
    races.set_actions(0, races.every_race, races.every_race % ACTIONS)
    zero = np.zeros(1, np.int64)
    kinds = np.zeros((1, len(_CELL)))
    return races, _Cars(races.whole_state()[:1], kinds, np.zeros(1), zero, zero)


def _replayed(config: RaceConfig, seed: int, actions: list[int]) -> _Cars:
    """A row for each step."""
    races, car = _start(config, seed, 1)
    path = [car]
    for action in actions:
        children = _children(races, path[-1])
        path.append(children.rows(children.nodes % ACTIONS == action)._replace(nodes=car.nodes))
    return _joined(path)


def _search(
    config: RaceConfig, seed: int, width: int, is_allowed: Callable[[_Cars], Flags] | None
) -> list[int]:
    """A line moves along the road, and each car behind it takes a step with every action. Of the
    cars that are alike, the earliest at the line is kept. If all of them crash, it finds nothing.
    """
    races, cars = _start(config, seed, width)
    lap = config.circuits[0].length
    random = np.random.default_rng(0)
    coarseness = 1.0
    line = _FIRST_LINE
    tree = [cars.nodes]  # each node holds its parent times ACTIONS, plus its action
    count = 1
    while (is_behind := cars.pixels < min(line, lap)).any() or line < lap:
        waiting = cars.rows(~is_behind)
        moved = _children(races, cars.rows(np.flatnonzero(is_behind)[:width]))
        cars = _joined([waiting, moved.rows(is_allowed(moved)) if is_allowed else moved])
        kept = _earliest_of_each_kind(cars, line, coarseness, random.random(len(_CELL)))
        if not len(kept):
            return []
        cars = cars.rows(kept)
        is_new = kept >= len(waiting.steps)
        tree.append(cars.nodes[is_new])
        cars.nodes[is_new] = count + np.arange(is_new.sum())
        count += is_new.sum()
        coarseness = max(coarseness * (len(kept) / width) ** _COARSENING, _FINEST)
        line += _STRIDE * np.median(cars.kinds[:, 0])
    nodes = np.concatenate(tree)
    node = cars.nodes[cars.steps.argmin()]
    backward = []
    while node:
        node, action = divmod(int(nodes[node]), ACTIONS)
        backward.append(action)
    return backward[::-1]


def _joined(parts: list[_Cars]) -> _Cars:
    return _Cars(*map(np.concatenate, zip(*parts, strict=True)))


def _is_nose_first(cars: _Cars) -> Flags:
    return np.asarray(abs(cars.kinds[:, _HEADING]) < _SIDEWAYS)


def _is_near(guide: _Cars, radius: float, cars: _Cars) -> Flags:
    """Whether each is within so many cells of the guide's car, as it passed the same place."""
    passing = np.searchsorted(guide.pixels, cars.pixels).clip(max=len(guide.pixels) - 1)
    gaps = (cars.kinds - guide.kinds[passing]) / _CELL
    # The spin changes with each key, so it is left free.
    return np.asarray((gaps[:, :-1] ** 2).sum(axis=1) < radius**2)


def _children(races: Rollout, parents: _Cars) -> _Cars:
    """After a step with each action, those that touched no wall."""
    races.set_whole_state(parents.states.repeat(ACTIONS, axis=0))
    races.step_as_chosen()
    standings = races.standings()
    clean = np.flatnonzero(~standings["wall_contact"][: ACTIONS * len(parents.steps)])
    seen = Readings.maker(races.layout, has_info=False)(races.observe()[clean].astype(np.float64))
    along = seen.speed * seen.track_cos + seen.speed_left * seen.track_sin
    across = seen.speed_left * seen.track_cos - seen.speed * seen.track_sin
    parent, action = np.divmod(clean, ACTIONS)
    return _Cars(
        races.whole_state()[clean],
        np.column_stack([along, across, seen.offset, seen.track_angle, seen.angular_velocity]),
        WAYPOINT_SPACING * standings["progress"][clean],
        parents.steps[parent] + 1,
        ACTIONS * parents.nodes[parent] + action,
    )


def _earliest_of_each_kind(cars: _Cars, line: float, coarseness: float, shift: Numbers) -> Integers:
    """Their rows, earliest first. A grid with no `shift` would always drop the same changes."""
    speeds = cars.kinds[:, 0]
    times = cars.steps + (line - cars.pixels) / np.maximum(speeds, _CRAWL) - _SPEEDS_WORTH * speeds
    order = np.argsort(times)
    order = order[(times[order] < times.min(initial=np.inf) + _MOST_LAG) & (speeds[order] > 0)]
    cells = np.floor(cars.kinds[order] / (coarseness * _CELL) + shift).astype(np.int64)
    keys = cells @ _CELLS_AN_AXIS ** np.arange(cells.shape[1])
    return np.asarray(order[np.sort(np.unique(keys, return_index=True)[1])])
