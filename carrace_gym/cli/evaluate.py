"""carrace evaluate"""

from typing import Any

from carrace_gym.arena.evaluation import evaluate
from carrace_gym.arena.tables import Table, ground
from carrace_gym.checks import look_up
from carrace_gym.cli.output import (
    AsJson,
    Circuits,
    RaceSeed,
    Rules,
    Steps,
    Threads,
    Track,
    print_json,
    print_table,
    progress_bar,
)
from carrace_gym.registration import CIRCUIT_ENV, ENVS
from carrace_gym.sim.game import make_game


def command(
    agent: str,
    /,
    opponent: str | None = None,
    *,
    races: int = 500,
    seed: RaceSeed = 0,
    rules: Rules = "cec2007",
    env: str = "CarRace-v0",
    track: Track = None,
    circuit: Circuits = None,
    seat: int = 0,
    max_episode_steps: Steps = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Score one agent, alone or against an opponent.

    Parameters
    ----------
    agent
        A name, an agent file, a run's folder or a Stable-Baselines3 zip.
    opponent
        The same. By default the env's own.
    races
        How many.
    env
        The env id whose opponent, noise and view apply.
    seat
        The agent's starting place, 0 or 1.
    """
    given = {"opponent": opponent, "circuit": circuit, "max_episode_steps": max_episode_steps}
    options: dict[str, Any] = look_up("env", env, ENVS) | {
        name: value for name, value in given.items() if value is not None
    }
    options |= {"races": races, "seed": seed, "rules": rules, "seat": seat}
    game = make_game(options.get("circuit"))
    circuits = [each.name for each in game.circuits]
    options.setdefault("max_episode_steps", game.steps)
    with progress_bar("race", races) as advance:
        result = evaluate(agent, waypoints=track, threads=threads, progress=advance, **options)
    sides = [(agent, result.score, result.outcomes)]
    if "opponent" in options:
        sides.append((options["opponent"], result.opponent_score, result.outcomes[::-1]))
    if as_json:
        summary = {"score": vars(result.score), "opponent_score": vars(result.opponent_score)}
        each_race = {
            name: column.tolist() for name, column in vars(result).items() if column is not None
        }
        print_json({"agent": agent, "env": env, **options, **summary, **each_race})
        return
    columns = 6 if len(sides) == 2 else 3
    rows = [
        [name, str(score), "" if score.std is None else f"{score.std:.2f}", *map(str, outcomes)]
        for name, score, outcomes in sides
    ]
    header = ["Agent", "Score", "Std", "Won", "Drawn", "Lost"]
    note = (
        f"Mean scores with 95% intervals; {races:,} races, seed {seed}, {ground(rules, circuits)}."
    )
    if result.laps is not None:
        note += f" Finished laps: {result.laps.mean():.2f} a race."
    print_table(
        Table(
            CIRCUIT_ENV if circuits else env,
            header[:columns],
            [row[:columns] for row in rows],
            note,
        )
    )
