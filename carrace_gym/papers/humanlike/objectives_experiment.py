"""Sections 6.5 and 6.6.1.1 of the thesis: score and likeness, apart and together."""

import itertools

import numpy as np

from carrace_gym.agents.interface import AgentLike
from carrace_gym.evolve.front import front_of, load_front
from carrace_gym.experiments.experiment import Claim, Experiment, Plots, Result, grid
from carrace_gym.experiments.runner import Runner
from carrace_gym.papers import THESIS
from carrace_gym.papers.claims import counted, within
from carrace_gym.papers.humanlike.experiments import RECIPE, on_its_track
from carrace_gym.reports import plots
from carrace_gym.reports.tables import Table
from carrace_gym.runs.recipes import read_variants
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.stats.estimates import estimate

_NOISES = ("no noise", "noise")
_BOTH = ["score", "histo1"]
# The mean Histo1 error at the end of the thesis's runs, in thousands.
_PUBLISHED = {
    "score, no noise": 279.0,
    "score, noise": 138.1,
    "histo1, no noise": 71.65,
    "histo1, noise": 5.486,
}


def _values(result: Result, label: str, metric: str) -> Numbers:
    return np.array([run[metric] for run in result["alone"][label]])


class ObjectivesExperiment(Experiment):
    """Sections 6.5 and 6.6.1.1: runs on score, Histo1 and both, with and without noise."""

    paper = THESIS
    edition = 2

    def measure(self, runner: Runner) -> Result:
        def measured(agent: AgentLike) -> dict[str, float]:
            return on_its_track(agent, "histo1", runner.races(100))

        variants = {label: RECIPE | own for label, own in read_variants("objectives").items()}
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

    def tables(self, result: Result) -> dict[str, Table]:
        rows = {
            label: [
                estimate(_values(result, label, "score"), least=0),
                estimate(_values(result, label, "histo1") / 1000, least=0),
                f"{error:.2f}",
            ]
            for label, error in _PUBLISHED.items()
        }
        header = ["Evolved for", "Score", "Histo1 error, thousands", "In the thesis"]
        return {"single-objective": grid(header, rows)}

    def plots(self, result: Result) -> Plots:
        return {"merged-fronts": plots.front_plot(result["fronts"], _BOTH)}

    def claims(self, result: Result) -> list[Claim]:
        claims = []
        for section, aim in (("6.5.1", "score"), ("6.5.2", "histo1")):
            without, noisy = f"{aim}, no noise", f"{aim}, noise"
            cuts = _values(result, without, "histo1") - _values(result, noisy, "histo1")
            theirs = f"{_PUBLISHED[without] - _PUBLISHED[noisy]:.0f}"
            what = f"Evolved for {aim}: thousands by which noise cuts the Histo1 error"
            claims.append(
                within(f"Section {section}", what, theirs, estimate(cuts / 1000), least=0)
            )
        score = estimate(_values(result, "histo1, noise", "score"))
        what = "Evolved for histo1 with noise, it hardly scores"
        claims.append(within("Section 6.5.2", what, "close to 0", score, most=3))
        fronts = result["fronts"]
        beaten = [
            any(
                own["score"] >= other["score"] and own["histo1"] <= other["histo1"]
                for own in fronts["noise"]
            )
            for other in fronts["no noise"]
        ]
        what = "% of the merged front without noise that the one with noise dominates"
        return [
            *claims,
            within("Section 6.6.1.1", what, "nearly all", counted(100 * np.mean(beaten)), 75),
        ]
