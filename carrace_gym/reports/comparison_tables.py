"""The plain data of a comparison or a tournament, as tables and as CSV."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from carrace_gym.io import migrations
from carrace_gym.reports.conditions import Provenance, in_words, matchups_on
from carrace_gym.reports.exports import csv_text
from carrace_gym.reports.tables import Column, Record, Table
from carrace_gym.runtime.versions import versions
from carrace_gym.sim.circuits.loading import expanded
from carrace_gym.sim.config import ground_type
from carrace_gym.sim.state.arrays import Numbers

Summary = dict[str, Any]  # what `carrace compare --json` prints

_MOST_LISTED_MATCHES = 66  # those of twelve agents
_OUTCOMES = {"Won": "{wins}", "Drawn": "{draws}", "Lost": "{losses}"}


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


def printed_tables(summary: Summary) -> list[Table]:
    """A long list of matches is left to the report."""
    tables = [score_table(summary)] if summary.get("agents") else []
    if summary.get("matches"):
        if len(summary["matches"]) <= _MOST_LISTED_MATCHES:
            tables.append(match_table(summary))
        tables.append(placing_table(summary))
    if summary["forfeits"]:
        tables.append(forfeit_table(summary))
    return tables


def forfeit_table(summary: Summary) -> Table:
    rows = [[name, error] for name, error in summary["forfeits"].items()]
    note = "These entries failed. None of their races counts, for them or for their opponents."
    return Table("Forfeits", ["Entry", "Error"], rows, note, numeric=False)


def _matchups(summary: Summary) -> list[str]:
    return list(matchups_on(ground_type(summary.get("circuits"))))


def overall_name(summary: Summary) -> str:
    return ground_type(summary.get("circuits")).score_name


def score_table(summary: Summary) -> Table:
    columns = {
        "Agent": "{name}",
        "Solo": "{solo}",
        **{f"v {name}": "{" + name + "}" for name in _matchups(summary)[1:]},
        overall_name(summary): "{competition_score}",
        "µs": "{microseconds_a_decision:.3f}",
        "Pareto": "{pareto_rank}",
    }
    note = (
        f"Mean scores with 95% intervals; {_provenance(summary, summary['races'])} "
        "µs: the time to decide, each step. Pareto: the rank by score and time."
    )
    return Table.of("Scores", summary["agents"], columns, note)


def placing_table(summary: Summary) -> Table:
    columns = {
        "Agent": "{name}",
        **_OUTCOMES,
        "For": "{points_for:.1f}",
        "Against": "{points_against:.1f}",
        "Rating": "{rating:.0f}",
        "95% interval": "{rating_interval[0]:.0f} to {rating_interval[1]:.0f}",
    }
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
    return Table.of("Round robin", summary["placings"], columns, note)


def match_table(summary: Summary) -> Table:
    columns: dict[str, Column] = {
        "Agent": "{first}",
        "Opponent": "{second}",
        "Points": "{first_score[mean]:.2f} : {second_score[mean]:.2f}",
        "Lead": "{lead}",
        **_OUTCOMES,
        "p": _p_value,
    }
    return Table.of("Matches", summary["matches"], columns, "Won, drawn and lost count races.")


def difference_table(summary: Summary) -> Table:
    return Table.of(
        f"Differences in {overall_name(summary)}",
        summary["differences"],
        {"Agent": "{first}", "Other": "{second}", "Lead": "{lead}", "p": _p_value},
        "Paired t-tests over the shared seeds, with Holm's adjustment.",
    )


def _p_value(pair: Record) -> str:
    return "<0.001" if pair["p_value"] < 0.001 else f"{pair['p_value']:.3f}"


class LeadMatrix(NamedTuple):
    names: list[str]  # in the order of their placings
    leads: Numbers  # each row's mean lead over each column
    most: float  # the lead that gets the strongest colour


def lead_matrix(summary: Summary) -> LeadMatrix:
    names = [placing["name"] for placing in summary["placings"]]
    leads = np.full((len(names), len(names)), np.nan)
    for match in summary["matches"]:
        row, column = names.index(match["first"]), names.index(match["second"])
        leads[row, column] = match["lead"]["mean"]
        leads[column, row] = -leads[row, column]
    return LeadMatrix(names, leads, np.nanmax(leads, initial=1.0))


def comparison_csv(summary: Summary) -> str:
    """A row an agent, with plain numbers. The byte-order mark lets spreadsheets read any name."""
    placings = {placing["name"]: placing for placing in summary.get("placings", [])}
    shared: dict[str, object] = {
        key: summary[key] for key in ("races", "seed", "match_races") if key in summary
    }
    for name, value in summary["conditions"].items():
        shared[name] = json.dumps(value) if isinstance(value, dict | list) else value
    shared["circuit"] = " ".join(summary["conditions"]["circuit"] or ())
    rows = []
    for agent in summary["agents"]:
        name = agent["name"]
        row = {"name": name}
        for score in (*_matchups(summary), "competition_score"):
            row |= {f"{score}_{part}": agent[score][part] for part in ("mean", "margin")}
        row |= {key: agent[key] for key in ("microseconds_a_decision", "pareto_rank")}
        if placings:
            row |= {key: placings[name][key] for key in ("wins", "draws", "losses", "rating")}
        notes = {key: summary[key].get(name) for key in ("trained_otherwise", "assumed")}
        rows.append(row | shared | notes | {"forfeit": None})
    rows += [{"name": name, **shared, "forfeit": why} for name, why in summary["forfeits"].items()]
    return "\ufeff" + csv_text(list(rows[0]), rows)
