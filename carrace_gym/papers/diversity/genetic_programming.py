"""Genetic programming under NSGA-II, after section II-D of Agapitos et al."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, TypeVar

import numpy as np

from carrace_gym.evolve.optimisers.base import Genomes
from carrace_gym.evolve.optimisers.nsga2 import NondominatedSorting
from carrace_gym.papers.diversity import expressions as ex
from carrace_gym.papers.diversity.expressions import Tree
from carrace_gym.validation.checks import between, whole_number

Option = TypeVar("Option")

_CONSTANT_SHARE = 0.25  # of the leaves
_CONSTANT_STEP = 0.1
_LARGEST_CONSTANT = 100.0
_GROWN_DEPTH = 3
_LAST_GENERATIONS, _TOURNAMENT_GROWTH = 10, 1.2
_FUNCTIONS = list(ex.ARITIES)
_WITH_ARITY = {count: [each for each in _FUNCTIONS if ex.arity(each) == count] for count in (1, 2)}


def _subtree(tree: Tree, at: int) -> Tree:
    return tree[at : ex.subtree_end(tree, at)]


def _grafted(tree: Tree, at: int, subtree: Tree) -> Tree:
    """The tree, with this subtree in place of the one that begins at `at`."""
    return tree[:at] + subtree + tree[ex.subtree_end(tree, at) :]


class TreeBuilder:
    """Grows trees, and mutates them in six ways with no crossover, as the paper does."""

    def __init__(self, inputs: int, random: np.random.Generator) -> None:
        self._inputs, self._random = inputs, random
        self.mutations: tuple[Callable[[Tree], Tree], ...] = (
            self.one_node,
            self.all_nodes,
            self.swap,
            self.grow,
            self.truncate,
            self.nudge,
        )

    def _below(self, count: int) -> int:
        return int(count * self._random.random())

    def _one_of(self, options: Sequence[Option]) -> Option:
        return options[self._below(len(options))]

    def _node(self, arity: int) -> float:
        if arity:
            return self._one_of(_WITH_ARITY[arity])
        if self._random.random() < _CONSTANT_SHARE:
            return round(self._random.uniform(-2, 2), 3)
        return float(ex.FIRST_INPUT + self._below(self._inputs))

    def tree(self, depth: int, full: bool, root: bool = True) -> Tree:
        """A full tree has all its leaves at `depth`; in another, any node may be a leaf."""
        if depth == 1 or not (full or root or self._random.random() < 0.5):
            return [self._node(0)]
        function = self._one_of(_FUNCTIONS)
        below = (self.tree(depth - 1, full, root=False) for _ in range(ex.arity(function)))
        return [function, *(node for branch in below for node in branch)]

    def _place(self, tree: Tree, wanted: Callable[[float], bool]) -> int | None:
        places = [index for index, node in enumerate(tree) if wanted(node)]
        return self._one_of(places) if places else None

    def one_node(self, tree: Tree) -> Tree:
        at = self._below(len(tree))
        return [*tree[:at], self._node(ex.arity(tree[at])), *tree[at + 1 :]]

    def all_nodes(self, tree: Tree) -> Tree:
        """Replace every node of one subtree."""
        at = self._below(len(tree))
        return _grafted(tree, at, [self._node(ex.arity(node)) for node in _subtree(tree, at)])

    def swap(self, tree: Tree) -> Tree:
        if (at := self._place(tree, lambda node: ex.arity(node) == 2)) is None:
            return tree
        first = _subtree(tree, at + 1)
        second = _subtree(tree, at + 1 + len(first))
        return _grafted(tree, at, [tree[at], *second, *first])

    def grow(self, tree: Tree) -> Tree:
        """A new subtree takes the place of a node, which becomes one of its leaves."""
        at = self._below(len(tree))
        grown = self.tree(_GROWN_DEPTH, full=False)
        leaf = self._place(grown, lambda node: ex.arity(node) == 0) or 0
        return _grafted(tree, at, _grafted(grown, leaf, _subtree(tree, at)))

    def truncate(self, tree: Tree) -> Tree:
        if (at := self._place(tree, lambda node: ex.arity(node) > 0)) is None:
            return tree
        return _grafted(tree, at, [self._node(0)])

    def nudge(self, tree: Tree) -> Tree:
        if (at := self._place(tree, lambda node: node < ex.FIRST_FUNCTION)) is None:
            return tree
        constant = round(self._random.normal(tree[at], _CONSTANT_STEP), 3)
        return _grafted(tree, at, [max(-_LARGEST_CONSTANT, min(constant, _LARGEST_CONSTANT))])


@dataclass(kw_only=True)
class GeneticProgramming(NondominatedSorting):
    """Each child has one mutation, and a Poisson number more with mean `extra_mutations`."""

    name = "gp"
    for_trees = True
    population: int = 500
    # It grows by a fifth in each of the last ten generations.
    tournament: Annotated[int, between(1, 1000)] = 7
    first_depth: int = 8
    depth_limit: Annotated[int, between(2, ex.DEEPEST)] = ex.DEEPEST
    extra_mutations: Annotated[float, between(0, 100)] = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("first_depth", self.first_depth, 2, min(self.depth_limit, 10))

    @property
    def _grammar(self) -> ex.Grammar:
        assert isinstance(self.plan.grammar, ex.Grammar)  # `begin` has seen to that
        return self.plan.grammar

    def first_generation(self) -> Genomes:
        """Ramped half-and-half: as many of each depth, and half of those full."""
        grammar = self._grammar
        builder = TreeBuilder(grammar.inputs, self.generator())

        def small_enough(depth: int, full: bool) -> Tree:
            tree = builder.tree(depth, full)
            return tree if len(tree) <= grammar.nodes else small_enough(depth - 1, full)

        def genome(index: int) -> Genomes:
            depth = 2 + index // 2 % (self.first_depth - 1)
            full = index % 2 == 0
            return grammar.genome_of(small_enough(depth, full) for _ in range(grammar.trees))

        return np.array([genome(index) for index in range(self.population)])

    def tournament_size(self) -> int:
        late = self.generation - max(self.plan.generations - _LAST_GENERATIONS, 0) + 1
        return round(self.tournament * _TOURNAMENT_GROWTH ** min(max(late, 0), _LAST_GENERATIONS))

    def children(self, random: np.random.Generator) -> Genomes:
        grammar = self._grammar
        builder = TreeBuilder(grammar.inputs, random)

        def child(parent: Genomes) -> Genomes:
            trees = grammar.trees_of(parent)
            for _ in range(1 + random.poisson(self.extra_mutations)):
                which, mutation = random.integers([len(trees), len(builder.mutations)])
                tree = builder.mutations[mutation](trees[which])
                if len(tree) <= grammar.nodes and ex.depth(tree) <= self.depth_limit:
                    trees[which] = tree
            return grammar.genome_of(trees)

        return np.array([child(each) for each in self.parents(random, self.tournament_size())])
