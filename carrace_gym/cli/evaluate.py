"""carrace evaluate"""

from carrace_gym.cli.json_output import print_json
from carrace_gym.cli.options import NO_FLAGS, RaceFlags
from carrace_gym.cli.output import AsJson, RaceSeed, Threads, print_table, progress_bar
from carrace_gym.evaluation.scores import evaluate
from carrace_gym.reports.conditions import SOLO
from carrace_gym.sim.presets import CIRCUIT_ENV, DEFAULT_ENV


def command(
    agent: str,
    /,
    opponent: str | None = None,
    *,
    races: int = 500,
    seed: RaceSeed = 0,
    race: RaceFlags = NO_FLAGS,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Score one agent, alone or against an opponent.

    Parameters
    ----------
    agent
        A name, an agent file, a run's folder, a Stable-Baselines3 zip, or alice.py[:name].
    opponent
        The same. By default the env's own.
    races
        How many.
    """
    with progress_bar("race", races) as advance:
        options = {"threads": threads, "progress": advance, **race.arguments()}
        result = evaluate(agent, opponent, races, seed, **options)
    if not as_json:
        print_table(*result.tables())
        return
    conditions, arrays = (
        result.provenance.conditions,
        ("scores", "opponent_scores", "seeds", "laps"),
    )
    print_json(
        {
            "agent": agent,
            "opponent": None if result.names[1] == SOLO else result.names[1],
            "env": CIRCUIT_ENV if conditions["circuit"] else race.env or DEFAULT_ENV,
            **vars(result.provenance),
            **conditions,
            "score": vars(result.score),
            "opponent_score": vars(result.opponent_score),
            **{
                name: each.tolist()
                for name in arrays
                if (each := getattr(result, name)) is not None
            },
        }
    )
