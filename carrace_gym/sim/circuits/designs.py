"""Our own circuits, and the generator. Both round off the corners of a polygon."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carrace_gym.sim.circuits.circuit import METRES_A_PIXEL, Circuit
from carrace_gym.sim.circuits.gates import Points, dots, following, leftward, sizes
from carrace_gym.sim.state.seeds import consecutive_seeds
from carrace_gym.sim.state.streams import Topic, hashed

_SPACING = 20.0  # pixels between points
_GRASS = 8.0  # the least between two stretches of a generated road

# The road's width, and each corner's x, y and radius, in pixels. The easiest comes first.
DESIGNS: dict[str, tuple[float, list[tuple[float, float, float]]]] = {
    "oval": (80, [(0, 230, 110), (310, 230, 110), (310, 0, 110), (0, 0, 110)]),
    "bean": (
        68,
        [(0, 310, 80), (320, 310, 75), (320, 130, 60), (185, 150, 70), (150, 0, 60), (0, 0, 70)],
    ),
    "eight": (
        56,
        [(0, 330, 70), (0, 165, 70), (330, 165, 70), (330, 0, 70), (165, 0, 70), (165, 330, 70)],
    ),
    "horseshoe": (
        52,
        [
            (0, 335, 60), (335, 335, 60), (335, 0, 50), (225, 0, 50),
            (225, 210, 50), (110, 210, 50), (110, 0, 50), (0, 0, 50),
        ],
    ),
    "serpent": (
        42,
        [
            (0, 345, 45), (345, 345, 36), (345, 270, 36), (130, 255, 36), (130, 178, 36),
            (345, 170, 40), (345, 0, 36), (255, 0, 36), (225, 90, 32), (140, 90, 32),
            (110, 0, 36), (0, 0, 45),
        ],
    ),
}  # fmt: skip


Corner: TypeAlias = tuple[int, int, int]  # x, y and radius
_CHICANE_STRAIGHT = 700.0  # pixels: the shortest


def rounded(corners: ArrayLike, width: float) -> NDArray[np.float64]:
    """A circuit's rows. It starts halfway from the first corner to the second."""
    table = np.array(corners, np.float64)
    points = table[:, :2]
    radii = table[:, 2]
    edges = following(points) - points
    room = sizes(edges)
    out = edges / room[:, None]
    into = following(out, -1)
    half_cos = np.sqrt((1 + dots(into, out)) / 2)
    reach = radii * np.sqrt(np.maximum(1 - half_cos * half_cos, 0)) / half_cos
    # Two corners that do not fit on the edge between them both get tighter.
    fits = np.minimum(1, room / np.maximum(reach + following(reach), 1e-9))
    reach *= np.minimum(fits, following(fits, -1))
    # A rational quadratic curve with this weight is a circular arc.
    t = np.linspace(0, 1, 33)[:, None, None]
    weights = (1 - t) * (1 - t), 2 * t * (1 - t) * half_cos[:, None], t * t
    ends = points - reach[:, None] * into, points, points + reach[:, None] * out
    arcs = sum(w * end for w, end in zip(weights, ends, strict=True)) / sum(weights)
    line = following(np.swapaxes(arcs, 0, 1)).reshape(-1, 2)
    start = (line[-1] + line[0]) / 2
    centre = _evenly(np.vstack([start, line, start])) * [1, -1]
    rows = np.c_[centre, np.full((len(centre), 2), width / 2)] * METRES_A_PIXEL
    return np.asarray(np.round(rows, 3) + 0.0)  # to millimetres, which every machine agrees on


def _evenly(line: Points) -> Points:
    along = np.r_[0, np.cumsum(sizes(np.diff(line, axis=0)))]
    marks = np.linspace(0, along[-1], round(along[-1] / _SPACING), endpoint=False)
    return np.stack([np.interp(marks, along, column) for column in line.T], axis=1)


def _draws(seed: int) -> Iterator[float]:
    first = int(hashed(consecutive_seeds(seed, 1), Topic.CIRCUIT)[0])
    for batch in itertools.count():
        bits = hashed(consecutive_seeds(first + 256 * batch, 256), Topic.CIRCUIT)
        yield from ((bits >> np.uint64(12)) * 2.0**-52).tolist()


def generate_circuit(seed: int, street: bool = False) -> Circuit:
    """Design a circuit with straights, sweeps and hairpins.

    Args:
        seed: A whole number from 0. The circuit is the one named "generated-SEED".
        street: Give it tight corners, and chicanes on its straights. It is then "street-SEED".

    Returns:
        A circuit from 300 m to 3 km long, and 7 to 18 m wide.
    """
    draws = _draws(seed)

    def between(least: float, most: float) -> float:
        return float(least * (most / least) ** next(draws))

    while True:
        size = between(900 if street else 350, 2500)
        width = round(between(36, 90))
        count = int(between(6, 9 + size / 150))
        squash = between(0.5, 1)
        corners = []
        for corner in range(count):
            angle = 2 * math.pi * (corner + 0.9 * next(draws)) / count
            reach = between(0.3, 1) * size
            x, y = reach * math.cos(angle), squash * reach * math.sin(angle)
            radius = between(0.7 * width, 3 * width if street else size / 2)
            corners.append((round(x), round(y), round(radius)))
        if street:
            corners = list(_with_chicanes(corners, width, between))
        if next(draws) >= 0.5:
            corners.reverse()
        table = np.array(corners, np.float64)
        edges = following(table[:, :2]) - table[:, :2]
        if sizes(edges).min() < width:
            continue
        rows = rounded(following(table, int(sizes(edges).argmax())), width)
        if _is_roomy(rows[:, :2] / METRES_A_PIXEL, width):
            return Circuit(rows, f"{'street' if street else 'generated'}-{seed}")


def _with_chicanes(
    corners: list[Corner], width: float, between: Callable[[float, float], float]
) -> Iterator[Corner]:
    """Half of the long straights get a quick turn one way and then the other."""
    for corner, (next_x, next_y, _) in zip(corners, [*corners[1:], corners[0]], strict=True):
        yield corner
        x, y, _ = corner
        length = math.sqrt((next_x - x) ** 2 + (next_y - y) ** 2)
        if length > _CHICANE_STRAIGHT and between(1, 4) < 2:
            way_x, way_y = (next_x - x) / length, (next_y - y) / length
            aside = between(1, 2.5) * width * (1 if between(1, 4) < 2 else -1)
            at = between(0.5, 0.7) * length
            longer = between(0.6, 2.5) * width
            for ahead, left in ((at, -aside / 2), (at + longer, aside / 2)):
                new_x = x + ahead * way_x + left * way_y
                new_y = y + ahead * way_y - left * way_x
                yield round(new_x), round(new_y), round(between(0.7, 1.5) * width)


def _is_roomy(centre: Points, width: float) -> bool:
    """Whether it is long enough, no bend folds its inner wall, and no two stretches touch."""
    ways = leftward(following(centre) - centre)
    too_tight = sizes(following(ways) - ways).max() > _SPACING / (0.6 * width)
    if too_tight or not 1500 <= len(centre) * _SPACING <= 15_000:
        return False
    apart = math.ceil(2 * (width + _GRASS) / _SPACING)
    return all(
        sizes(following(centre, shift) - centre).min() > width + _GRASS
        for shift in range(apart, len(centre) // 2 + 1)
    )
