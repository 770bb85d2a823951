"""Bradley-Terry ratings from a round robin, with their intervals."""

import math

import numpy as np
import scipy
from numpy.typing import NDArray

from carrace_gym.sim.state.arrays import Integers, Numbers
from carrace_gym.stats.estimates import independent_groups

_ELO_PER_UNIT = 400 / math.log(10)
_RESAMPLES = 200
_PRIOR_RACES = 0.5  # for each side: one imagined draw a pair keeps an unbeaten rating finite
_LEAST_RACES = 1e-3


def bradley_terry(won: Numbers, lost: Numbers) -> Numbers:
    """Ratings from the races that the first of each pair won and lost, in combinations' order."""
    import choix  # slow to import

    count = math.isqrt(2 * len(won)) + 1
    first, second = np.triu_indices(count, 1)
    wins = np.zeros((count, count))
    wins[first, second], wins[second, first] = won, lost
    strengths: Numbers = choix.ilsr_pairwise_dense(wins, max_iter=10_000)
    return _ELO_PER_UNIT * strengths


def ratings_and_intervals(
    won: Numbers, circuits: Integers | None, seed: int
) -> tuple[Numbers, NDArray[np.float64]]:
    """`won` is (pairs, seeds): how many of a seed's two races the first won, with a draw as half.

    The intervals are a Bayesian bootstrap's over the seeds, or the circuits of a pool. It also
    draws the weight of each pair's imagined races, so an unbeaten series leaves room for doubt.
    """
    lost = 2 - won
    random = np.random.default_rng(seed)
    ratings = bradley_terry(won.sum(axis=1) + _PRIOR_RACES, lost.sum(axis=1) + _PRIOR_RACES)
    groups = independent_groups(won.shape[1], circuits)
    count = int(groups.max()) + 1
    spread = []
    for _ in range(_RESAMPLES):
        weights = random.exponential(size=count)[groups]
        imagined = random.gamma(_PRIOR_RACES, size=(2, len(won))) + _LEAST_RACES
        spread.append(bradley_terry(won @ weights + imagined[0], lost @ weights + imagined[1]))
    # A bootstrap over few groups is too narrow, by about as much as z is less than Student's t.
    degrees = max(count - 1, 1)
    widening = scipy.stats.t.ppf(0.975, degrees) / 1.96 * math.sqrt((count + 1) / degrees)
    bounds = np.percentile(spread, [2.5, 97.5], axis=0)
    low, high = np.minimum(bounds[0], ratings), np.maximum(bounds[1], ratings)
    return ratings, (ratings + widening * (np.array([low, high]) - ratings)).T
