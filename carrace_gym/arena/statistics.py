"""Means with their 95% intervals."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Estimate:
    """A mean, give or take `margin`: Student's 95% interval. One sample gives no interval."""

    mean: float
    margin: float | None
    std: float | None
    count: int

    def __str__(self) -> str:
        return f"{self.mean:.2f}" + ("" if self.margin is None else f" ± {self.margin:.2f}")


def estimate(samples: ArrayLike) -> Estimate:
    from scipy import stats  # slow to import, and racing does not need it

    values = np.asarray(samples, np.float64)
    count = len(values)
    if count < 2:
        return Estimate(float(values.mean()), None, None, count)
    std = float(values.std(ddof=1))
    margin = float(stats.t.ppf(0.975, count - 1)) * std / math.sqrt(count)
    return Estimate(float(values.mean()), margin, std, count)
