"""Finley's study of the settings of NSGA-II."""

from pathlib import Path

from carrace_gym.evolve.front import load_front
from carrace_gym.evolve.objective import Objective
from carrace_gym.experiments.experiment import Claim, Experiment, Result
from carrace_gym.experiments.runner import SEED, UNSEEN, Runner
from carrace_gym.papers import DECISION
from carrace_gym.papers.claims import lead
from carrace_gym.papers.tables import means_table
from carrace_gym.reports.tables import Table
from carrace_gym.runs.recipes import read_variants

FRONTS = read_variants("indices")
FINLEYS_CHOICE = "crossover 10, mutation 100"


class IndicesExperiment(Experiment):
    """Section 4.1: NSGA-II's fronts by its distribution indices and its population."""

    paper = DECISION
    extras = ("evolve",)
    edition = 2

    def measure(self, runner: Runner) -> Result:
        from pymoo.indicators.hv import HV

        shared = FRONTS[FINLEYS_CHOICE]
        task = {name: shared[name] for name in ("objectives", "opponents", "physics")}
        judge = Objective(circuit=UNSEEN, seed=SEED, threads=runner.threads, **task)
        volume = HV(ref_point=[0, 100])  # no progress, and a hundred steps against the walls

        def of(run: Path) -> float:
            agents = [member.agent for member in load_front(run).members]
            return float(volume(-judge.fresh_fitness(agents, runner.races(100)["races"]))) / 100

        return {label: list(map(of, runs)) for label, runs in runner.runs(FRONTS, seeds=24).items()}

    def tables(self, result: Result) -> dict[str, Table]:
        return {self.name: means_table(result, "Hypervolume")}

    def claims(self, result: Result) -> list[Claim]:
        *others, larger = (label for label in result if label != FINLEYS_CHOICE)
        pairs = [*((FINLEYS_CHOICE, other) for other in others), (larger, FINLEYS_CHOICE)]
        return [
            lead(
                "Section 4.1",
                f"The lead in hypervolume of ({better}) over ({worse})",
                result[better],
                result[worse],
            )
            for better, worse in pairs
        ]
