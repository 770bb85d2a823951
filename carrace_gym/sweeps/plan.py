"""From a sweep's settings to its jobs."""

import contextlib
import dataclasses
import hashlib
import itertools
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from carrace_gym.agents.python.scripts import script_agent
from carrace_gym.evolve.settings import Evolution, evolution_from
from carrace_gym.io import migrations
from carrace_gym.io.run_folder import Run
from carrace_gym.learn.fast.learner import fast_ppo_settings
from carrace_gym.learn.settings import FAST_PPO, NetworkTraining, training_from
from carrace_gym.rollout.recording import recording_files
from carrace_gym.runs.inputs import FILE_SETTINGS, gather, with_each_name
from carrace_gym.runs.settings import RunSeed, RunSettings, spelled_out, with_changes
from carrace_gym.runtime.copies import independent_copy
from carrace_gym.runtime.extras import MissingExtraError, needs_extra
from carrace_gym.runtime.plugins import loaded_plugins
from carrace_gym.sim.functions.behaviour import Summary
from carrace_gym.sim.functions.records import ROLES, CarFunction, Record, stored_function
from carrace_gym.validation.checks import checked
from carrace_gym.validation.settings import Settings, SettingsTable

INPUTS = ".inputs"  # the folder, beside the runs, for copies of the files that settings name
MOST_RUNS = 10_000
_LONGEST_LABEL = 80


@dataclass(frozen=True)
class RunJob:
    """One run, with every file that it needs. Its paths are relative to the sweep's folder."""

    verb: str
    label: str
    settings: SettingsTable
    recordings: tuple[str, ...]
    files: Mapping[str, bytes] = field(repr=False)
    plugins: tuple[str, ...] = ()  # the Python files that the user has named
    behaviour: Summary | None = None  # of its family, if that is the user's

    @property
    def digest(self) -> str:
        """A hash that changes with any setting, any file, and the behaviour of any function."""
        settings = migrations.as_first_named(self.settings)
        parts = [self.verb, settings, self.recordings, *self.plugins, *(self.behaviour or ())]
        text = json.dumps(parts, sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:10]

    @property
    def name(self) -> str:
        return f"{_stem(self.label, self.verb)}-seed{self.settings['seed']}-{self.digest}"


def _stem(label: str, verb: str) -> str:
    return re.sub(r"[^\w.=,+-]+", "_", label, flags=re.ASCII)[:_LONGEST_LABEL].lstrip(".-") or verb


def defaults_of(run: Path, verb: str) -> dict[str, Any]:
    """A further seed takes the defaults that the earlier ones had, which may have changed since."""
    stored = migrations.run_settings(Run(run).settings(verb))
    filled_in = {name: value for name, value in stored.items() if name not in FILE_SETTINGS}
    return filled_in | {role: stored_function(stored.get(role), role) for role in ROLES}


def verb_of(settings: SettingsTable) -> str:
    """By the kind of its settings, if they tell."""
    if "algorithm" in settings:
        return "train"
    return "evolve" if settings.keys() & {"family", "optimiser"} else ""


def make_job(
    verb: str, label: str, settings: SettingsTable, recordings: Sequence[Path] = ()
) -> RunJob:
    settings = spelled_out(settings)
    inputs = gather(settings)
    own = with_each_name(
        settings,
        lambda _, value: f"{INPUTS}/{inputs.places[value]}" if value in inputs.places else value,
    )
    scripts = [source.file for source in filter(None, map(script_agent, inputs.places.values()))]
    plugins = dict.fromkeys([*map(inputs.add_script, loaded_plugins()), *scripts])
    shown = [inputs.add(path) for path in recordings]
    return RunJob(
        verb,
        label,
        own,
        tuple(f"{INPUTS}/{place}" for place in shown),
        {f"{INPUTS}/{place}": content for place, content in inputs.files.items()},
        tuple(f"{INPUTS}/{place}" for place in plugins),
    )


def _checked(verb: str, settings: SettingsTable, has_recordings: bool) -> RunSettings:
    """Finds all that can be known to be wrong with a run before it begins."""
    task: RunSettings
    if verb == "evolve":
        task = evolution_from(settings)
        task.check_all_is_used(has_recordings)
    else:
        task = training_from(settings)
        if isinstance(task, NetworkTraining) and task.algorithm == FAST_PPO:
            fast_ppo_settings(task)
        elif isinstance(task, NetworkTraining):
            with contextlib.suppress(MissingExtraError):  # only a cluster's workers need torch
                with needs_extra("learn"):
                    from carrace_gym.learn.models import check_model_settings
                check_model_settings(task)
    task.fixed_opponents()
    return task


