"""The docs' defaults, read from the code."""

import dataclasses
import inspect
import json
import re
from typing import Unpack

from carrace_gym import Physics, RaceConfig
from carrace_gym.agents.families.opponents.rival import Rival
from carrace_gym.agents.families.table import EVOLVABLE, make_family
from carrace_gym.evolve.optimisers.table import OPTIMISERS, optimiser_named
from carrace_gym.evolve.settings import Evolution
from carrace_gym.learn.settings import NetworkTraining
from carrace_gym.reports.tables import Table
from carrace_gym.runs.recipes import read_variants
from carrace_gym.runs.settings import RACE_DEFAULTS, RunSettings
from carrace_gym.sim.config import RaceOptions
from carrace_gym.sim.presets import CIRCUIT_ENV, ENVS
from carrace_gym.validation.settings import SettingsTable


def _fields(kind: object) -> dict[str, object]:
    fields = (each for each in dataclasses.fields(kind) if each.default is not dataclasses.MISSING)
    return {each.name: each.default for each in fields}


def _of_a_race(**options: Unpack[RaceOptions]) -> dict[str, object]:
    config = RaceConfig(**options)
    filled = {"max_episode_steps": config.steps, "rangefinders": config.layout.rangefinders}
    return _fields(RaceConfig) | config.options() | options | filled


_SOURCES = {
    "race": _of_a_race() | {"circuit": None},
    "circuit": _of_a_race(**ENVS[CIRCUIT_ENV]),
    "physics": _fields(Physics),
    "run": RACE_DEFAULTS | _fields(RunSettings),
    "evolution": _fields(Evolution),
    "training": _fields(NetworkTraining) | {"symmetric": None},
    "rival": _fields(Rival),
}


def _written(value: object) -> str:
    if isinstance(value, bool | None):
        return f"`{value}`"
    return f"{value:,.10g}" if isinstance(value, int | float) else f"`{json.dumps(value)}`"


def with_defaults(source: str, table: str) -> str:
    """Fill in each row's second cell, unless its settings' defaults depend on something else."""

    def filled(row: re.Match[str]) -> str:
        values = [_SOURCES[source].get(name) for name in re.findall(r"`(\w+)`", row[1])]
        if not values or any(value in (None, "", ()) for value in values):
            return row[0]
        return f"|{row[1]}| {', '.join(map(_written, values))} |"

    return re.sub(r"^\|([^|]*)\|[^|]*\|", filled, table, flags=re.MULTILINE)


def _listed(settings: SettingsTable) -> str:
    flat = {k: v for k, v in settings.items() if k != "model"} | settings.get("model", {})
    return ", ".join(f"`{name}` {_written(value).strip('`')}" for name, value in flat.items())


def default_tables() -> dict[str, Table]:
    families = [[f"`{name}`", _listed(_fields(make_family(name)))] for name in EVOLVABLE]
    optimisers = [
        [
            f"`{name}`",
            " ".join(str(inspect.getdoc(optimiser_named(name))).split("\n\n")[0].split()),
            _listed(_fields(optimiser_named(name))),
        ]
        for name in OPTIMISERS
    ]
    algorithms = [[f"`{name}`", _listed(own)] for name, own in read_variants("train").items()]
    return {
        "family-defaults": Table(
            "", ["Family", "Settings"], [row for row in families if row[1]], numeric=False
        ),
        "optimiser-defaults": Table(
            "",
            ["Optimiser", "What it is", "Settings and their defaults"],
            optimisers,
            numeric=False,
        ),
        "training-defaults": Table(
            "",
            ["Algorithm", "Its default settings, including those in `model`"],
            algorithms,
            numeric=False,
        ),
    }
