"""The thesis's study of its genetic algorithm's settings."""

import numpy as np

from carrace_gym.experiments.experiment import Claim, Experiment, Result
from carrace_gym.experiments.runner import Runner
from carrace_gym.papers import THESIS
from carrace_gym.papers.claims import lead
from carrace_gym.papers.tables import means_table
from carrace_gym.reports.tables import Table
from carrace_gym.runs.recipes import read_variants
from carrace_gym.sim.state.arrays import Numbers

_OPERATORS = read_variants("operators")
_CHOSEN = "crossover 0.8, mutation 0.2"


class OperatorsExperiment(Experiment):
    """Sections 4.3.1 and 4.3.2: the genetic algorithm by its crossover and mutation rates."""

    paper = THESIS

    def measure(self, runner: Runner) -> Result:
        return {
            label: [runner.evaluate(run, "sensible", 500).score.mean for run in runs]
            for label, runs in runner.runs(_OPERATORS, seeds=8).items()
        }

    def tables(self, result: Result) -> dict[str, Table]:
        return {self.name: means_table(result, "Score against sensible")}

    def claims(self, result: Result) -> list[Claim]:
        def pooled(start: str, without: tuple[str, ...]) -> Numbers:
            """A mean for each seed."""
            labels = [each for each in result if start in each and each not in without]
            return np.asarray(np.mean([result[label] for label in labels], axis=0))

        uncrossed, unmutated = "crossover 0, mutation 0.2", "crossover 0.8, mutation 0"
        crossed = pooled("mutation 0.2", (uncrossed,))
        higher = pooled("crossover 0.8", (unmutated, _CHOSEN))
        chosen = result[_CHOSEN]
        return [
            lead("Section 4.3.1", "Points that crossover adds", crossed, result[uncrossed]),
            lead(
                "Section 4.3.2",
                "Points that a mutation rate of 0.2 adds to none",
                chosen,
                result[unmutated],
            ),
            lead("Section 4.3.2", "Its lead over the higher rates", chosen, higher),
        ]
