"""The thesis's own genome of `behavior`: ten genes as printed, and four evolved to suit them."""

import numpy as np
import scipy

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.families.designed.behavior import Behavior, Gene
from carrace_gym.evolve.objective import Objective
from carrace_gym.papers.controllers.published import PRINTED_GENES
from carrace_gym.runtime.versions import versions
from carrace_gym.sim.state.arrays import Numbers

_CURVE = slice(Gene.SPEED_A, Gene.SPEED_D + 1)
_BOUNDS = [(0, 12), (0, 40), (-3, 3), (-6, 8)]  # of a, b, c and d
_RACES = 32  # against each opponent


def thesis_genome(
    family: Behavior, generations: int = 30, threads: int | None = None
) -> Controller:
    """The speed curve is evolved for the CompetitionScore, so no published score has shaped it."""
    printed = np.array([PRINTED_GENES.get(gene.name, 0) for gene in Gene])

    def completed(curve: Numbers) -> Numbers:
        genome = printed.copy()
        genome[_CURVE] = curve
        return genome

    def losses(curves: Numbers) -> Numbers:
        # A new objective gives the same races, in which a parent and its child are compared.
        objective = Objective(races=_RACES, threads=threads)
        return -objective.of_genomes(family, [completed(curve) for curve in curves.T])

    found = scipy.optimize.differential_evolution(
        losses,
        _BOUNDS,
        maxiter=generations,
        popsize=8,
        tol=0,
        seed=0,
        polish=False,
        updating="deferred",
        vectorized=True,
    )
    made = {"method": "differential evolution of the speed curve", "versions": versions()}
    return Controller(family, completed(found.x), made)
