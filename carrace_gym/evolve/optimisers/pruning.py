"""An evolution strategy that finds out which of a network's inputs matter."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from carrace_gym.evolve.optimisers.base import Genomes
from carrace_gym.evolve.optimisers.es import EvolutionStrategy, group_sizes
from carrace_gym.validation.checks import between

_SMALLEST = 0.1  # an input that has been pruned can still come back
_LATER_LAYERS = 0.5


@dataclass(kw_only=True)
class PruningStrategy(EvolutionStrategy):
    """`es` for a network: each input's weights shrink, and take steps by how large they still are.

    The weights of an input that does not help then fade, and so does the noise that they add to
    every sample. The shrinking is that of the group lasso. In another family, each gene counts as
    an input.
    """

    name = "pruning-es"
    step: Annotated[float, between(1e-9, 100)] = 0.8
    final_step: Annotated[float, between(1e-9, 100)] | None = 0.6
    learning_rate: Annotated[float, between(0, 100)] = 0.25
    pruning: Annotated[float, between(0, 1)] = 0.03

    def _input_sizes(self) -> tuple[NDArray[np.bool_], Genomes]:
        """For each gene, whether it is in the first layer, and the size of its input's weights."""
        inputs = np.arange(self.genes) if self.plan.inputs is None else self.plan.inputs
        return inputs >= 0, group_sizes(self.mean, inputs)

    def _gene_steps(self) -> Genomes:
        is_first, sizes = self._input_sizes()
        shares = np.maximum(sizes / sizes[is_first].mean(), _SMALLEST)
        return np.where(is_first, np.sqrt(shares), _LATER_LAYERS)

    def _regularise(self, ties: float) -> None:
        is_first, sizes = self._input_sizes()
        self.mean -= is_first * self._rate * self.pruning * self.mean / sizes.clip(_SMALLEST)
