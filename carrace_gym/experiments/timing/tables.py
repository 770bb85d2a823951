"""The tables of speeds and of costs."""

from collections.abc import Mapping, Sequence

from carrace_gym.reports.tables import Record, Table, number_text


def speed_table(speeds: Sequence[Record]) -> Table:
    rows = [
        [
            each["ours"],
            _rate(each["steps_per_second"]),
            each["yardstick"],
            _rate(each["yardstick_steps_per_second"]),
            f"{each['ratio']:.{2 if each['ratio'] >= 0.1 else 3}f}",
            f"{each['target']:g}",
        ]
        for each in speeds
    ]
    header = ["Ours", "Steps/s", "Against", "Steps/s", "Ratio", "Target"]
    return Table("Speed", header, rows, "On one thread unless it says otherwise.")


def _rate(steps: float) -> str:
    """To three digits."""
    return f"{float(f'{steps:.3g}'):,.0f}"


def cost_table(costs: Mapping[str, float]) -> Table:
    rows = [[name, number_text(value)] for name, value in costs.items()]
    return Table("Costs", ["Cost", "Measured"], rows)
