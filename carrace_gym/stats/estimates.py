"""Means with their 95% intervals, paired tests and Pareto ranks."""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # loads scipy.stats, which is slow to import, only when it is used
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Estimate:
    """A mean, give or take `margin`: Student's 95% interval. One sample gives no interval."""

    mean: float
    margin: float | None
    std: float | None
    count: int
    least: float | None = None  # below which the mean cannot lie

    @property
    def interval(self) -> tuple[float, float]:
        low, high = self.mean - (self.margin or 0), self.mean + (self.margin or 0)
        return low if self.least is None else max(low, self.least), high

    def __str__(self) -> str:
        if self.interval[0] == self.least != self.mean:
            return f"{self.mean:.2f} ({self.least:g} to {self.interval[1]:.2f})"
        return f"{self.mean:.2f}" + ("" if self.margin is None else f" ± {self.margin:.2f}")


def estimate(
    samples: ArrayLike, clusters: ArrayLike | None = None, least: float | None = None
) -> Estimate:
    """`clusters` gives each sample's group, such as its circuit, if groups hang together.

    The interval is then the cluster-robust one, with a degree of freedom less than the groups.
    """
    values = np.asarray(samples, np.float64)
    if len(values) < 2:
        return Estimate(float(values.mean()), None, None, len(values))
    error, degrees = _standard_error(values, clusters)
    margin = float(scipy.stats.t.ppf(0.975, degrees)) * error
    return Estimate(float(values.mean()), margin, float(values.std(ddof=1)), len(values), least)


def independent_groups(count: int, clusters: ArrayLike | None) -> NDArray[np.int64]:
    """A group's number for each sample. With one cluster or none, each sample is a group."""
    if clusters is None or np.ptp(clusters) == 0:
        return np.arange(count)
    return np.unique(clusters, return_inverse=True)[1]


def _standard_error(values: NDArray[np.float64], clusters: ArrayLike | None) -> tuple[float, int]:
    """The standard error of the mean, with its degrees of freedom."""
    sums = np.bincount(independent_groups(len(values), clusters), values - values.mean())
    degrees = len(sums) - 1
    return math.sqrt((sums**2).sum() * len(sums) / degrees) / len(values), degrees


def paired_p_value(differences: ArrayLike, clusters: ArrayLike | None = None) -> float:
    """The two-sided p of Student's paired test that these differences have mean zero."""
    values = np.asarray(differences, np.float64)
    if len(values) < 2 or not values.any():
        return 1.0
    error, degrees = _standard_error(values, clusters)
    return float(2 * scipy.stats.t.sf(abs(values.mean()) / error, degrees)) if error else 0.0


def holm(p_values: ArrayLike) -> list[float]:
    """Holm's adjustment, which keeps the chance of any false finding among them at the level."""
    values = np.asarray(p_values, np.float64)
    order = np.argsort(values)
    adjusted = np.empty(len(values))
    adjusted[order] = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return [min(1.0, value) for value in adjusted.tolist()]


def pareto_ranks(costs: ArrayLike) -> list[int]:
    """Equation 4.3 of the thesis: one more than the number of rows that dominate. Low is good."""
    rows = np.asarray(costs, np.float64)
    dominates = (rows[:, None] <= rows).all(axis=2) & (rows[:, None] < rows).any(axis=2)
    return [1 + int(count) for count in dominates.sum(axis=0)]
