"""Tables of results, as text for the terminal, the report and the docs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from carrace_gym.arena.statistics import Estimate
from carrace_gym.sim.measures import MEASURES


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    numeric: bool = True  # whether all columns but the first are set to the right

    def columns(self, kept: Sequence[int]) -> "Table":
        header, *rows = ([line[index] for index in kept] for line in (self.header, *self.rows))
        return Table(self.title, header, rows, self.note, self.numeric)


def markdown(table: Table) -> str:
    rule = ["---", *["--:" if table.numeric else "---"] * (len(table.header) - 1)]
    return "\n".join(f"| {' | '.join(line)} |" for line in (table.header, rule, *table.rows))


def shown(fields: Mapping[str, Any]) -> str:
    return str(Estimate(**fields))


def ground(rules: str, circuits: Sequence[str] | None) -> str:
    if not circuits:
        return f"rules {rules}"
    return f"on {', '.join(circuits)}" if len(circuits) <= 5 else f"on {len(circuits)} circuits"


def figure_table(
    title: str, drivers: Mapping[str, Mapping[str, float]], columns: Sequence[str], note: str
) -> Table:
    rows = [
        [name, *(_number(each[column]) for column in columns)] for name, each in drivers.items()
    ]
    return Table(title, ["Driver", *columns], rows, note)


def behaviour_table(drivers: Mapping[str, Mapping[str, Mapping[str, Any]]]) -> Table:
    """From each driver's estimates, as plain data."""
    rows = [[name, *(shown(each[name]) for each in drivers.values())] for name in MEASURES]
    note = "Means over races, with 95% intervals. Collisions count the steps in contact."
    return Table("Behaviour", ["Measure", *drivers], rows, note)


def trial_table(contenders: Sequence[Mapping[str, Any]]) -> Table:
    rows = [[each["name"], shown(each["score"]), shown(each["lead"])] for each in contenders]
    rows[0][-1] = ""
    note = "On held-out races, with 95% intervals. Each lead is paired, race by race."
    return Table("Decision maker", ["Driver", "Progress", "The decision maker's lead"], rows, note)


def speed_table(speeds: Sequence[Mapping[str, Any]]) -> Table:
    rows = [
        [
            each["ours"],
            f"{each['steps_per_second'] / 1e6:.2f}",
            each["yardstick"],
            f"{each['yardstick_steps_per_second'] / 1e6:.2f}",
            f"{each['ratio']:.2f}",
            f"{each['target']:g}",
        ]
        for each in speeds
    ]
    header = ["Ours", "M steps/s", "Against", "M steps/s", "Ratio", "Aim"]
    return Table("Speed", header, rows, "On one thread unless it says otherwise.")


def cost_table(costs: Mapping[str, float]) -> Table:
    rows = [[name, _number(value)] for name, value in costs.items()]
    return Table("Costs", ["Cost", "Measured"], rows)


def _number(value: float) -> str:
    return f"{value:,.{0 if abs(value) >= 100 else 2}f}"
