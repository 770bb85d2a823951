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
        options = {"threads": threads, "progress": advance, **race.settings()}
        result = evaluate(agent, opponent, races, seed, **options)
    conditions, met = result.provenance.conditions, result.names[1]
    names: tuple[str, ...] = (
        "scores",
        "opponent_scores",
        "seeds",
        "laps",
        "progress",
        "wall_contacts",
    )
    names += ("place", "returns", "steps", "best_lap_steps")
    arrays = {name: getattr(result, name) for name in names}
    content = {
        "agent": agent,
        "opponent": None if met == SOLO else met,
        "env": race.env or (CIRCUIT_ENV if conditions["circuit"] else DEFAULT_ENV),
        **vars(result.provenance) | conditions,
        "score": vars(result.score),
        "opponent_score": vars(result.opponent_score),
        **{name: each.tolist() for name, each in arrays.items() if as_json and each is not None},
    }
    show(as_json, content, *result.tables())
