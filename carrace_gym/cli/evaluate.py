"""carrace evaluate"""

from carrace_gym.cli.options import NO_FLAGS, AsJson, RaceFlags, RaceSeed, Threads
from carrace_gym.cli.output import show
from carrace_gym.evaluation.scores import evaluate
from carrace_gym.reports.conditions import SOLO
from carrace_gym.runtime.progress import progress_bar
from carrace_gym.sim.presets import CIRCUIT_ENV, DEFAULT_ENV


def command(
    agent: str,
    opponent: str | None = None,
    /,
    *,
    races: int = 500,
    seed: RaceSeed = 0,
    race: RaceFlags = NO_FLAGS,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Score one agent, alone or against an opponent.

    Args:
        agent: A name, an agent file, a run folder, a Stable-Baselines3 zip, or alice.py[:name].
        opponent: Any agent. By default the env's own opponent.
        races: How many races to run.
    """
    with progress_bar("race", races) as advance:
        result = evaluate(
            agent, opponent, races, seed, threads=threads, progress=advance, **race.settings()
        )
    content = {
        "agent": agent,
        "opponent": None if result.names[1] == SOLO else result.names[1],
        "env": race.env
        or (CIRCUIT_ENV if result.provenance.conditions["circuit"] else DEFAULT_ENV),
    }
    # The summary lists every race, and there may be millions.
    show(as_json, content | result.summary() if as_json else None, *result.tables())
