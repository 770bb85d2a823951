"""Setting a published claim beside our result. Each has a test, which it could fail.

A test is a range. The claim agrees if our whole 95% interval lies within it, and differs if none of
it does. Anything between is not enough evidence.
"""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from carrace_gym.experiments.experiment import AGREES, DIFFERS, UNSURE, Claim
from carrace_gym.reports.tables import Record
from carrace_gym.stats.estimates import Estimate, estimate

_ALLOWANCE = 0.05  # published agents are single runs with no interval


def verdict_on(ours: Estimate, least: float, most: float) -> str:
    if ours.margin is None:
        return UNSURE
    low, high = ours.mean - ours.margin, ours.mean + ours.margin
    if least < low and high < most:
        return AGREES
    return DIFFERS if high <= least or low >= most else UNSURE


def within(
    source: str,
    what: str,
    published: str,
    ours: Estimate,
    least: float = -math.inf,
    most: float = math.inf,
) -> Claim:
    """A claim that our value lies between `least` and `most`."""
    low, high = (f"{round(end, 2):,g}" for end in (least, most))
    if least == -math.inf:
        test = f"under {high}"
    elif most == math.inf:
        test = f"over {low}"
    else:
        test = f"{low} to {high}"
    # A count has no interval to show.
    shown = f"{round(ours.mean, 2):,g}" if ours.margin == 0 else str(ours)
    return Claim(source, what, published, shown, test, verdict_on(ours, least, most))


def near_value(source: str, what: str, published: float, ours: Record) -> Claim:
    least, most = sorted(published * (1 + side * _ALLOWANCE) for side in (-1, 1))
    return within(source, what, f"{published:.2f}", Estimate(**ours), least, most)


def lead(source: str, what: str, better: ArrayLike, worse: ArrayLike) -> Claim:
    """A claim that one setting beats another. Each has a value for each of the same seeds."""
    return within(source, what, "some", estimate(np.subtract(better, worse)), least=0)


def sign(source: str, what: str, published: float, ours: Estimate) -> Claim:
    ends = {"least": 0.0} if published > 0 else {"most": 0.0}
    return within(source, what, f"{published:+.2f}", ours, **ends)


def apart(source: str, what: str, published: str, ours: str, reason: str) -> Claim:
    return Claim(source, what, published, ours, "", f"Cannot be compared: {reason}")


def counted(count: float) -> Estimate:
    return Estimate(float(count), 0.0, None, 1)


def correlation(pairs: Iterable[tuple[ArrayLike, ArrayLike]]) -> Estimate:
    """The mean of Pearson's r over some runs. One in which a side never changes counts as 0."""
    return estimate([np.nan_to_num(np.corrcoef(np.array(pair))[0, 1]) for pair in pairs])


def scaled(fields: Record, factor: float) -> Estimate:
    """The estimate in other units, such as percentage points."""
    margin = fields["margin"] and abs(factor) * fields["margin"]
    return Estimate(factor * fields["mean"], margin, None, fields["count"])
