"""From a sweep's settings to its jobs."""

import dataclasses
import hashlib
import itertools
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from carrace_gym.agents.loading import agent_names
from carrace_gym.arena.task import SELF, SOLO
from carrace_gym.checks import look_up, names, whole_number
from carrace_gym.formats import LARGEST_FILE
from carrace_gym.human.recording import recording_files
from carrace_gym.settings import merged
from carrace_gym.sim.circuits.catalogue import is_built_in
from carrace_gym.sim.placement import TRACKS

INPUTS = ".inputs"  # the folder, beside the runs, for copies of the files that settings name
MOST_RUNS = 10_000
VERBS = ("evolve", "train")
_LONGEST_LABEL = 80
# The settings that may name a file, each with the files that matter if it names a run's folder.
_FILE_SETTINGS = {
    "opponents": ("agent.json",),
    "coach": ("agent.json",),
    "track": (),
    "circuit": (),
    "start_from": ("run.json", "checkpoint.pt"),
}


@dataclass(frozen=True)
class Job:
    """One run, with every file that it needs. Its paths are relative to the sweep's folder."""

    verb: str
    label: str
    settings: Mapping[str, Any]
    recordings: tuple[str, ...]
    files: Mapping[str, bytes] = field(repr=False)

    @property
    def digest(self) -> str:
        """It changes with any setting, and with the contents of any file."""
        text = json.dumps([self.verb, self.settings, self.recordings], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:10]

    @property
    def name(self) -> str:
        label = re.sub(r"[^\w.=,+-]+", "_", self.label, flags=re.ASCII)[:_LONGEST_LABEL].lstrip(
            ".-"
        )
        return f"{label or self.verb}-seed{self.settings['seed']}-{self.digest}"


def make_job(
    verb: str, label: str, settings: Mapping[str, Any], recordings: Sequence[Path] = ()
) -> Job:
    files: dict[str, bytes] = {}

    def packed(path: Path, within: Sequence[str] = ()) -> str:
        parts = [path / name for name in within] if path.is_dir() and within else [path]
        if any(part.stat().st_size > LARGEST_FILE for part in parts):
            raise ValueError(f"{path} is larger than {LARGEST_FILE >> 20} MiB.")
        contents = [part.read_bytes() for part in parts]
        folder = f"{INPUTS}/{hashlib.sha256(b''.join(contents)).hexdigest()[:10]}"
        for part, content in zip(parts, contents, strict=True):
            files[f"{folder}/{part.name}"] = content
        return folder if path.is_dir() else f"{folder}/{path.name}"

    def portable(value: Any, within: Sequence[str]) -> Any:
        if isinstance(value, list | tuple):
            return [portable(each, within) for each in value]
        if not isinstance(value, str) or _is_a_name(value) or not Path(value).expanduser().exists():
            return value  # if it is nothing at all, its run will say so
        return packed(Path(value).expanduser(), within)

    own = {
        k: portable(settings[k], within) for k, within in _FILE_SETTINGS.items() if k in settings
    }
    return Job(verb, label, {**settings, **own}, tuple(map(packed, recordings)), files)


def _is_a_name(value: str) -> bool:
    return value.split(":")[0] in (SOLO, SELF, *TRACKS, *agent_names()) or is_built_in(value)


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """A run for each seed and each combination of the values in `vary`."""

    verb: str = ""
    seeds: Sequence[int] = (0,)
    settings: Mapping[str, Any] = field(default_factory=dict)
    vary: Mapping[str, Any] = field(default_factory=dict)
    recordings: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not self.verb:
            raise ValueError('A sweep needs verb = "evolve" or verb = "train", above its tables.')
        look_up("verb", self.verb, dict.fromkeys(VERBS))
        if not isinstance(self.seeds, list | tuple | range) or not self.seeds:
            raise ValueError(f"seeds must be a list of one or more seeds, not {self.seeds!r}.")
        for name in ("settings", "vary"):
            if not isinstance(table := getattr(self, name), Mapping) or "seed" in table:
                raise ValueError(f"{name} must be a table, with no seed: list those in seeds.")
        if names("recordings", self.recordings) and self.verb != "evolve":
            raise ValueError("recordings are for evolve.")
        runs = len(self.seeds) * math.prod(len(values) for _, values in _axes(self.vary))
        if runs > MOST_RUNS:
            raise ValueError(
                f"This sweep has {runs:,} runs, and at most {MOST_RUNS:,} are allowed."
            )
        for seed in self.seeds:
            whole_number("A seed", seed, 0, 2**32 - 1)
        try:
            json.dumps(dataclasses.asdict(self) | {"seeds": []}, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise ValueError(f"A setting is no plain number, name or list: {error}.") from None

    def jobs(self) -> list[Job]:
        axes, jobs = dict(_axes(self.vary)), dict[str, Job]()
        recordings = recording_files(self.recordings) if self.recordings else []
        for values in itertools.product(*axes.values()):
            settings, words = dict(self.settings), []
            for keys, value in zip(axes, values, strict=True):
                shown = "+".join(map(str, value)) if isinstance(value, list) else value
                words.append(f"{keys[-1]}={shown}")
                for key in reversed(keys):
                    value = {key: value}
                settings = merged(settings, value)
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
