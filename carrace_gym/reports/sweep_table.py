"""A sweep's runs, with a row for each combination of settings."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from carrace_gym.reports.conditions import ALL_MATCHUPS, in_words
from carrace_gym.reports.tables import Record, Table
from carrace_gym.sim.config import ground_type
from carrace_gym.stats.estimates import estimate


def sweep_table(folder: Path, runs: Sequence[Record]) -> Table:
    """Each run has a `label`, its `conditions`, and the `end` of its curve, empty if it failed."""
    matchups = [name for name in ALL_MATCHUPS if any(name in run["end"] for run in runs)]
    rows = []
    for label, conditions in {run["label"]: run["conditions"] for run in runs}.items():
        own = [run["end"] for run in runs if run["label"] == label]
        scores = ([end[name] for end in own if name in end] for name in matchups)
        least = ground_type(conditions["circuit"]).least_score
        cells = [str(estimate(each, least=least)) if each else "" for each in scores]
        rows.append([label, f"{sum(map(bool, own))} of {len(own)}", *cells, in_words(conditions)])
    note = (
        "The end of each learning curve, with 95% intervals over the seeds. For the curves: "
        f"carrace compare --curves {shlex.quote(str(folder))}/* --html report.html"
    )
    return Table(str(folder), ["Settings", "Runs done", *matchups, "Conditions"], rows, note)
