"""Agents in Python files: alice.py, or alice.py:name."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from carrace_gym.agents.python.adapters import is_agent_class
from carrace_gym.runtime.plugins import SCRIPT_SPELLING, Script, UserCodeError, failure
from carrace_gym.validation.checks import unknown


@dataclass(frozen=True)
class ScriptAgent:
    """Where an agent's code is. Nothing has been run yet."""

    file: str  # as the user wrote it
    name: str | None

    def __str__(self) -> str:
        return self.file + (f":{self.name}" if self.name else "")

    def __fspath__(self) -> str:
        return str(self)

    def cause_of(self, error: BaseException) -> str:
        """What has gone wrong in its code, without its own name."""
        if isinstance(error, UserCodeError):
            return str(error).removeprefix(f"{self}: ").removeprefix(f"{self.file}: ")
        return failure(error, Path(self.file).expanduser().resolve())

    def found_in(self, script: Script) -> object:
        """What has this name, or else `agent`, or the file's only agent, or `drive`."""
        defined = vars(script.module)
        candidates = [name for name in defined if _is_candidate(name, defined)]
        if self.name is not None and self.name not in defined:
            raise UserCodeError(f"{self.file}: {unknown('name', self.name, candidates)}")
        for name in (self.name, "agent", candidates[0] if len(candidates) == 1 else "drive"):
            if name in defined:
                return defined[name]
        if not candidates:
            raise UserCodeError(
                f"{self.file}: it has no agent. Write a function drive(seen) that returns an "
                "action, a class with predict, or agent = ..."
            )
        raise UserCodeError(
            f"{self.file}: its agent could be {' or '.join(candidates)}. Give it as "
            f"{self.file}:NAME, or end the file with agent = NAME."
        )


def script_agent(agent: object) -> ScriptAgent | None:
    """The file and the name, if `agent` names a Python file."""
    if not isinstance(agent, str | os.PathLike):
        return None
    match = SCRIPT_SPELLING.fullmatch(os.fspath(agent))
    return ScriptAgent(file=match[1], name=match[2]) if match else None


def _is_candidate(name: str, defined: dict[str, Any]) -> bool:
    value = defined[name]
    is_own = getattr(value, "__module__", None) == defined["__name__"]
    if name.startswith("_") or inspect.ismodule(value):
        return False
    if isinstance(value, type):
        has_instance = any(type(other) is value for other in defined.values())
        return is_own and is_agent_class(value) and not has_instance
    if hasattr(value, "predict"):
        return True
    if not (is_own and callable(value)):
        return False
    try:
        inspect.signature(value).bind(None)
    except (TypeError, ValueError):
        return False
    return True


@dataclass(frozen=True)
class ScriptGuard:
    """Makes any failure of a file's code, or its exit, an error that names the file."""

    source: ScriptAgent

    def __call__(self, call: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(*arguments: Any, **options: Any) -> Any:
            try:
                return call(*arguments, **options)
            except UserCodeError:
                raise
            except (Exception, SystemExit) as error:
                raise UserCodeError(f"{self.source}: {self.source.cause_of(error)}") from error

        return guarded
