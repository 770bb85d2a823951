"""A league as tables, and as CSV."""

import csv
import io

from carrace_gym.arena.comparison import settings_on
from carrace_gym.arena.league import League
from carrace_gym.arena.tables import Table, ground, shown

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _scores(league: League) -> list[str]:
    return [*settings_on(league.get("circuits")), "competition_score"]


def overall_name(league: League) -> str:
    return "Mean progress" if "circuits" in league else "CompetitionScore"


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
