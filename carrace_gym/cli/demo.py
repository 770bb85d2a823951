"""carrace demo"""

from pathlib import Path
from typing import Any

from carrace_gym.agents.interface import AgentLike
from carrace_gym.arena.league import league, races_in_league
from carrace_gym.arena.league_tables import score_table
from carrace_gym.cli.output import AsJson, Threads, print_json, print_table, progress_bar, remark
from carrace_gym.cli.running import free_folder, see_through
from carrace_gym.evolve.evolution import run_evolution

_RACES = 500
_QUICK_EVOLUTION = {"generations": 10, "curve_points": 2}
_QUICK_TRAINING = {"steps": 50_000, "curve_points": 2}


def command(
    *,
    out: Path | None = None,
    seed: int = 0,
    quick: bool = False,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Evolve the thesis's network, train PPO, and race both beside the scripted drivers.

    Parameters
    ----------
    out
        A folder for the two runs. By default a free name under runs/.
    seed
        For both runs.
    quick
        Take seconds, to check an installation. The agents will be poor.
    """
    from carrace_gym.learn.training import run_training  # so that --help needs no torch

    folder = out or free_folder("demo")
    evolution: dict[str, Any] = {"seed": seed} | (_QUICK_EVOLUTION if quick else {})
    training: dict[str, Any] = {"seed": seed} | (_QUICK_TRAINING if quick else {})
    training["opponents"] = ["solo", "sensible", "combined"]
    agents: dict[str, AgentLike] = {
        "new neural": see_through("evolve", run_evolution, folder / "neural", evolution, threads),
        "new ppo": see_through("train", run_training, folder / "ppo", training, 1),
    }
    agents |= {name: name for name in ("combined", "sensible", "greedy", "random")}
    with progress_bar("race", races_in_league(len(agents), _RACES, False)) as advance:
        result = league(agents, _RACES, threads=threads, progress=advance)
    if as_json:
        print_json(result)
    else:
        print_table(score_table(result))
    remark(f"The new agents are in {folder / 'neural'} and {folder / 'ppo'}.")
