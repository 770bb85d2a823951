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
from carrace_gym.evolve.settings import evolution_from
from carrace_gym.learn.fast.learner import fast_ppo_settings
from carrace_gym.learn.settings import FAST_PPO, training_from
from carrace_gym.rollout.recording import recording_files
from carrace_gym.runs.inputs import gather, with_each_name
from carrace_gym.runs.settings import RunSeed, RunSettings
from carrace_gym.runtime.extras import MissingExtraError, needs_extra
from carrace_gym.runtime.plugins import loaded_plugins
from carrace_gym.validation.checks import checked
from carrace_gym.validation.settings import Settings, merged

INPUTS = ".inputs"  # the folder, beside the runs, for copies of the files that settings name
MOST_RUNS = 10_000
_LONGEST_LABEL = 80


@dataclass(frozen=True)
class RunJob:
    """One run, with every file that it needs. Its paths are relative to the sweep's folder."""

    verb: str
    label: str
    settings: Mapping[str, Any]
    recordings: tuple[str, ...]
    files: Mapping[str, bytes] = field(repr=False)
    plugins: tuple[str, ...] = ()  # the Python files that the user has named

    @property
    def digest(self) -> str:
        """A hash that changes with any setting, and with the contents of any file."""
        text = json.dumps(
            [self.verb, self.settings, self.recordings, *self.plugins], sort_keys=True
        )
        return hashlib.sha256(text.encode()).hexdigest()[:10]

    @property
    def name(self) -> str:
        label = re.sub(r"[^\w.=,+-]+", "_", self.label, flags=re.ASCII)[:_LONGEST_LABEL].lstrip(
            ".-"
        )
        return f"{label or self.verb}-seed{self.settings['seed']}-{self.digest}"


def make_job(
    verb: str, label: str, settings: Mapping[str, Any], recordings: Sequence[Path] = ()
) -> RunJob:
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


def _checked(verb: str, settings: Mapping[str, Any], has_recordings: bool) -> RunSettings:
    """Finds all that can be known to be wrong with a run before it begins."""
    if verb == "evolve":
        task: RunSettings = (evolution := evolution_from(settings))
        evolution.check_all_is_used(has_recordings)
    else:
        task = (training := training_from(settings))
        if training.algorithm == FAST_PPO:
            fast_ppo_settings(training)
        else:
            with contextlib.suppress(MissingExtraError):  # only a cluster's workers need torch
                with needs_extra("learn"):
                    from carrace_gym.learn.models import check_model_settings
                check_model_settings(training)
    task.fixed_opponents()
    return task


@dataclass(frozen=True, kw_only=True)
class Sweep(Settings):
    """A run for each seed and each combination of the values in `vary`."""

    verb: str = ""
    seeds: Annotated[tuple[RunSeed, ...], Meta(min_length=1)] = (0,)
    settings: Mapping[str, Any] = field(default_factory=dict)
    vary: Mapping[str, Any] = field(default_factory=dict)
    recordings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.verb:
            raise ValueError('A sweep needs verb = "evolve" or verb = "train", above its tables.')
        checked("verb", self.verb, Literal["evolve", "train"])
        if "seed" in self.settings or "seed" in self.vary:
            raise ValueError("settings and vary take no seed: list those in seeds.")
        if self.recordings and self.verb != "evolve":
            raise ValueError("recordings are for evolve.")
        runs = len(self.seeds) * math.prod(len(values) for _, values in _axes(self.vary))
        if runs > MOST_RUNS:
            raise ValueError(
                f"This sweep has {runs:,} runs, and at most {MOST_RUNS:,} are allowed."
            )
        try:
            json.dumps(dataclasses.asdict(self) | {"seeds": []}, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"A setting is no plain number, name or list: {error}. Give a class of your own by "
                "its name, and its file to load_plugin."
            ) from None

    def jobs(self) -> list[RunJob]:
        axes, jobs = dict(_axes(self.vary)), dict[str, RunJob]()
        recordings = recording_files(self.recordings) if self.recordings else []
        for values in itertools.product(*axes.values()):
            settings, words = dict(self.settings), []
            for keys, value in zip(axes, values, strict=True):
                shown = "+".join(map(str, value)) if isinstance(value, list) else value
                words.append(f"{keys[-1]}={shown}")
                for key in reversed(keys):
                    value = {key: value}
                settings = merged(settings, value)
            try:
                task = _checked(self.verb, settings, bool(recordings))
            except ValueError as error:
                raise ValueError(f"With {', '.join(words)}: {error}" if words else error) from None
            # Spelled out, they count in the digest, so runs under another default are not mixed in.
            settings.setdefault("opponents", list(task.opponents))
            first = make_job(self.verb, ",".join(words), settings, recordings)
            for seed in self.seeds:
                job = dataclasses.replace(first, settings={**first.settings, "seed": seed})
                jobs.setdefault(job.digest, job)
        return list(jobs.values())


def _axes(vary: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], Sequence[Any]]]:
    """Each varied setting's path of keys, and its values."""
    for name, values in vary.items():
        keys = tuple(name.split("."))
        if isinstance(values, Mapping):
            yield from (((*keys, *below), each) for below, each in _axes(values))
        elif isinstance(values, list | tuple) and values:
            yield keys, values
        else:
            raise ValueError(f"vary.{name} must be a list of the values to try, not {values!r}.")
