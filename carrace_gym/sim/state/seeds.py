"""Race seeds, in ranges that keep training, selection and evaluation apart."""

import enum
from typing import Any

import numpy as np

from carrace_gym.jit.compile import inline
from carrace_gym.sim.state.streams import Streams, Topic, hashed, open_stream
from carrace_gym.validation.checks import whole_number

# Every derived seed stays below 2**53, so JSON readers keep it exactly.
_RANGE = np.uint64(2**50)


class Purpose(enum.IntEnum):
    """What races are for. Each has its own range of seeds, above those that people type."""

    TRAINING = 1
    SELECTION = 2
    EVALUATION = 3
    BENCHMARK = 4  # which no method under test may race


def consecutive_seeds(first: int, count: int) -> Streams:
    first = whole_number("seed", first, least=0)
    return np.uint64(first % 2**64) + np.arange(count, dtype=np.uint64)


def race_seeds(seed: int, count: int, purpose: Purpose, skip: int = 0) -> Streams:
    """Distinct seeds for `count` races, after the first `skip`. A longer list extends a shorter."""
    first = hashed(consecutive_seeds(seed, 1), Topic.SEEDS)
    return _into_range(consecutive_seeds(int(first[0]) + skip, count), purpose)


def has_purpose(seeds: Streams, purpose: Purpose) -> bool:
    """Whether any of them has."""
    return bool((seeds // _RANGE == purpose).any())


@inline
def following_seed(seed: Any) -> Any:
    """The race that an env plays next when it is reset with no seed."""
    return _compiled_into_range(open_stream(seed, Topic.SEEDS.value), Purpose.TRAINING.value)


def _into_range(bits: Streams, purpose: int) -> Streams:
    return bits % _RANGE + np.uint64(purpose) * _RANGE


_compiled_into_range = inline(_into_range)


def following_seeds(seeds: Streams) -> Streams:
    return _into_range(hashed(seeds, Topic.SEEDS), Purpose.TRAINING)
