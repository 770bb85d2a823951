"""carrace imitate"""

import shlex
from pathlib import Path

from carrace_gym.arena.habits import habits
from carrace_gym.cli.output import AsJson, Threads, print_json
from carrace_gym.cli.running import free_folder, see_through
from carrace_gym.evolve.evolution import run_evolution
from carrace_gym.evolve.imitation import IMITATION
from carrace_gym.human.recording import load_recordings, recorded_habits


def command(
    *recordings: Path,
    out: Path | None = None,
    generations: int = IMITATION["generations"],
    seed: int = 0,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Evolve a driver with the score and the key habits of your recordings.

    Parameters
    ----------
    recordings
        Files or folders, from carrace play --record. Solo races fit best.
    out
        A new folder for the run. By default a free name under runs/.
    generations
        Of evolution.
    seed
        Another seed may fit better.
    """
    loaded = load_recordings(recordings)
    rules, *others = {recording.course.rules for recording in loaded}
    if others:
        raise ValueError("These recordings are under different rules. Give those of one.")
    target, folder = recorded_habits(loaded).mean(), out or free_folder("imitation")
    own = {"target": target.plain(), "rules": rules, "generations": generations, "seed": seed}
    agent = see_through("evolve", run_evolution, folder, IMITATION | own, threads)
    found = habits(agent, rules=rules, threads=threads).mean()
    errors = [float(error) for error in found.errors(target)]
    if as_json:
        print_json(
            {
                "agent": str(folder),
                "habits": found.plain(),
                "target": target.plain(),
                "errors": errors,
            }
        )
        return
    print(f"It scores {found.score:.1f}, and the recordings {target.score:.1f}.")
    print(f"Its errors are {errors[0]:,.0f} on Histo1 and {errors[1]:,.0f} on Histo2.")
    print(f"To race it: carrace play {shlex.quote(str(folder))}")
