"""Making one front of several."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from carrace_gym.evolve.front import Front, Member, front_of
from carrace_gym.evolve.metrics import COMMAND_ERRORS, parsed
from carrace_gym.evolve.objective import Objective
from carrace_gym.io.paths import BUILT_IN
from carrace_gym.runs.settings import RunSettings
from carrace_gym.validation.checks import whole_number

_SEED = 2**32 - 1  # of the races; no run is likely to have had it
_USUAL_RACES = 200


def _task_settings(front: Front) -> dict[str, Any]:
    settings = front.settings_of(front.members[0])
    return {name: settings[name] for name in RunSettings.names() if name in settings}


def _conditions(front: Front) -> dict[str, Any]:
    """Files count by their contents."""
    task = RunSettings.of(_task_settings(front), "run")
    made = front.members[0].agent.made
    opponents = (
        made.get("inputs", {}).get(name, name) for name in made["settings"].get("opponents", ())
    )
    return task.config.options() | {
        "rangefinders": task.config.layout.name,
        "opponents": sorted(name.removeprefix(BUILT_IN) for name in opponents),
        "target": made["settings"].get("target", "human"),
        "recordings": made.get("recordings"),
        "the measure of error": made.get("errors_of"),
        "objectives": set(map(parsed, front.objectives)),
    }


def merge_fronts(
    fronts: Iterable[Front], races: int | None = None, threads: int | None = None
) -> Front:
    """Make one front of several, after racing all their members again on the same new races.

    Args:
        fronts: From `load_front`, evolved under the same conditions and objectives.
        races: Against each opponent. By default the runs' `selection_races`.
        threads: By default one for each core.

    Returns:
        The members that no other dominates, which are the "super-front" of van Hoorn et al.
    """
    first, *others = fronts
    ours = _conditions(first)
    for theirs in map(_conditions, others):
        if differing := [name for name in ours if ours[name] != theirs[name]]:
            raise ValueError(f"Fronts that differ in {' and '.join(differing)} cannot be merged.")
    members = [member for front in (first, *others) for member in front.members]
    members.sort(key=lambda member: member.agent.genome.tobytes())  # whatever the fronts' order
    shared = [name for name in members[0].figures if all(name in each.figures for each in members)]
    if races is None:
        runs = (front.members[0].agent.made["settings"] for front in (first, *others))
        races = max(settings.get("selection_races", _USUAL_RACES) for settings in runs)
    task: dict[str, Any] = _task_settings(first) | {"seed": _SEED}
    # The errors from recordings are of no race.
    raced = [
        name for name in dict.fromkeys([*shared, *first.metric_names]) if name not in COMMAND_ERRORS
    ]
    figures = Objective(target=ours["target"], threads=threads, **task).metrics(
        [member.agent for member in members], whole_number("races", races, 1), raced
    )
    measured = [
        Member(
            member.agent,
            {name: member.figures[name] for name in shared}
            | {name: float(values[index]) for name, values in figures.items()},
        )
        for index, member in enumerate(members)
    ]
    return dataclasses.replace(front_of(measured, first.objectives), folder=first.folder)
