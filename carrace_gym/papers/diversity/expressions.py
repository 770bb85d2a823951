"""Expression trees as data: a node to a number, in prefix order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Tree: TypeAlias = list[float]

# Each function's count of arguments, and how it is printed.
FUNCTIONS = (
    (2, "({} + {})"),
    (2, "({} - {})"),
    (2, "({} * {})"),
    (2, "div({}, {})"),
    (2, "min({}, {})"),
    (2, "max({}, {})"),
    (1, "sin({})"),
    (1, "cos({})"),
    (1, "tanh({})"),
)
# A node below the first function's code is a constant.
FIRST_FUNCTION, FIRST_INPUT = 1000, 2000
ADD, SUBTRACT, MULTIPLY, DIVIDE, MIN, MAX, SIN, COS, TANH = range(
    FIRST_FUNCTION, FIRST_FUNCTION + len(FUNCTIONS)
)
DEEPEST = 17  # levels, of which the root is the first

ARITIES = {float(FIRST_FUNCTION + index): arity for index, (arity, _) in enumerate(FUNCTIONS)}


def arity(node: float) -> int:
    return ARITIES.get(node, 0)


def subtree_end(tree: Sequence[float], start: int = 0) -> int:
    """One past the last node of the subtree that begins at `start`."""
    wanted = 1
    for index in range(start, len(tree)):
        wanted += arity(tree[index]) - 1
        if wanted == 0:
            return index + 1
    raise ValueError("a function in a tree lacks an argument.")


def depth(tree: Sequence[float]) -> int:
    below: list[int] = []
    for node in reversed(tree):
        count = ARITIES.get(node, 0)
        if count == 0:
            below.append(1)
        else:
            below.append(1 + (max(below.pop(), below.pop()) if count == 2 else below.pop()))
    return below[0]


def formula(tree: Sequence[float], inputs: Sequence[str]) -> str:
    texts: list[str] = []
    for node in reversed(tree):
        if node >= FIRST_INPUT:
            texts.append(inputs[int(node) - FIRST_INPUT])
        elif node >= FIRST_FUNCTION:
            count, pattern = FUNCTIONS[int(node) - FIRST_FUNCTION]
            texts.append(pattern.format(*(texts.pop() for _ in range(count))))
        else:
            texts.append(str(np.float32(node)))
    return texts[0]


@dataclass(frozen=True)
class Grammar:
    """A genome has room for `nodes` nodes of each of its `trees`, and zeros where there is none."""

    trees: int
    nodes: int
    inputs: int

    def trees_of(self, genome: NDArray[np.floating]) -> list[Tree]:
        rows = genome.reshape(self.trees, self.nodes).tolist()
        return [row[: subtree_end(row)] for row in rows]

    def genome_of(self, trees: Iterable[Tree]) -> NDArray[np.float64]:
        rows = np.zeros((self.trees, self.nodes))
        for row, tree in zip(rows, trees, strict=True):
            row[: len(tree)] = tree
        return rows.ravel()

    def check(self, tree: Tree) -> None:
        symbols = {node for node in tree if node >= FIRST_FUNCTION} - ARITIES.keys()
        if unknown := symbols.difference(range(FIRST_INPUT, FIRST_INPUT + self.inputs)):
            raise ValueError(f"the node {unknown.pop():g} is no constant, function or input.")
        if depth(tree) > DEEPEST:
            raise ValueError(f"a tree is deeper than {DEEPEST} levels.")
