"""The scores of chapter 4 of the thesis, and of the competition's simulator."""

import itertools
import math
from collections.abc import Iterable
from pathlib import Path

from carrace_gym.agents.compiling import compiled
from carrace_gym.agents.families.designed.scripted import sensible, waiting
from carrace_gym.agents.interface import AgentLike
from carrace_gym.evaluation.comparison import compare
from carrace_gym.experiments.experiment import Claim, Experiment, Plots, Result, grid
from carrace_gym.experiments.runner import Runner
from carrace_gym.papers import THESIS
from carrace_gym.papers.claims import apart, near_value
from carrace_gym.papers.controllers.published import (
    ORIGINAL_SCORES,
    TABLE_4_2,
    TABLE_4_4,
)
from carrace_gym.reports import plots
from carrace_gym.reports.comparison_tables import match_table, placing_table, score_table
from carrace_gym.reports.tables import Table, shown
from carrace_gym.runs.recipes import read_variants
from carrace_gym.sim.field.ground import Field
from carrace_gym.sim.observation.field import DIAGONAL
from carrace_gym.sim.observation.readings import Readings
from carrace_gym.stats.estimates import estimate


def _imagining(seen: Readings) -> int:
    """The original's `combined`, which alone still gives way: to a car that it imagines at 0, 0."""
    x, y = seen.waypoint_position
    is_beaten = math.hypot(x, y) < seen.waypoint_distance * DIAGONAL
    return waiting(seen) if is_beaten else sensible(seen)


class OriginalExperiment(Experiment):
    """The scripted drivers, beside the competition's own simulator and table 4.2."""

    paper = THESIS
    edition = 2

    def measure(self, runner: Runner) -> Result:
        played = [runner.evaluate(agent, other, 20_000) for agent, other, *_ in ORIGINAL_SCORES]
        return {
            "pairings": [[vars(each.score), vars(each.opponent_score)] for each in played],
            "ring": {name: vars(runner.evaluate(name, rules="ring").score) for name in TABLE_4_2},
            "imagining": vars(runner.evaluate(compiled(_imagining), rules="ring").score),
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
        *others, combined = (
            near_value("Table 4.2", f"`{name}` alone", mean, result["ring"][name])
            for name, mean in TABLE_4_2.items()
        )
        what = "`combined` alone, giving way to a car that it imagines at (0, 0)"
        return [
            *others,
            combined.because("the original imagines an opponent, as in the next row"),
            near_value("Table 4.2", what, TABLE_4_2["combined"], result["imagining"]),
        ]


class ControllersExperiment(Experiment):
    """The neural and the behaviour-based controller, evolved anew as in tables 4.1 and 4.3."""

    paper = THESIS
    edition = 3

    def measure(self, runner: Runner) -> Result:
        # The runs of `behavior` vary far more.
        runs = runner.runs(read_variants("controllers"), {"neural": 24, "behavior": 80})

        def over_seeds(agents: list[Path], opponents: Iterable[AgentLike | None]) -> Result:
            pairs = zip(agents, opponents, strict=False)
            scores = [runner.evaluate(*pair, 500, rules="ring").score.mean for pair in pairs]
            return vars(estimate(scores))

        scripted = [itertools.repeat(each) for each in (None, "greedy", "sensible", "combined")]
        return {
            family: [over_seeds(runs[family], opponents) for opponents in (*scripted, runs[other])]
            for family, other in itertools.permutations(runs)
        }

    def tables(self, result: Result) -> dict[str, Table]:
        return {self.name: grid(["Family", *TABLE_4_4], result, shown)}

    def claims(self, result: Result) -> list[Claim]:
        return [
            near_value("Table 4.4", f"`{family}`, {setting}", published[column], ours)
            for column, (family, scores) in enumerate(result.items())
            for (setting, published), ours in zip(TABLE_4_4.items(), scores, strict=True)
        ]


class LeagueExperiment(Experiment):
    """Tables 4.8 to 4.11: scores, costs and a round robin, with the bundled agents."""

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
