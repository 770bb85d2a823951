"""CMA-ES, from Hansen's `cma` package."""

import warnings
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from carrace_gym.evolve.optimisers.base import LARGEST_POPULATION, Fitness, Genomes, Optimiser, Plan
from carrace_gym.validation.checks import between, finite_array

FULL_COVARIANCE_UP_TO = 200  # genes


@dataclass(kw_only=True)
class CmaEs(Optimiser):
    """CMA-ES, from the zero genome. Above 200 parameters, its covariance is `diagonal`."""

    name = "cma"
    libraries = ("cma",)
    population: Annotated[int, between(6, LARGEST_POPULATION)] = 64
    step: Annotated[float, between(1e-9, 100)] = 1.0
    diagonal: bool | None = None

    def begin(self, genes: int, seed: int, plan: Plan | None = None) -> None:
        super().begin(genes, seed, plan)
        self._start(np.zeros(genes) if self.plan.start is None else self.plan.start, self.step)

    def _start(self, mean: Genomes, step: float) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that it cannot plot without matplotlib
            import cma

        self._origin = {"generation": self.generation, "mean": mean.tolist(), "step": step}
        self._told: list[list[float]] = []
        random = self.generator()
        options = {
            "popsize": self.population,
            "CMA_diagonal": self.genes > FULL_COVARIANCE_UP_TO
            if self.diagonal is None
            else self.diagonal,
            # The default for many genes judges the step by two samples, which noise misleads.
            "AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA,
            # With these, cma leaves numpy's global generator alone and writes nothing.
            "randn": lambda *shape: random.standard_normal(shape),
            "seed": np.nan,
            "verbose": -9,
        }
        self._strategy = cma.CMAEvolutionStrategy(mean, step, options)

    def ask(self) -> Genomes:
        self._asked = self._strategy.ask()
        return np.array(self._asked)

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        self._strategy.tell(self._asked, (-fitness).tolist())
        self._told.append(fitness.tolist())
        super().tell(genomes, fitness)

    def best_genomes(self) -> Genomes:
        return np.vstack([self._strategy.mean, self.members])

    def state(self) -> dict[str, Any]:
        # cma can only be saved by pickling, so keep what it was told, and tell it all again.
        return {
            "origin": self._origin,
            "told": self._told,
            "mean": self._strategy.mean.tolist(),
            "step": float(np.mean(self._strategy.stds)),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.generation = int(state["origin"]["generation"])
        self._start(np.array(state["origin"]["mean"], np.float64), state["origin"]["step"])
        for fitness in finite_array("told", state["told"], 1e300):
            self.tell(self.ask(), fitness)
        mean = finite_array("mean", state["mean"], 1e300).reshape(self.genes)
        if not np.allclose(self._strategy.mean, mean):
            warnings.warn(
                "This version of cma or numpy draws differently, so the run goes on from its "
                "stored mean and step, and learns its covariance anew.",
                stacklevel=2,
            )
            self._start(mean, state["step"])
