"""Random streams: SplitMix64 generators whose state is one integer in an array."""

import enum
import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from carrace_gym.jit.compile import inline, kernel, routine
from carrace_gym.jit.maths import cos_sin, log

Streams: TypeAlias = NDArray[np.uint64]

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)


class Topic(enum.IntEnum):
    """What a stream decides. Each has its own, so that one cannot shift the draws of another."""

    WAYPOINTS = 1
    COIN = 2
    OPPONENT = 3
    SEAT = 4
    SEEDS = 5
    NOISE = 6  # and 7, for the second seat
    DRIVER = 8  # and 9
    CIRCUIT = 10
    START = 11  # and 12
    PHYSICS = 13
    OBSTACLES = 14
    SCATTER = 15


def numbered(topic: int, number: int) -> int:
    """One of several streams on a topic, such as that of each seat's opponent."""
    return topic + 256 * number


def of_seat(topic: int, seat: int) -> int:
    """A seat's own stream on NOISE, DRIVER or START."""
    return topic + seat if seat < 2 else topic + 256 * seat


_of_seat = inline(of_seat)


@inline
def _scramble(bits: Any) -> Any:
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MULTIPLIER
    return bits ^ (bits >> np.uint64(31))


@inline
def open_stream(seed: Any, topic: int) -> Any:
    return _scramble(_scramble(seed + _INCREMENT) + np.uint64(topic) * _INCREMENT)


@inline
def open_seats_stream(seed: Any, topic: int, seat: int) -> Any:
    return open_stream(seed, _of_seat(topic, seat))


@inline
def uniform(streams: Streams, lane: int) -> float:
    """The next draw from the open interval (0, 1)."""
    streams[lane] += _INCREMENT
    return (float(_scramble(streams[lane]) >> np.uint64(12)) + 0.5) * 2.0**-52


@inline
def normal_radius(draw: float) -> float:
    """Of two standard normal draws, from a uniform one, by Box and Muller's method."""
    return math.sqrt(-2 * log(draw))


@inline
def normal_pair(streams: Streams, lane: int) -> tuple[float, float]:
    radius = normal_radius(uniform(streams, lane))
    cosine, sine = cos_sin(2 * math.pi * uniform(streams, lane))
    return radius * cosine, radius * sine


@routine
def normal_pairs(streams: Streams, start: int, stop: int, first: Any, second: Any) -> None:
    """A `normal_pair` in each of these lanes. Short loops vectorise, and overlap."""
    lanes = range(np.uintp(start), np.uintp(stop))  # unsigned ones need no test for being negative
    for lane in lanes:
        first[lane], second[lane] = uniform(streams, lane), uniform(streams, lane)
    for lane in lanes:
        first[lane] = normal_radius(first[lane])
    for lane in lanes:
        radius, (cosine, sine) = first[lane], cos_sin(2 * math.pi * second[lane])
        first[lane], second[lane] = radius * cosine, radius * sine


@kernel
def _open_in_place(seeds: Streams, topic: int) -> None:
    for index in range(len(seeds)):
        seeds[index] = open_stream(seeds[index], topic)


def hashed(seeds: Streams, topic: int) -> Streams:
    """64 random bits for each seed."""
    bits = np.array(seeds, np.uint64)
    _open_in_place(bits, int(topic))
    return bits
