"""The table of a decision maker's trial, as in Finley's table 5."""

from collections.abc import Sequence

from carrace_gym.reports.tables import Record, Table


def trial_table(contenders: Sequence[Record], conditions: str = "") -> Table:
    columns = {"Driver": "{name}", "Score": "{score}", "The decision maker's lead": "{lead}"}
    note = f"With 95% intervals. Each lead is paired, race by race. {conditions}".strip()
    table = Table.of("Decision maker", contenders, columns, note)
    table.rows[0][-1] = ""  # it has no lead over itself
    return table
