"""Sections 6.5 and 6.6.1.1 of the thesis: score and likeness, apart and together."""

import itertools

import numpy as np

from carrace_gym.agents.interface import AgentLike
from carrace_gym.evaluation.habits import HUMAN
from carrace_gym.evolve.front import front_of, load_front
from carrace_gym.experiments.experiment import Claim, Experiment, Plots, Result
from carrace_gym.experiments.runner import Runner
from carrace_gym.papers import THESIS
from carrace_gym.papers.claims import counted, within
from carrace_gym.papers.humanlike.experiments import habits_on
from carrace_gym.reports import plots
from carrace_gym.reports.tables import Table
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.stats.estimates import estimate

_RECIPE = read_recipe("builtin:thesis-front")
_NOISES = {"no noise": False, "noise": True}
_BOTH = ["score", "histo1"]
# The mean Histo1 error at the end of the thesis's runs.
_PUBLISHED = {
    "score, no noise": 279_000,
    "score, noise": 138_100,
    "histo1, no noise": 71_650,
    "histo1, noise": 5_486,
}


class ObjectivesExperiment(Experiment):
    """Sections 6.5 and 6.6.1.1: runs on score, Histo1 and both, with and without noise."""

    name = "objectives"
    paper = THESIS
    edition = 2

    def measure(self, runner: Runner) -> Result:
        def measured(agent: AgentLike) -> dict[str, float]:
            found = habits_on(_RECIPE["waypoints"], agent, runner.races(100)).mean()
            return {"score": float(found.score), "histo1": float(found.errors(HUMAN["human"])[0])}

        variants = {
            f"{' and '.join(aims)}, {label}": _RECIPE
            | {"objectives": aims, "family_settings": {"noise": noise}}
            for aims, (label, noise) in itertools.product(
                (["score"], ["histo1"], _BOTH), _NOISES.items()
            )
        }
        # The thesis merges the fronts of ten runs.
        runs = runner.runs(variants, {k: 40 if k in _PUBLISHED else 10 for k in variants})
        fronts = {}
        for label in _NOISES:  # merged by their selection races, and then measured on fresh ones
            own = (load_front(run).members for run in runs[f"score and histo1, {label}"])
            merged = front_of(list(itertools.chain(*own)), _BOTH)
            fronts[label] = [measured(member.agent) for member in merged.members]
        return {
            "alone": {label: list(map(measured, runs[label])) for label in _PUBLISHED},
            "fronts": fronts,
        }

    def _values(self, result: Result, label: str, metric: str) -> Numbers:
        return np.array([run[metric] for run in result["alone"][label]])

    def tables(self, result: Result) -> dict[str, Table]:
        rows = [
            [
                label,
                str(estimate(self._values(result, label, "score"), least=0)),
                str(estimate(self._values(result, label, "histo1") / 1000, least=0)),
                f"{error / 1000:.2f}",
            ]
            for label, error in _PUBLISHED.items()
        ]
        header = ["Evolved for", "Score", "Histo1 error, thousands", "In the thesis"]
        return {"single-objective": Table("", header, rows)}

    def plots(self, result: Result) -> Plots:
        return {"merged-fronts": plots.front_plot(result["fronts"], _BOTH)}

    def claims(self, result: Result) -> list[Claim]:
        claims = []
        for section, aim in (("6.5.1", "score"), ("6.5.2", "histo1")):
            labels = [f"{aim}, {noise}" for noise in _NOISES]
            cut = estimate(np.subtract(*(self._values(result, k, "histo1") for k in labels)) / 1000)
            theirs = f"{(_PUBLISHED[labels[0]] - _PUBLISHED[labels[1]]) / 1000:.0f}"
            what = f"Evolved for {aim}: thousands by which noise cuts the Histo1 error"
            claims.append(within(f"Section {section}", what, theirs, cut, least=0))
        score = estimate(self._values(result, "histo1, noise", "score"))
        what = "Evolved for histo1 with noise, it hardly scores"
        claims.append(within("Section 6.5.2", what, "close to 0", score, most=3))
        plain, noisy = (result["fronts"][label] for label in _NOISES)
        beaten = [
            any(
                own["score"] >= other["score"] and own["histo1"] <= other["histo1"] for own in noisy
            )
            for other in plain
        ]
        what = "% of the merged front without noise that the one with noise dominates"
        return [
            *claims,
            within("Section 6.6.1.1", what, "nearly all", counted(100 * np.mean(beaten)), 75),
        ]
