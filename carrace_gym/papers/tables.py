"""A table that the experiments of several papers share."""

from collections.abc import Mapping, Sequence

from carrace_gym.reports.tables import Table
from carrace_gym.stats.estimates import estimate


def means_table(result: Mapping[str, Sequence[float]], measure: str) -> Table:
    rows = [[label, str(estimate(values, least=0))] for label, values in result.items()]
    return Table("", ["Settings", measure], rows)
