"""carrace imitate"""

import functools
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from carrace_gym.agents.families.elman import LAYOUT
from carrace_gym.agents.files import save_agent
from carrace_gym.cli.json_output import print_json
from carrace_gym.cli.options import NO_OPTIONS, RaceOptions, command_line
from carrace_gym.cli.output import AsJson, Threads
from carrace_gym.cli.running import folder_for, run_with_progress
from carrace_gym.evaluation.habits import habits
from carrace_gym.evaluation.scores import evaluate
from carrace_gym.evolve.evolution import run_evolution
from carrace_gym.evolve.front import load_front
from carrace_gym.evolve.settings import evolution_from
from carrace_gym.io.paths import as_path
from carrace_gym.io.run_folder import read_recipe
from carrace_gym.reports.conditions import conditions_of
from carrace_gym.rollout.recording import (
    Recording,
    demonstrations,
    load_recordings,
    recorded_habits,
    subjects,
)
from carrace_gym.sim.circuits.loading import plain_circuit
from carrace_gym.sim.config import RaceConfig

_KEPT = ("rules", "reaction_delay", "key_hold")  # of the recordings' conditions
_KEPT_PROGRESS = 0.9  # of the recordings'

Outcome = tuple[dict[str, Any], list[str]]  # as JSON, and in words


def command(
    *recordings: Path,
    out: Path | None = None,
    generations: int | None = None,
    seed: int = 0,
    race: RaceOptions = NO_OPTIONS,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Evolve a driver that drives like your recordings.

    In the open field it gets their score and key habits. On circuits it is an Elman network that
    goes far, with commands near theirs; it drives the recordings' own circuits, or --circuit.
    Its rules and its human limits are by default those of the recordings.

    Parameters
    ----------
    recordings
        Files or folders, from carrace play --record. Solo races fit best.
    out
        A new folder for the run. By default a free name under runs/.
    generations
        Of evolution. Default: 150.
    seed
        Another seed may fit better.
    """
    loaded = load_recordings(recordings)
    shared = {
        (not each.config.circuits, *(getattr(each.config, name) for name in _KEPT))
        for each in loaded
    }
    if len(shared) > 1:
        raise ValueError("These recordings are under different rules. Give those of one.")
    if race.circuit and not loaded[0].config.circuits:
        raise ValueError("These recordings are of the open field, so --circuit does not apply.")
    settings = {name: getattr(loaded[0].config, name) for name in _KEPT} | race.settings()
    settings |= {"seed": seed} | ({} if generations is None else {"generations": generations})
    with folder_for(out, "imitation") as folder:
        imitate = _on_circuits if loaded[0].config.circuits else _in_the_field
        content, lines = imitate(loaded, folder, settings, threads)
    if as_json:
        print_json(content)
    else:
        print(*lines, sep="\n")


def _test_config(settings: dict[str, Any]) -> RaceConfig:
    return evolution_from(settings).config.changed(seat=settings.get("seat", 0))


def _ground(settings: dict[str, Any]) -> dict[str, Any]:
    """In `play`, noise and limits would be the person's, and not the agent's."""
    return {name: settings.get(name) for name in ("rules", "track", "circuit", "max_episode_steps")}


def _in_the_field(
    loaded: Sequence[Recording], folder: Path, settings: dict[str, Any], threads: int | None
) -> Outcome:
    target = recorded_habits(loaded).mean()
    settings = read_recipe("builtin:humanlike") | settings | {"target": target.plain()}
    agent = run_with_progress("evolve", run_evolution, folder, settings, threads)
    found = habits(agent, threads=threads, **_test_config(settings).options()).mean()
    errors = [float(error) for error in found.errors(target)]
    content = {"habits": found.plain(), "target": target.plain(), "errors": errors}
    return {"agent": str(folder), "conditions": conditions_of(_test_config(settings)), **content}, [
        f"It scores {found.score:.1f}, and the recordings {target.score:.1f}.",
        f"Its errors are {errors[0]:,.0f} on Histo1 and {errors[1]:,.0f} on Histo2.",
        f"To race it: {command_line('play', as_path(folder), settings=_ground(settings))}",
    ]


def _on_circuits(
    loaded: Sequence[Recording],
    folder: Path,
    settings: dict[str, Any],
    threads: int | None,
) -> Outcome:
    recorded_on = [plain_circuit(circuit) for each in loaded for circuit in each.config.circuits]
    if "circuit" not in settings and not all(isinstance(each, str) for each in recorded_on):
        raise ValueError("These recordings are of a circuit from a file. Give it with --circuit.")
    circuits = settings.get("circuit") or sorted(set(map(str, recorded_on)))
    shown = demonstrations(loaded, LAYOUT.rangefinders)
    settings = read_recipe("builtin:imitator") | settings | {"circuit": circuits}
    settings["races"] *= min(len(circuits), 4)
    job = functools.partial(run_evolution, demonstrations=shown)
    run_with_progress("evolve", job, folder, settings, threads)
    paces = [each.scores[car] / each.config.steps for each, car in subjects(loaded)]
    config = _test_config(settings)
    front, recorded = load_front(folder), config.steps * statistics.fmean(paces)
    agent, file = (
        front.pick("human", front.share(_KEPT_PROGRESS * recorded)),
        folder / "imitator.json",
    )
    save_agent(agent, file)
    score = evaluate(agent, threads=threads, **config.options()).score
    steering, pedals = (float(error[0]) for error in shown.errors([agent]))
    content = {"score": vars(score), "steering_error": steering, "pedal_error": pedals}
    return {"agent": str(file), "conditions": conditions_of(config), **content}, [
        f"Its progress is {score}, and that of the recordings {recorded:.1f}.",
        f"On them, its errors are {steering:.2f} in steering and {pedals:.2f} in the pedals.",
        f"To race it: {command_line('play', file, settings=_ground(settings))}",
        f"For faster ones, or closer ones: {command_line('front', folder)}",
    ]
