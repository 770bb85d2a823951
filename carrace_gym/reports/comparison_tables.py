"""The plain data of a comparison or a tournament, as tables and as CSV."""

import csv
import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from carrace_gym.io import migrations
from carrace_gym.reports.conditions import Provenance, in_words, matchups_on
from carrace_gym.reports.tables import Table, shown
from carrace_gym.runtime.versions import versions
from carrace_gym.sim.circuits.loading import expanded
from carrace_gym.sim.config import ground_type
from carrace_gym.sim.state.arrays import Numbers

Summary = dict[str, Any]  # what `carrace compare --json` prints

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MOST_LISTED_MATCHES = 66  # those of twelve agents


def summary_of(provenance: Provenance, forfeits: Mapping[str, str]) -> Summary:
    """What every summary begins with."""
    conditions = provenance.conditions
    summary = vars(provenance) | {"rules": conditions["rules"], "versions": versions()}
    if conditions["circuit"]:
        summary["circuits"] = expanded(conditions["circuit"])
    return summary | {"forfeits": dict(sorted(forfeits.items()))}


def _provenance(summary: Summary, races: int) -> Provenance:
    notes = (summary.get(name, {}) for name in ("trained_otherwise", "assumed", "helped"))
    return Provenance(races, summary["seed"], migrations.conditions_of_summary(summary), *notes)


def comparison_tables(summary: Summary) -> list[Table]:
    """The tables that the command prints. A long list of matches is left to the report."""
    tables = [score_table(summary)] if summary.get("agents") else []
    if matches := summary.get("matches"):
        tables += [match_table(summary)] * (len(matches) <= _MOST_LISTED_MATCHES)
        tables.append(placing_table(summary))
    return tables + [forfeit_table(summary)] * bool(summary["forfeits"])


def forfeit_table(summary: Summary) -> Table:
    rows = [[name, error] for name, error in summary["forfeits"].items()]
    note = "These entries failed. None of their races counts, for them or for their opponents."
    return Table("Forfeits", ["Entry", "Error"], rows, note, numeric=False)


def _scores(summary: Summary) -> list[str]:
    return [*matchups_on(ground_type(summary.get("circuits"))), "competition_score"]


def overall_name(summary: Summary) -> str:
    return ground_type(summary.get("circuits")).score_name


def score_table(summary: Summary) -> Table:
    header = [
        "Agent",
        "Solo",
        *(f"v {name}" for name in _scores(summary)[1:-1]),
        overall_name(summary),
        "µs",
        "Pareto",
    ]
    rows = [
        [
            agent["name"],
            *(shown(agent[name]) for name in _scores(summary)),
            f"{agent['microseconds_a_decision']:.3f}",
            str(agent["pareto_rank"]),
        ]
        for agent in summary["agents"]
    ]
    note = (
        f"Mean scores with 95% intervals; {_provenance(summary, summary['races'])} "
        "µs: the time of a decision. Pareto: the rank by score and time."
    )
    return Table("Scores", header, rows, note)


def placing_table(summary: Summary) -> Table:
    header = ["Agent", "Won", "Drawn", "Lost", "For", "Against", "Rating", "95% interval"]
    rows = [
        [
            placing["name"],
            *(str(placing[count]) for count in ("wins", "draws", "losses")),
            *(f"{placing[points]:.1f}" for points in ("points_for", "points_against")),
            f"{placing['rating']:.0f}",
            "{:.0f} to {:.0f}".format(*placing["rating_interval"]),
        ]
        for placing in summary["placings"]
    ]
    provenance = _provenance(summary, summary.get("match_races") or summary["races"])
    both_seats = {**provenance.conditions, "seat": 0}
    note = (
        f"Each pair runs {provenance.races:,} races from each seat, on equal terms: seed "
        f"{provenance.seed}, {in_words(both_seats)}. A match is drawn unless the lead is "
        "significant (paired t-test, 5% with Holm's adjustment). Ratings are Bradley-Terry "
        "strengths on Elo's scale."
    )
    if "agents" not in summary:
        note += provenance.training_note()
    return Table("Round robin", header, rows, note)


def match_table(summary: Summary) -> Table:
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
        for match in summary["matches"]
    ]
    return Table("Matches", header, rows, "Won, drawn and lost count races.")


def lead_matrix(summary: Summary) -> tuple[list[str], Numbers]:
    """The names in the order of their placings, and each row's mean lead over each column."""
    names = [placing["name"] for placing in summary["placings"]]
    leads = np.full((len(names), len(names)), np.nan)
    for match in summary["matches"]:
        row, column = names.index(match["first"]), names.index(match["second"])
        leads[row, column], leads[column, row] = match["lead"]["mean"], -match["lead"]["mean"]
    return names, leads


def difference_table(summary: Summary) -> Table:
    rows = [
        [pair["first"], pair["second"], shown(pair["lead"]), _p_value(pair["p_value"])]
        for pair in summary["differences"]
    ]
    note = "Paired t-tests over the shared seeds, with Holm's adjustment."
    return Table(
        f"Differences in {overall_name(summary)}", ["Agent", "Other", "Lead", "p"], rows, note
    )


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def spreadsheet_text(cell: str) -> str:
    """The apostrophe keeps a spreadsheet from running it as a formula."""
    return "'" + cell if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def comparison_csv(summary: Summary) -> str:
    """A row an agent, with plain numbers. The byte-order mark lets spreadsheets read any name."""
    placings = {placing["name"]: placing for placing in summary.get("placings", [])}
    shared: dict[str, Any] = {
        key: summary[key] for key in ("races", "seed", "match_races") if key in summary
    }
    for name, value in summary["conditions"].items():
        if name == "circuit":
            value = " ".join(value or ())
        shared[name] = json.dumps(value) if isinstance(value, dict | list) else value
    rows = []
    for agent in summary["agents"]:
        name = agent["name"]
        row = {"name": name}
        row |= {
            f"{of}_{part}": agent[of][part]
            for of in _scores(summary)
            for part in ("mean", "margin")
        }
        row |= {key: agent[key] for key in ("microseconds_a_decision", "pareto_rank")}
        if placings:
            row |= {key: placings[name][key] for key in ("wins", "draws", "losses", "rating")}
        otherwise = summary["trained_otherwise"].get(name)
        notes = {"trained_otherwise": otherwise, "assumed": summary["assumed"].get(name)}
        rows.append(row | shared | notes | {"forfeit": None})
    rows += [{"name": name, **shared, "forfeit": why} for name, why in summary["forfeits"].items()]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(
        {k: spreadsheet_text(v) if isinstance(v, str) else v for k, v in row.items()}
        for row in rows
    )
    return "\ufeff" + text.getvalue()
