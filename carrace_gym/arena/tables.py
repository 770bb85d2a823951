"""Tables of results, as text for the terminal, the report and the docs."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from carrace_gym.arena.comparison import settings_on
from carrace_gym.arena.league import League
from carrace_gym.arena.statistics import Estimate
from carrace_gym.sim.measures import MEASURES

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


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


def _scores(league: League) -> list[str]:
    return [*settings_on(league.get("circuits")), "competition_score"]


def overall_name(league: League) -> str:
    return "Mean progress" if "circuits" in league else "CompetitionScore"


def ground(rules: str, circuits: Sequence[str] | None) -> str:
    if not circuits:
        return f"rules {rules}"
    return f"on {', '.join(circuits)}" if len(circuits) <= 5 else f"on {len(circuits)} circuits"


def score_table(league: League) -> Table:
    header = [
        "Agent",
        "Solo",
        *(f"v {name}" for name in _scores(league)[1:-1]),
        overall_name(league),
        "µs",
        "Pareto",
    ]
    rows = [
        [
            agent["name"],
            *(shown(agent[name]) for name in _scores(league)),
            f"{agent['microseconds_a_decision']:.3f}",
            str(agent["pareto_rank"]),
        ]
        for agent in league["agents"]
    ]
    options = "".join(f", {name} {value}" for name, value in league.get("options", {}).items())
    note = (
        f"Mean scores with 95% intervals; {league['races']:,} races a figure, "
        f"seed {league['seed']}, {ground(league['rules'], league.get('circuits'))}{options}. "
        "µs: the time of a decision. "
        "Pareto: the rank by score and time."
    )
    return Table("Scores", header, rows, note)


def placing_table(league: League) -> Table:
    header = ["Agent", "Won", "Drawn", "Lost", "For", "Against", "Rating", "95% interval"]
    rows = [
        [
            placing["name"],
            *(str(placing[count]) for count in ("wins", "draws", "losses")),
            *(f"{placing[points]:.1f}" for points in ("points_for", "points_against")),
            f"{placing['rating']:.0f}",
            "{:.0f} to {:.0f}".format(*placing["rating_interval"]),
        ]
        for placing in league["placings"]
    ]
    note = (
        f"Each pair runs {league['races']:,} races from each seat. A match is drawn unless the "
        "lead is significant (paired t-test, 5% with Holm's adjustment). Ratings are "
        "Bradley-Terry strengths on Elo's scale."
    )
    return Table("Round robin", header, rows, note)


def match_table(league: League) -> Table:
    header = ["Agent", "Opponent", "Points", "Lead", "Won", "Drawn", "Lost", "p"]
    rows = [
        [
            match["first"],
            match["second"],
            f"{match['first_score']['mean']:.2f} : {match['second_score']['mean']:.2f}",
            shown(match["lead"]),
            *(str(match[count]) for count in ("wins", "draws", "losses")),
            _p_value(match["p_value"]),
        ]
        for match in league["matches"]
    ]
    return Table("Matches", header, rows, "Won, drawn and lost count races.")


def difference_table(league: League) -> Table:
    rows = [
        [pair["first"], pair["second"], shown(pair["lead"]), _p_value(pair["p_value"])]
        for pair in league["differences"]
    ]
    note = "Paired t-tests over the shared seeds, with Holm's adjustment."
    return Table(
        f"Differences in {overall_name(league)}", ["Agent", "Other", "Lead", "p"], rows, note
    )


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


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def league_csv(league: League) -> str:
    """A row an agent, with plain numbers. The byte-order mark lets spreadsheets read any name."""
    placings = {placing["name"]: placing for placing in league.get("placings", [])}
    rows = []
    for agent in league["agents"]:
        name = agent["name"]
        # The apostrophe keeps a spreadsheet from running a name as a formula.
        row = {"name": "'" + name if name.lstrip(" ").startswith(_FORMULA_STARTS) else name}
        row |= {
            f"{of}_{part}": agent[of][part] for of in _scores(league) for part in ("mean", "margin")
        }
        row |= {key: agent[key] for key in ("microseconds_a_decision", "pareto_rank")}
        if placings:
            row |= {key: placings[name][key] for key in ("wins", "draws", "losses", "rating")}
        rows.append(row | {key: league[key] for key in ("races", "seed", "rules")})
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return "\ufeff" + text.getvalue()
