"""The families by name. This package's `__init__` enters the built-in ones."""

from typing import Any

from carrace_gym.agents.family import Family
from carrace_gym.runtime.plugins import find, register
from carrace_gym.validation.settings import build

SCRIPTED: dict[str, type[Family]] = {}
EVOLVABLE: dict[str, type[Family]] = {}
FAMILIES: dict[str, type[Family]] = {}  # all of those, and the ones that are made from others


def make_family(name: str, /, **settings: Any) -> Family:
    """Make a family of controllers, such as `make_family("mlp", hidden=[16])`.

    Args:
        name: That of a built-in family, or of one that was added.
        settings: Values for its fields.

    Returns:
        The family. Its `genes` is the length of a genome.
    """
    return build(find("family", name, FAMILIES), settings, name)


def add_family(family: type[Family]) -> None:
    """Make a family of your own known by its `name`, to evolution and to agent files.

    Args:
        family: A subclass of `Family`.
    """
    register("family", family, FAMILIES)
    EVOLVABLE[family.name] = family
