"""Arguments that name drivers."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from carrace_gym.evaluation.habits import HUMAN, recorded_habits
from carrace_gym.io.paths import BUILT_IN, built_in_name
from carrace_gym.rollout.recording import holds_recordings, load_recordings
from carrace_gym.validation.checks import unknown


def labelled(arguments: Iterable[str]) -> dict[str, str]:
    """Take SOURCE or LABEL=SOURCE."""
    sources: dict[str, str] = {}
    for argument in arguments:
        label, _, source = argument.partition("=")
        if not source or ":" in label or Path(argument).exists():
            label, source = argument.removeprefix(BUILT_IN), argument
        if label in sources:
            raise ValueError(f"Two agents are called {label!r}. Name one of them: LABEL={source}")
        sources[label] = source
    return sources


def target_setting(target: str) -> str | dict[str, Any]:
    """Recordings become their mean habits, so that a run holds all that it needs."""
    if name := built_in_name("target", target, HUMAN.__contains__, holds_recordings):
        return name
    if not Path(target).exists():
        raise unknown("target", target, [*HUMAN, "or the path of recordings"])
    return recorded_habits(load_recordings([target])).mean().plain()
