"""From a study's ratings to the believability index."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

import numpy as np
import scipy
from numpy.typing import ArrayLike

from carrace_gym.io.csv_files import Row, read_rows
from carrace_gym.papers.humanlike.study import KEY
from carrace_gym.reports.tables import Record

COLUMNS = ("study", "rater", "experience", "pair", "clip", "rating")


class DriverIndex(TypedDict):
    driver: str
    index: float | None  # from 0 for a computer to 1 for a person; None if nobody rated it
    interval: tuple[float, float] | None
    ratings: int


class Believability(TypedDict):
    raters: int
    confidence: float  # their mean experience, out of 1
    drivers: list[DriverIndex]  # the most believable first


def _one_to_five(row: Row, column: str) -> int:
    if (value := row.number(column)) not in range(1, 6):
        raise row.refusal(f"{column} must be 1, 2, 3, 4 or 5, not {row.cells[column]}.")
    return int(value)


def _read_key(path: Path) -> tuple[str, dict[str, Record]]:
    key = KEY.read(path)
    clips = key["clips"]
    if not isinstance(clips, dict) or not all(
        isinstance(clip, dict) and isinstance(clip.get("driver"), str) for clip in clips.values()
    ):
        raise KEY.refusal(path, "each of its clips must name a driver.")
    return key["study"], clips


def _read_ratings(
    files: Iterable[Path], study: str, clips: dict[str, Record]
) -> tuple[dict[str, int], dict[tuple[str, str], int]]:
    """Each rater's experience, and each rating. A row that comes twice counts once."""
    experience: dict[str, int] = {}
    ratings: dict[tuple[str, str], int] = {}
    for row in (row for file in files for row in read_rows(file, COLUMNS)):
        of_study, rater, clip = (row.cells[name].lower() for name in ("study", "rater", "clip"))
        if of_study != study:
            raise row.refusal(f"it is from the study {of_study!r}, and the key is for {study!r}.")
        if clip not in clips or not rater:
            raise row.refusal(f"the key has no clip {clip!r}." if rater else "it has no rater.")
        level, rating = _one_to_five(row, "experience"), _one_to_five(row, "rating")
        first_level = experience.setdefault(rater, level)
        first_rating = ratings.setdefault((rater, clip), rating)
        if level != first_level or rating != first_rating:
            raise row.refusal(f"it contradicts an earlier row of the rater {rater!r}.")
    if not ratings:
        raise ValueError("Give at least one file of ratings.")
    return experience, ratings


def share_interval(
    shares: ArrayLike, weights: ArrayLike, clusters: ArrayLike
) -> tuple[float, float] | None:
    """The 95% interval of a weighted mean of values from 0 to 1. One cluster gives none.

    It is Clopper and Pearson's, for as many independent values as the clusters are worth (Korn and
    Graubard's method). So it keeps some width when a few clusters happen to agree.
    """
    values = np.asarray(shares, np.float64)
    weight = np.asarray(weights) / np.sum(weights)
    mean = min(float(weight @ values), 1.0)
    sums = np.bincount(np.unique(clusters, return_inverse=True)[1], weight * (values - mean))
    if len(sums) < 2:
        return None
    variance = (sums**2).sum() * len(sums) / (len(sums) - 1)
    worth = 1 / (weight**2).sum()
    if variance > 0 and 0 < mean < 1:
        worth = min(worth, mean * (1 - mean) / variance)
    worth *= (scipy.stats.norm.ppf(0.975) / scipy.stats.t.ppf(0.975, len(sums) - 1)) ** 2
    hits, misses = worth * mean, worth * (1 - mean)
    low = scipy.stats.beta.ppf(0.025, hits, misses + 1) if hits else 0.0
    high = scipy.stats.beta.ppf(0.975, hits + 1, misses) if misses else 1.0
    return float(low), float(high)


def believability(key: Path, files: Iterable[Path]) -> Believability:
    """A rating r counts as (5 - r) / 4, weighted by its rater's experience.

    The 95% intervals are by rater, since one person's ratings hang together.
    """
    study, clips = _read_key(key)
    experience, ratings = _read_ratings(files, study, clips)
    rows: list[DriverIndex] = []
    for driver in dict.fromkeys(clip["driver"] for clip in clips.values()):
        own = [
            ((5 - rating) / 4, experience[rater], rater)
            for (rater, clip), rating in ratings.items()
            if clips[clip]["driver"] == driver
        ]
        index, interval = None, None
        if own:
            shares, weights, raters = zip(*own, strict=True)
            index = float(np.average(shares, weights=weights))
            interval = share_interval(shares, weights, raters)
        rows.append({"driver": driver, "index": index, "interval": interval, "ratings": len(own)})
    rows.sort(key=lambda row: (-(row["index"] or 0), row["driver"]))
    confidence = sum(experience.values()) / len(experience) / 5
    return {"raters": len(experience), "confidence": confidence, "drivers": rows}
