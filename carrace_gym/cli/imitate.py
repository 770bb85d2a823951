"""carrace imitate"""

import functools
import shlex
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from carrace_gym.agents.elman import LAYOUT
from carrace_gym.agents.files import save_agent
from carrace_gym.arena.evaluation import evaluate
from carrace_gym.arena.habits import habits
from carrace_gym.cli.output import AsJson, Circuits, Threads, print_json
from carrace_gym.cli.running import free_folder, see_through
from carrace_gym.evolve.evolution import run_evolution
from carrace_gym.evolve.front import load_front
from carrace_gym.human.recording import (
    Recording,
    demonstrations,
    load_recordings,
    recorded_habits,
    subjects,
)
from carrace_gym.runs import read_recipe
from carrace_gym.sim.rules import CIRCUIT_STEPS

_KEPT_PROGRESS = 0.9  # of the recordings'

Outcome = tuple[dict[str, Any], list[str]]  # as JSON, and in words


def command(
    *recordings: Path,
    circuit: Circuits = None,
    out: Path | None = None,
    generations: int | None = None,
    seed: int = 0,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Evolve a driver that drives like your recordings.

    In the open field it gets their score and key habits. On circuits it is an Elman network that
    goes far, with commands near theirs; it drives the recordings' own circuits, or --circuit.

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
    loaded, folder = load_recordings(recordings), out or free_folder("imitation")
    grounds = {(each.course.rules, each.course.circuit is None) for each in loaded}
    if len(grounds) > 1:
        raise ValueError("These recordings are under different rules. Give those of one.")
    settings = {"seed": seed} | ({} if generations is None else {"generations": generations})
    if loaded[0].course.circuit is not None:
        content, lines = _on_circuits(loaded, circuit, folder, settings, threads)
    elif circuit:
        raise ValueError("These recordings are of the open field, so --circuit does not apply.")
    else:
        content, lines = _in_the_field(loaded, folder, settings, threads)
    if as_json:
        print_json(content)
    else:
        print(*lines, sep="\n")


def _in_the_field(
    loaded: Sequence[Recording], folder: Path, settings: dict[str, Any], threads: int | None
) -> Outcome:
    target, rules = recorded_habits(loaded).mean(), loaded[0].course.rules
    settings = read_recipe("humanlike") | settings | {"target": target.plain(), "rules": rules}
    agent = see_through("evolve", run_evolution, folder, settings, threads)
    found = habits(agent, rules=rules, threads=threads).mean()
    errors = [float(error) for error in found.errors(target)]
    content = {"habits": found.plain(), "target": target.plain(), "errors": errors}
    return {"agent": str(folder), **content}, [
        f"It scores {found.score:.1f}, and the recordings {target.score:.1f}.",
        f"Its errors are {errors[0]:,.0f} on Histo1 and {errors[1]:,.0f} on Histo2.",
        f"To race it: carrace play {shlex.quote(str(folder))}",
    ]


def _on_circuits(
    loaded: Sequence[Recording],
    circuit: list[str] | None,
    folder: Path,
    settings: dict[str, Any],
    threads: int | None,
) -> Outcome:
    if not circuit and not all(isinstance(each.course.circuit, str) for each in loaded):
        raise ValueError("These recordings are of a circuit from a file. Give it with --circuit.")
    circuits = circuit or sorted({each.course.circuit for each in loaded})
    shown = demonstrations(loaded, LAYOUT.rangefinders)
    settings = read_recipe("imitator") | settings | {"circuit": circuits}
    settings["races"] *= min(len(circuits), 4)
    job = functools.partial(run_evolution, demonstrations=shown)
    see_through("evolve", job, folder, settings, threads)
    paces = [each.scores[car] / each.course.max_episode_steps for each, car in subjects(loaded)]
    front, recorded = load_front(folder), CIRCUIT_STEPS * statistics.fmean(paces)
    agent, file = (
        front.pick("human", front.share(_KEPT_PROGRESS * recorded)),
        folder / "imitator.json",
    )
    save_agent(agent, file)
    score = evaluate(agent, circuit=circuits, threads=threads).score
    steering, pedals = (float(error[0]) for error in shown.errors([agent]))
    content = {"score": vars(score), "steering_error": steering, "pedal_error": pedals}
    return {"agent": str(file), **content}, [
        f"Its progress is {score}, and that of the recordings {recorded:.1f}.",
        f"On them, its errors are {steering:.2f} in steering and {pedals:.2f} in the pedals.",
        f"To race it: {shlex.join(['carrace', 'play', str(file), '--circuit', circuits[0]])}",
        f"For faster ones, or closer ones: carrace front {shlex.quote(str(folder))}",
    ]
