"""A method, packed for the processes that run it."""

import contextlib
import hashlib
import inspect
import io
import os
import pickle
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle

from carrace_gym.agents.python.scripts import ScriptAgent
from carrace_gym.benchmarking.methods import Method, as_method, methods_in
from carrace_gym.runtime.plugins import UserCodeError, load_plugin, loaded_plugins
from carrace_gym.runtime.processes import JobFailedError, new_worker
from carrace_gym.runtime.reads import Reads
from carrace_gym.runtime.worker import Setup, end_when_stuck, module_path
from carrace_gym.sim.meter import BARRED
from carrace_gym.validation.checks import look_up


@dataclass(frozen=True)
class Surroundings:
    """What a process must have loaded for a method, and where it finds modules."""

    path: tuple[str, ...]
    plugins: tuple[Path, ...]
    script: Path | None  # the method's own file, if it was given as one

    def enter(self) -> None:
        """A cluster's worker may lack the files, and then has only what was pickled."""
        os.environ[BARRED] = str(os.getpid())
        sys.path[:0] = self.path
        for plugin in filter(Path.exists, self.plugins):
            load_plugin(plugin)
        if self.script and self.script.exists():
            # A plugin's helper.py must not pass for the helper.py beside the method.
            others = (each for each in loaded_plugins() if each.path.parent != self.script.parent)
            theirs = {str(helper) for each in others for helper in each.helpers}
            for name, module in list(sys.modules.items()):
                if getattr(module, "__file__", None) in theirs:
                    del sys.modules[name]
            load_plugin(self.script)


def surroundings(script: Path | None = None) -> Surroundings:
    plugins = tuple(each.path for each in loaded_plugins())
    first = [str(script.parent)] if script else []
    path = *first, *module_path(), *(str(each.parent) for each in plugins)
    return Surroundings(path, plugins, script)


@dataclass(frozen=True)
class Parcel:
    """What no module holds is in `code` by value, with the globals, defaults and cells it uses."""

    code: bytes = field(repr=False)
    digest: str  # of that code
    file: str  # whose lines an error names
    surroundings: Surroundings

    def unpacked(self) -> Method:
        self.surroundings.enter()
        return pickle.loads(self.code)  # type: ignore[no-any-return]

    def sources(self, reads: Reads) -> dict[str, str]:
        """Its own digest, and by name those of the files beside it that a run has read."""
        folder = Path(self.file).absolute().parent
        files = (Path(path) for path in reads if not path.endswith(os.sep))
        beside = {file.name: reads[str(file)] for file in files if file.parent == folder}
        return {"": self.digest} | {name: digest for name, digest in beside.items() if digest}


class _SteadyPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """For digests. It leaves out the id that cloudpickle draws for a class in each process."""

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        if not isinstance(value, type) or reduced is NotImplemented:
            return reduced
        make, arguments, *state = reduced
        steady = (each for each in arguments if not isinstance(each, str))
        return make, (value.__qualname__, *steady), *state


def packed(given: Any, around: Surroundings) -> Parcel:
    method = as_method(given)
    try:
        code = cloudpickle.dumps(method)
    except (TypeError, pickle.PicklingError) as error:
        raise ValueError(
            f"A method runs in another process, and this one cannot be sent there: {error}. Make "
            "such objects within the method."
        ) from None
    steady = io.BytesIO()
    _SteadyPickler(steady).dump(method)
    file = getattr(getattr(given, "__code__", None), "co_filename", "")
    with contextlib.suppress(TypeError, OSError):
        file = file or inspect.getfile(given)
    return Parcel(code, hashlib.sha256(steady.getvalue()).hexdigest(), file, around)


def packed_from(source: ScriptAgent, time_limit: float) -> dict[str, Parcel]:
    """A file's methods by name. It runs in a process of its own, so no other meets its helpers."""
    around = surroundings(Path(source.file).expanduser().resolve())
    with new_worker(Setup()) as worker:
        reply = worker.call(_pack_file, source, around, time_limit)
    if isinstance(reply.error, JobFailedError):
        raise UserCodeError(f"{source.file} could not be imported. {reply.error}")
    return reply.result()


def _pack_file(source: ScriptAgent, around: Surroundings, time_limit: float) -> dict[str, Parcel]:
    end_when_stuck(time_limit, lambda: None)
    around.enter()
    module = load_plugin(str(around.script))
    found = methods_in(module)
    stem = Path(source.file).stem
    if source.name:
        known = found | {k: v for k, v in vars(module).items() if k == source.name}
        found = {source.name: look_up("method", source.name, known)}
    if not found:
        raise ValueError(
            f"{source.file} has no method. Write a function mine(task, seed) that returns an "
            "agent, or a subclass of Learner or of Optimiser."
        )
    is_alone = len(found) == 1 and not source.name
    return {stem if is_alone else f"{stem}.{k}": packed(each, around) for k, each in found.items()}
