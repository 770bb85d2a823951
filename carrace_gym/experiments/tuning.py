"""The papers' studies of their optimisers' settings."""

from typing import Any

import numpy as np

from carrace_gym.evolve.front import load_front
from carrace_gym.evolve.objective import Objective
from carrace_gym.experiments.claims import Claim, within
from carrace_gym.experiments.experiment import DECISION, THESIS, Experiment
from carrace_gym.experiments.runner import SEED, Runner
from carrace_gym.reports.tables import Table
from carrace_gym.runs.recipes import read_variants
from carrace_gym.stats.estimates import estimate

_OPERATORS = read_variants("operators")
_CHOSEN = "crossover 0.8, mutation 0.2"
FRONTS = read_variants("indices")
FINLEYS_CHOICE = "crossover 10, mutation 100"


def _means_table(result: Any, measure: str) -> Table:
    rows = [[label, str(estimate(values, least=0))] for label, values in result.items()]
    return Table("", ["Settings", measure], rows)


class OperatorsExperiment(Experiment):
    """Sections 4.3.1 and 4.3.2: the genetic algorithm by its crossover and mutation rates."""

    name, paper = "operators", THESIS

    def measure(self, runner: Runner) -> Any:
        return {
            label: [runner.evaluate(run, "sensible", 500).score.mean for run in runs]
            for label, runs in runner.runs(_OPERATORS, seeds=8).items()
        }

    def tables(self, result: Any) -> dict[str, Table]:
        return {self.name: _means_table(result, "Score against sensible")}

    def claims(self, result: Any) -> list[Claim]:
        def pooled(start: str, without: tuple[str, ...]) -> Any:
            """A mean for each seed."""
            labels = [each for each in result if start in each and each not in without]
            return np.mean([result[label] for label in labels], axis=0)

        uncrossed, unmutated = "crossover 0, mutation 0.2", "crossover 0.8, mutation 0"
        crossed = pooled("mutation 0.2", (uncrossed,))
        higher = pooled("crossover 0.8", (unmutated, _CHOSEN))
        leads = (
            ("4.3.1", "Points that crossover adds", crossed, result[uncrossed]),
            (
                "4.3.2",
                "Points that a mutation rate of 0.2 adds to none",
                result[_CHOSEN],
                result[unmutated],
            ),
            ("4.3.2", "Its lead over the higher rates", result[_CHOSEN], higher),
        )
        return [
            within(f"Section {section}", what, "some", estimate(np.subtract(*scores)), least=0)
            for section, what, *scores in leads
        ]


class IndicesExperiment(Experiment):
    """Section 4.1: NSGA-II's fronts by its distribution indices and its population."""

    name, paper, extras = "indices", DECISION, ("evolve",)
    edition = 2

    def measure(self, runner: Runner) -> Any:
        from pymoo.indicators.hv import HV

        shared = FRONTS[FINLEYS_CHOICE]
        task = {name: shared[name] for name in ("objectives", "opponents", "physics")}
        judge = Objective(circuit="generated-1000..1199", seed=SEED, threads=runner.threads, **task)
        volume = HV(ref_point=[0, 100])  # no progress, and a hundred steps against the walls

        def of(run: Any) -> float:
            agents = [member.agent for member in load_front(run).members]
            return float(volume(-judge.fresh_fitness(agents, runner.races(100)["races"]))) / 100

        return {label: list(map(of, runs)) for label, runs in runner.runs(FRONTS, seeds=24).items()}

    def tables(self, result: Any) -> dict[str, Table]:
        return {self.name: _means_table(result, "Hypervolume")}

    def claims(self, result: Any) -> list[Claim]:
        *others, larger = (label for label in result if label != FINLEYS_CHOICE)
        pairs = [*((FINLEYS_CHOICE, other) for other in others), (larger, FINLEYS_CHOICE)]
        return [
            within(
                "Section 4.1",
                f"The lead in hypervolume of ({better}) over ({worse})",
                "some",
                estimate(np.subtract(result[better], result[worse])),
                least=0,
            )
            for better, worse in pairs
        ]
