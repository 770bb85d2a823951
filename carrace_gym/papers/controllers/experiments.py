"""The scores of chapter 4 of the thesis, and of the competition's simulator."""

import dataclasses
import itertools
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from carrace_gym.agents.families.designed.behavior import Behavior
from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.comparison import compare
from carrace_gym.experiments.experiment import Claim, Experiment, Plots, Result
from carrace_gym.experiments.runner import Runner
from carrace_gym.papers import THESIS
from carrace_gym.papers.claims import AGREES, apart, counted, near_value, within
from carrace_gym.papers.controllers.published import (
    ORIGINAL_SCORES,
    TABLE_4_2,
    TABLE_4_4,
    TABLE_4_7,
)
from carrace_gym.reports import plots
from carrace_gym.reports.comparison_tables import match_table, placing_table, score_table
from carrace_gym.reports.tables import Table, shown
from carrace_gym.runs.recipes import read_variants
from carrace_gym.sim.field.ground import Field
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.stats.estimates import Estimate, estimate

_SETTINGS = ("alone", "v `sensible`", "v `combined`")
PARTS = [field.name for field in dataclasses.fields(Behavior)]


class OriginalExperiment(Experiment):
    """The scripted drivers, beside the competition's own simulator and table 4.2."""

    name = "original"
    paper = THESIS

    def measure(self, runner: Runner) -> Result:
        played = [runner.evaluate(agent, other, 20_000) for agent, other, *_ in ORIGINAL_SCORES]
        return {
            "pairings": [[vars(each.score), vars(each.opponent_score)] for each in played],
            "ring": {name: vars(runner.evaluate(name, rules="ring").score) for name in TABLE_4_2},
        }

    def tables(self, result: Result) -> dict[str, Table]:
        rows = [
            [agent, opponent or "", shown(own), f"{mean:.2f}"]
            + ([shown(other), f"{other_mean:.2f}"] if opponent else ["", ""])
            for (own, other), (agent, opponent, mean, _, other_mean, _) in zip(
                result["pairings"], ORIGINAL_SCORES, strict=True
            )
        ]
        header = ["Car 0", "Car 1", "Car 0 here", "original", "Car 1 here", "original"]
        return {"original": Table("", header, rows)}

    def claims(self, result: Result) -> list[Claim]:
        return [
            near_value("Table 4.2", f"`{name}` alone", mean, result["ring"][name])
            for name, mean in TABLE_4_2.items()
        ]


class ControllersExperiment(Experiment):
    """The neural and the behaviour-based controller, evolved anew as in tables 4.1 and 4.3."""

    name = "controllers"
    paper = THESIS
    edition = 2

    def measure(self, runner: Runner) -> Result:
        # The runs of `behavior` vary far more.
        runs = runner.runs(read_variants("controllers"), {"neural": 24, "behavior": 80})

        def over_seeds(agents: list[Path], opponents: Iterable[AgentLike | None]) -> Result:
            pairs = zip(agents, opponents, strict=False)
            return vars(
                estimate([runner.evaluate(*pair, 500, rules="ring").score.mean for pair in pairs])
            )

        result = {}
        for (family, own), others in zip(runs.items(), reversed(runs.values()), strict=True):
            scripted = (None, "greedy", "sensible", "combined")
            opponents: list[Iterable[AgentLike | None]] = [*map(itertools.repeat, scripted), others]
            result[family] = [over_seeds(own, each) for each in opponents]
        return result

    def tables(self, result: Result) -> dict[str, Table]:
        rows = [[family, *map(shown, scores)] for family, scores in result.items()]
        return {"controllers": Table("", ["Family", *TABLE_4_4], rows)}

    def claims(self, result: Result) -> list[Claim]:
        return [
            near_value("Table 4.4", f"`{family}`, {setting}", published[column], ours)
            for column, (family, scores) in enumerate(result.items())
            for (setting, published), ours in zip(TABLE_4_4.items(), scores, strict=True)
        ]


