"""Shapes with smooth edges: a pixel takes a shape's colour by the share of it that is covered.

Places are in pixels of the frame, from its top left corner. Only basic IEEE operations are used, so
a race gives the same frames on every machine.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import inline, routine
from carrace_gym.jit.maths import at_most, single

Colour: TypeAlias = tuple[int, int, int]
Coverage: TypeAlias = NDArray[np.int16]  # a row for each of a frame's, and one more; all zero

_FULL = 4096  # the coverage of a whole pixel
_HALF = single(0.5)


class Canvas(NamedTuple):
    """A frame, or a rectangle within one."""

    data: NDArray[np.uint8]  # flat, from its first pixel on
    stride: int  # from one row to the next
    width: int
    height: int
    channels: int  # 3, or 1 for grey


@inline
def _grey(colour: Colour) -> int:
    return (77 * colour[0] + 150 * colour[1] + 29 * colour[2]) >> 8


@inline
def _mixed(below: int, above: int, opacity: Any) -> Any:
    """`opacity` is in 256ths."""
    return np.uint16(below * (256 - opacity) + above * opacity) >> 8


@inline
def blend(canvas: Canvas, x: int, y: int, colour: Colour, share: float) -> None:
    data = canvas.data
    opacity = np.int32(share * single(256))
    at: Any = np.uintp(y * canvas.stride + x * canvas.channels)
    if canvas.channels == 1:
        data[at] = _mixed(data[at], _grey(colour), opacity)
    else:
        for channel in range(3):
            own = at + np.uintp(channel)
            data[own] = _mixed(data[own], colour[channel], opacity)


@inline
def _share(inside: float) -> float:
    """Of a pixel whose centre lies this far inside a straight edge."""
    return at_most(inside + _HALF if inside > -_HALF else single(0), single(1))


@inline
def _span(low: float, high: float, size: int) -> range:
    """The pixels that an interval touches."""
    first, last = at_most(low, single(size)), at_most(high + single(1), single(size))
    return range(int(first if first > 0 else single(0)), int(last if last > 0 else single(0)))


@routine
def fill(canvas: Canvas, y: int, start: int, stop: int, colour: Colour) -> None:
    """Part of a row. It goes on into the rows below, if they follow with no gap."""
    row = canvas.data[y * canvas.stride + start * canvas.channels :]
    if canvas.channels == 1:
        for x in range(stop - start):
            row[x] = _grey(colour)
    else:
        for x in range(stop - start):
            row[3 * x], row[3 * x + 1], row[3 * x + 2] = colour


@routine
def ring(canvas: Canvas, x: float, y: float, outer: float, inner: float, colour: Colour) -> None:
    """With an `inner` radius of -1, it is a disc."""
    x, y, outer, inner = single(x), single(y), single(outer), single(inner)
    for row in _span(y - outer, y + outer, canvas.height):
        down = single(row) + _HALF - y
        for column in _span(x - outer, x + outer, canvas.width):
            across = single(column) + _HALF - x
            distance = math.sqrt(across * across + down * down)
            share = _share(outer - distance) - _share(inner - distance)
            if share > 0:
                blend(canvas, column, row, colour, share)


@routine
def box(
    canvas: Canvas,
    centre: tuple[float, float],
    way: tuple[float, float],
    half_length: float,
    half_width: float,
    colour: Colour,
) -> None:
    """A rectangle whose length lies along the unit vector `way`."""
    x, y, cos, sin = single(centre[0]), single(centre[1]), single(way[0]), single(way[1])
    long, wide = single(half_length), single(half_width)
    reach_x = abs(cos) * long + abs(sin) * wide
    reach_y = abs(sin) * long + abs(cos) * wide
    for row in _span(y - reach_y, y + reach_y, canvas.height):
        down = single(row) + _HALF - y
        for column in _span(x - reach_x, x + reach_x, canvas.width):
            across = single(column) + _HALF - x
            along = abs(across * cos + down * sin)
            aside = abs(across * sin - down * cos)
            if aside < wide + _HALF:
                share = _share(long - along) - _share(-long - along)
                share *= _share(wide - aside) - _share(-wide - aside)
                blend(canvas, column, row, colour, share)


@inline
def _area_below(depth: float) -> float:
    """The integral, up to `depth`, of the share of a pixel that lies below a level line."""
    within = min(max(depth, 0.0), 1.0)
    return within * (depth - 0.5 * within)


@routine
def add_edge(
    coverage: Coverage, start: tuple[float, float], end: tuple[float, float], size: int
) -> None:
    """One side of an outline, on a square frame. Once that is closed, `fill_outline` paints it.

    Each pixel gets the change in its exact coverage from that of the pixel above.
    """
    (x0, y0), (x1, y1), weight = (start, end, _FULL) if start[0] < end[0] else (end, start, -_FULL)
    left, right = max(x0, 0.0), min(x1, float(size))
    if not left < right or min(y0, y1) >= size:
        return
    slope = (y1 - y0) / (x1 - x0)
    steepness = max(abs(slope), 1e-4)
    scale = weight / steepness
    for column in range(int(left), math.ceil(right)):
        begin, stop = max(left, column), min(right, column + 1.0)
        top = y0 + slope * ((begin if slope > 0 else stop) - x0)
        bottom = top + steepness * (stop - begin)
        above = 0
        for row in range(int(max(top, 0.0)), int(min(max(bottom, 0.0) + 2, size))):
            covered = int(scale * (_area_below(row + 1 - top) - _area_below(row + 1 - bottom)))
            coverage[np.uintp((row + 1) * size + column)] += covered - above
            above = covered


@routine
def fill_outline(canvas: Canvas, coverage: Coverage, outside: Colour, inside: Colour) -> None:
    """Paint the whole frame, and clear the coverage."""
    size = canvas.width
    data = canvas.data
    for y in range(size):
        above, own = coverage[y * size :], coverage[(y + 1) * size :]
        for x in range(size):
            own[x] += above[x]
    covered = coverage[size:]
    if canvas.channels == 1:
        for at in range(size * size):
            data[at] = _mixed(_grey(outside), _grey(inside), _opacity(covered[at]))
    else:
        for at in range(size * size):
            for channel in range(3):
                opacity = _opacity(covered[at])
                data[3 * at + channel] = _mixed(outside[channel], inside[channel], opacity)
    for at in range(size * size):
        covered[at] = 0


@inline
def _opacity(covered: np.int16) -> np.unsignedinteger:
    """Where the road crosses itself, a pixel is covered twice."""
    return np.uint16(min(np.int16(abs(covered)), np.int16(_FULL)) + 8) >> 4