@dataclass(frozen=True, kw_only=True)
class Sweep(Settings):
    """A run for each `variant`, each combination of the values in `vary`, and each seed."""

    verb: str = ""
    seeds: Annotated[tuple[RunSeed, ...], Meta(min_length=1)] = (0,)
    settings: SettingsTable = field(default_factory=dict)
    vary: SettingsTable = field(default_factory=dict)
    variant: Mapping[str, SettingsTable] = field(default_factory=dict)  # each may have a verb
    recordings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if any("seed" in table for table in (self.settings, self.vary, *self.variant.values())):
            raise ValueError("settings, vary and variant take no seed: list those in seeds.")
        runs = len(self.seeds) * math.prod(len(values) for _, values in _axes(self.vary))
        runs *= max(len(self.variant), 1)
        if runs > MOST_RUNS:
            raise ValueError(
                f"This sweep has {runs:,} runs, and at most {MOST_RUNS:,} are allowed."
            )

    def jobs(self, folder: Path | None = None) -> list[RunJob]:
        """Runs that the `folder` holds are checked with the defaults that they were made with."""
        axes = dict(_axes(self.vary))
        jobs: dict[str, RunJob] = {}
        recordings = recording_files(self.recordings) if self.recordings else []
        variants = self.variant or {"": {}}
        for (name, variant), *values in itertools.product(variants.items(), *axes.values()):
            settings = with_changes(self.settings, variant)
            words = [name] if name else []
            for keys, value in zip(axes, values, strict=True):
                shown = "+".join(map(str, value)) if isinstance(value, list) else value
                words.append(f"{keys[-1]}={CarFunction.of(shown) if callable(shown) else shown}")
                for key in reversed(keys):
                    value = {key: value}
                settings = with_changes(settings, value)
            try:
                first = self._first_job(",".join(words), settings, recordings, folder)
            except ValueError as error:
                raise ValueError(f"With {', '.join(words)}: {error}" if words else error) from None
            for seed in self.seeds:
                job = dataclasses.replace(first, settings={**first.settings, "seed": seed})
                jobs.setdefault(job.digest, job)
        return list(jobs.values())

    def _first_job(
        self, label: str, settings: dict[str, Any], recordings: list[Path], folder: Path | None
    ) -> RunJob:
        if not (verb := settings.pop("verb", self.verb) or verb_of(settings)):
            raise ValueError('A sweep needs verb = "evolve" or verb = "train", above its tables.')
        if checked("verb", verb, Literal["evolve", "train"]) == "train" and recordings:
            raise ValueError("recordings are for evolve.")
        settings = spelled_out(settings)
        try:
            json.dumps(settings, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"A setting is no plain number, name or list: {error}. Give a class of your own by "
                "its name, and its file to load_plugin."
            ) from None
        try:
            task = _checked(verb, settings, bool(recordings))
        except ValueError:
            earlier = folder and next(folder.glob(f"{_stem(label, verb)}-seed*/run.json"), None)
            if not earlier:
                raise
            task = _checked(verb, defaults_of(earlier.parent, verb) | settings, bool(recordings))
        # Spelled out, they count in the digest, so runs under another default are not mixed in.
        settings = {"opponents": list(task.opponents)} | settings
        settings |= {role: _as_it_is_now(record) for role, record in task.config.records().items()}
        behaviour = task.family_behaviour() if isinstance(task, Evolution) else None
        return dataclasses.replace(make_job(verb, label, settings, recordings), behaviour=behaviour)


def _as_it_is_now(record: Record) -> Record:
    """A copy goes to the run with its globals, where the function itself would be imported anew."""
    function = record.function
    with contextlib.suppress(Exception):  # then the run checks the behaviour of what it imports
        function = dataclasses.replace(function, code=independent_copy(function.code))
    return Record.holding(function, record)


def _axes(vary: SettingsTable) -> Iterator[tuple[tuple[str, ...], Sequence[Any]]]:
    """Each varied setting's path of keys, and its values."""
    for name, values in vary.items():
        keys = tuple(name.split("."))
        if isinstance(values, Mapping):
            yield from (((*keys, *below), each) for below, each in _axes(values))
        elif isinstance(values, list | tuple) and values:
            yield keys, values
        else:
            raise ValueError(f"vary.{name} must be a list of the values to try, not {values!r}.")