class PartsExperiment(Experiment):
    """Table 4.7: the bundled `behavior`, with each combination of its parts switched on."""

    name = "parts"
    paper = THESIS

    def measure(self, runner: Runner) -> Result:
        agents = {
            bits: load_agent(
                "behavior", **{p: bit == "1" for p, bit in zip(PARTS, bits, strict=True)}
            )
            for bits in TABLE_4_7
        }
        standings = sorted(compare(agents, **runner.races()), key=lambda each: each.name)
        return {each.name: [vars(r.score) for r in each.results.values()] for each in standings}

    def _gains(self, result: Result) -> Numbers:
        """For each part and setting: our mean gain from switching it on, and the thesis's."""
        ours = [[each["mean"] for each in row] for row in result.values()]
        both = np.stack([ours, list(TABLE_4_7.values())], axis=-1)
        on = np.array([[bit == "1" for bit in bits] for bits in TABLE_4_7])
        return np.array([both[part].mean(0) - both[~part].mean(0) for part in on.T])

    def tables(self, result: Result) -> dict[str, Table]:
        header = ["Solo", "thesis", "v sensible", "thesis", "v combined", "thesis"]
        rows = []
        for bits, scores in result.items():
            rows.append([bits])
            for ours, theirs in zip(scores, TABLE_4_7[bits], strict=True):
                rows[-1] += [shown(ours), f"{theirs:.2f}"]
        effects = [
            [part, *(f"{gain:+.2f}" for gain in gains.ravel())]
            for part, gains in zip(PARTS, self._gains(result), strict=True)
        ]
        return {
            "part-effects": Table("", ["Part", *header], effects),
            "parts": Table("", ["Parts", *header], rows),
        }

    def claims(self, result: Result) -> list[Claim]:
        claims = []
        for column, setting in enumerate(_SETTINGS):
            cells = [(TABLE_4_7[bits][column], row[column]) for bits, row in result.items()]
            near = sum(near_value("", "", *cell).verdict == AGREES for cell in cells)
            what = f"Combinations whose score agrees, {setting}"
            claims.append(within("Table 4.7", what, "32", counted(near), least=28))
        # A gain is a difference of two means of 16 scores.
        margins = (
            np.hypot.reduce([[each["margin"] for each in row] for row in result.values()]) / 16
        )
        for part, own in zip(PARTS, self._gains(result), strict=True):
            for setting, (ours, theirs), margin in zip(_SETTINGS, own, margins, strict=True):
                what = f"The gain from `{part}`, {setting}"
                found = Estimate(ours, margin, None, 32)
                claims.append(
                    within("Table 4.7", what, f"{theirs:+.2f}", found, theirs - 1, theirs + 1)
                )
        return claims


class LeagueExperiment(Experiment):
    """Tables 4.8 to 4.11: scores, costs and a round robin, with the bundled agents."""

    name = "league"
    paper = THESIS

    def measure(self, runner: Runner) -> Result:
        return {
            "league": compare(Field.league, tournament=True, **runner.races()).summary(),
            "planner": compare(
                ("planner", "champion"), tournament=True, **runner.races(runner.size(400, 8))
            ).summary(),
            "ring": compare(
                ("neural", "greedy", "sensible"), rules="ring", **runner.races()
            ).summary(),
        }

    def tables(self, result: Result) -> dict[str, Table]:
        scores, matches = score_table(result["league"]), match_table(result["league"])
        planner = [row for row in score_table(result["planner"]).rows if row[0] == "planner"]
        rows = sorted([*scores.rows, *planner], key=lambda row: -float(row[4].split()[0]))
        league = Table("", scores.header, rows)
        champion = [row for row in matches.rows if "champion" in row[:2]]
        return {
            "league": league.columns(range(5)),
            "ring": score_table(result["ring"]).columns(range(4)),
            "placings": placing_table(result["league"]),
            "champion": Table("", matches.header, champion + match_table(result["planner"]).rows),
            "costs": league.columns((0, 5)),
        }

    def plots(self, result: Result) -> Plots:
        return {
            "matrix": plots.matrix_plot(result["league"]),
            "cost": plots.pareto_plot(result["league"]),
        }

    def claims(self, result: Result) -> list[Claim]:
        score = {each["name"]: each["competition_score"] for each in result["league"]["agents"]}
        gone = "the competition's entries are not available"
        return [
            near_value(
                "Table 4.8",
                "CompetitionScore of `behavior`",
                19.558,
                score["behavior"],
            ),
            apart(
                "Table 4.8",
                "The best entry, and `champion`",
                "20.54",
                shown(score["champion"]),
                "they are different agents",
            ),
            apart("Tables 4.9 to 4.11", "Pareto ranks and round robin", "", "", gone),
        ]
