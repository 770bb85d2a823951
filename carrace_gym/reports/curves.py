"""Learning curves over training seeds."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.files import read_agent
from carrace_gym.io import migrations
from carrace_gym.io.run_folder import Run
from carrace_gym.jit.cache import digest
from carrace_gym.reports.conditions import conditions_of_run, in_words, matchups_on
from carrace_gym.sim.config import ground_type
from carrace_gym.stats.estimates import estimate
from carrace_gym.validation.checks import unknown
from carrace_gym.validation.settings import SettingsTable

AXES = ("steps", "seconds")
_MAY_DIFFER = ("seed", "tensorboard")
_METHOD_NAMES = {
    **{name: name.upper() for name in ("ppo", "a2c", "dqn", "sac", "td3")},
    **{"cma": "CMA-ES", "es": "OpenAI-ES", "plus": "(μ+λ)-ES", "nsga2": "NSGA-II"},
    **{"genetic": "genetic algorithm", "gp": "genetic programming", "random": "random search"},
    "pruning-es": "pruning ES",
}


@dataclass(frozen=True)
class Curve:
    """Runs that differ only in their seed. Each list has an entry for each point of the curve."""

    label: str
    seeds: list[int]
    steps: list[float]  # env steps of the learner, as a mean over the seeds
    seconds: list[float]  # wall time, without the time spent on measuring
    mean: list[float]
    margin: list[float | None]  # the 95% interval over the seeds
    least: float | None = 0.0  # below which no score can lie


def fingerprint(agent: Controller) -> str:
    return digest(agent.family, agent.genome.tobytes())


def learning_curves(
    folders: Iterable[str | os.PathLike[str]],
    measure: str = "competition",
    names: Mapping[str, str] | None = None,
) -> list[Curve]:
    """Group runs by their settings. `measure` is a matchup, or "competition" for their mean.

    `names` are those of some agents, by `fingerprint`. The curve of one such run has its name too.
    """
    groups: dict[str, dict[int, Run]] = defaultdict(dict)
    games = set()
    for run in map(Run, folders):
        settings = migrations.renamed(run.describe()["settings"])
        if not run.history():
            raise ValueError(f"The run in {run.folder} has no learning curve yet.")
        chosen = {k: v for k, v in settings.items() if k not in _MAY_DIFFER and v is not None}
        group = groups[json.dumps(json.loads(json.dumps(chosen), parse_int=float), sort_keys=True)]
        if settings["seed"] in group:
            raise ValueError(
                f"{run.folder} and {group[settings['seed']].folder} have the same settings and "
                "seed, so they are not two samples. Leave one out."
            )
        group[settings["seed"]] = run
        # A curve takes random waypoints.
        games.add(in_words(conditions_of_run(settings) | {"waypoints": None}))
        ground = ground_type(settings.get("circuit"))
        own = list(matchups_on(ground))
        if measure not in (*own, "competition"):
            raise unknown(f"measure for {run.folder}:", measure, [*own, "competition"])
        matchups = own if measure == "competition" else [measure]
    if len(games) > 1:
        raise ValueError(f"Scores from different games share no plot: {'; '.join(sorted(games))}.")
    labels = _labels(
        [next(iter(group.values())).describe()["settings"] for group in groups.values()]
    )
    curves = []
    for group, label in zip(groups.values(), labels, strict=True):
        first, *others = group.values()
        if labels.count(label) > 1:  # they are from before and after an edit of a user's function
            label = f"{label}, as in {first.folder.absolute().name}"
        if names and not others and first.agent_file.exists():
            name = names.get(fingerprint(read_agent(first.agent_file)))
            label = f"{name}: {label}" if name else label
        # Like runs have their points at the same stages, though some may be unfinished.
        stages = list(zip(*(run.history() for run in group.values()), strict=False))
        scores = [
            estimate([np.mean([point[name] for name in matchups]) for point in stage])
            for stage in stages
        ]
        steps, seconds = (
            [float(np.mean([point[axis] for point in stage])) for stage in stages] for axis in AXES
        )
        means, margins = [score.mean for score in scores], [score.margin for score in scores]
        curves.append(
            Curve(label, sorted(group), steps, seconds, means, margins, ground.least_score)
        )
    return curves


def _method(settings: SettingsTable) -> str:
    """Such as "CMA-ES, 16-neuron MLP"."""
    method = settings.get("algorithm") or settings["optimiser"]
    family = settings.get("family")
    hidden = (settings.get("family_settings") or settings).get("hidden")
    if hidden is not None and family in (None, "mlp", "continuous-mlp"):
        sizes = f"{hidden[0]}-neuron" if len(hidden) == 1 else "×".join(map(str, hidden))
        family = f"{sizes} MLP" if hidden else "linear policy"
    elif family:
        family = f"{family} controller"
    return ", ".join(filter(None, [_METHOD_NAMES.get(method, method), family]))


def _labels(all_settings: Sequence[SettingsTable]) -> list[str]:
    """Name each run by its method, and by the settings in which it differs from its like."""
    methods = list(map(_method, all_settings))
    labels = []
    flat = [dict(_flattened(settings)) for settings in all_settings]
    for method, own in zip(methods, flat, strict=True):
        alike = [each for each, other in zip(flat, methods, strict=True) if other == method]
        differing = [
            f"{name.rpartition('.')[2]}={value}"
            for name, value in own.items()
            if name not in _MAY_DIFFER
            and not {"digest", "behaviour"} & set(name.split("."))
            and any(each.get(name) != value for each in alike)
        ]
        labels.append(", ".join([method, *differing]))
    return labels


def _flattened(settings: SettingsTable) -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from ((f"{name}.{below}", each) for below, each in _flattened(value))
        else:
            yield name, "+".join(map(str, value)) if isinstance(value, list) else str(value)
