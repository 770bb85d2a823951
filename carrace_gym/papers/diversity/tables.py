"""The table of the behaviour measures."""

from collections.abc import Mapping

from carrace_gym.reports.tables import Record, Table, shown
from carrace_gym.sim.measures import MEASURES


def behaviour_table(drivers: Mapping[str, Mapping[str, Record]], conditions: str = "") -> Table:
    """The behaviour measures, from each driver's estimates as plain data."""
    rows = [[name, *(shown(each[name]) for each in drivers.values())] for name in MEASURES]
    note = f"Means with 95% intervals. Collisions count the steps in contact. {conditions}".strip()
    return Table("Behaviour", ["Measure", *drivers], rows, note)
