"""Race seeds, in ranges that keep training, selection and evaluation apart."""

import enum

import numpy as np

from carrace_gym.sim.streams import Streams, Topic, hashed
from carrace_gym.validation.checks import whole_number

# Every derived seed stays below 2**53, so JSON readers keep it exactly.
_RANGE = np.uint64(2**50)


class Purpose(enum.IntEnum):
    """What races are for. Each has its own range of seeds, above those that people type."""

    TRAINING = 1
    SELECTION = 2
    EVALUATION = 3


def consecutive_seeds(first: int, count: int) -> Streams:
    first = whole_number("seed", first, least=0)
    return np.uint64(first % 2**64) + np.arange(count, dtype=np.uint64)


def race_seeds(seed: int, count: int, purpose: Purpose, skip: int = 0) -> Streams:
    """Distinct seeds for `count` races, after the first `skip`. A longer list extends a shorter."""
    first = hashed(consecutive_seeds(seed, 1), Topic.SEEDS)
    return _into_range(consecutive_seeds(int(first[0]) + skip, count), purpose)


def following_seeds(seeds: Streams) -> Streams:
    """The races that an env plays next when it is reset with no seed."""
    return _into_range(hashed(seeds, Topic.SEEDS), Purpose.TRAINING)


def _into_range(bits: Streams, purpose: Purpose) -> Streams:
    return bits % _RANGE + np.uint64(purpose) * _RANGE
