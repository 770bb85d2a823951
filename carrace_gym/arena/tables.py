"""A league's tables, as text for the terminal, the report and the docs."""

import csv
import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from carrace_gym.arena.comparison import SETTINGS
from carrace_gym.arena.league import League
from carrace_gym.arena.statistics import Estimate

_SCORES = (*SETTINGS, "competition_score")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


def shown(fields: Mapping[str, Any]) -> str:
    return str(Estimate(**fields))


def score_table(league: League) -> Table:
    header = ["Agent", "Solo", "v sensible", "v combined", "CompetitionScore", "µs", "Pareto"]
    rows = [
        [
            agent["name"],
            *(shown(agent[name]) for name in _SCORES),
            f"{agent['microseconds_a_decision']:.3f}",
            str(agent["pareto_rank"]),
        ]
        for agent in league["agents"]
    ]
    note = (
        f"Mean points with 95% intervals; {league['races']:,} races a figure, "
        f"seed {league['seed']}, rules {league['rules']}. µs: the time of a decision. "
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
    return Table("Differences in CompetitionScore", ["Agent", "Other", "Lead", "p"], rows, note)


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
        row |= {f"{of}_{part}": agent[of][part] for of in _SCORES for part in ("mean", "margin")}
        row |= {key: agent[key] for key in ("microseconds_a_decision", "pareto_rank")}
        if placings:
            row |= {key: placings[name][key] for key in ("wins", "draws", "losses", "rating")}
        rows.append(row | {key: league[key] for key in ("races", "seed", "rules")})
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return "\ufeff" + text.getvalue()
