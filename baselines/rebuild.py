"""Rebuild the bundled agents and every published figure: python -m baselines.rebuild JOB..."""

import itertools
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from baselines import believable, difficulty, experiments, publish
from carrace_gym import Objective, compare, save_agent
from carrace_gym.agents.files import read_agent
from carrace_gym.arena.curves import Curve
from carrace_gym.arena.plots import curve_figure, matrix_figure
from carrace_gym.runs import read_recipe

RECIPES = Path("baselines/recipes")
RESULTS = Path("baselines/results")
BUNDLED = Path("carrace_gym/agents/bundled")
PICTURES = Path("docs/pictures")

STAND_IN_TRIALS = 20
CURVE_SEEDS = (0, 1, 2)
RACES = ("--races", experiments.RACES, "--seed", experiments.SEED)


def carrace(*arguments: object) -> Any:
    command = [sys.executable, "-m", "carrace_gym", *map(str, arguments), "--json"]
    return json.loads(subprocess.check_output(command))


def run(recipe: str, seed: int | None = None) -> Path:
    """Make a run, or finish it, or find it done."""
    file = RECIPES / f"{recipe}.toml"
    folder = Path("runs", recipe if seed is None else f"{recipe}-{seed}")
    verb = "evolve" if "family" in read_recipe(file) else "train"
    new = ("--recipe", file, "--seed", seed or 0, "--out", folder)
    if not (folder / "agent.json").exists():
        carrace(verb, *(("--resume", folder) if folder.exists() else new), "--threads", 1)
    return folder


def save(name: str, result: Any) -> None:
    (RESULTS / f"{name}.json").write_text(json.dumps(result) + "\n")


def agents() -> None:
    for stage in ("ppo-1", "champion-1", "champion-2", "champion-3"):
        run(stage)
    for name in ("neural", "behavior", "evolved", "ppo", "champion", "full", "humanlike"):
        bundle(run(name), name)
    for name in ("dqn", "a2c"):
        bundle(run(f"curves/{name}", seed=0), name)


def stand_ins() -> None:
    for name in ("heuristic", "neural9"):
        folders = [run(name, seed) for seed in range(STAND_IN_TRIALS)]
        trials = [read_agent(folder / "agent.json") for folder in folders]
        best = Objective(["sensible"], seed=STAND_IN_TRIALS).pick(trials, races=1000)
        bundle(folders[trials.index(best)], name)


def bundle(folder: Path, name: str) -> None:
    shutil.copy(folder / "agent.json", BUNDLED / f"{name}.json")


def league() -> None:
    result = carrace("compare", "--tournament", *RACES)
    save("league", result)
    matrix_figure(result).savefig(PICTURES / "matrix.png", dpi=90)
    save("ring", carrace("compare", "neural", "greedy", "sensible", "--rules", "ring", *RACES))


def planner() -> None:
    save("planner", carrace("compare", "planner", "champion", "--tournament", *RACES))


def curves() -> None:
    recipes = [f"curves/{file.stem}" for file in sorted(RECIPES.glob("curves/*.toml"))]
    folders = [run(recipe, seed) for recipe in recipes for seed in CURVE_SEEDS]
    result = carrace("compare", "random", "--races", 1, "--curves", *folders)["curves"]
    save("curves", result)
    figure = curve_figure([Curve(**curve) for curve in result], "competition")
    figure.savefig(PICTURES / "curves.png", dpi=90)


def curriculum() -> None:
    scores = {}
    opponents = ("sensible", "champion", "adc", "rival")
    for reward, opponent in itertools.product(("shaped", "score"), opponents):
        folders = [run(f"curriculum/{reward}/{opponent}", seed) for seed in CURVE_SEEDS]
        standings = compare(folders, experiments.RACES, experiments.SEED)
        scores[f"{opponent}, {reward}"] = sorted(
            standing.competition_score.mean for standing in standings
        )
    save("curriculum", scores)


def front_agents() -> None:
    for name, agent in believable.front_agents().items():
        save_agent(agent, BUNDLED / f"{name}.json", overwrite=True)


def human_habits() -> None:
    picture = ("--plot", PICTURES / "habits.png", "--overwrite")
    races = ("--races", 200, "--seed", experiments.SEED)
    save("habits", carrace("habits", *believable.BUNDLED, "sensible", "champion", *races))
    carrace("habits", "champion", "h2l", "humanlike", *races, *picture)


def noise() -> None:
    save("noise", believable.noise_fronts())
    save("tracks", believable.generalisation())


def gif() -> None:
    race = ("champion", "evolved", "--seed", experiments.SEED, "--max-episode-steps", 400)
    carrace("watch", *race, "--out", PICTURES / "duel.gif", "--overwrite")


JOBS: dict[str, Callable[[], None]] = {
    "agents": agents,
    "stand-ins": stand_ins,
    "league": league,
    "planner": planner,
    "curves": curves,
    "parts": lambda: save("parts", experiments.behavior_parts()),
    "adaptive": lambda: save("adaptive", difficulty.thesis_controllers()),
    "rates": lambda: save("rates", difficulty.rate_sweeps()),
    "rival": lambda: save("rival", difficulty.rival()),
    "curriculum": curriculum,
    "front-agents": front_agents,
    "habits": human_habits,
    "noise": noise,
    "original": lambda: save("original", experiments.scripted_scores()),
    "speed": lambda: save("speed", carrace("bench", "--seconds", 6)),
    "gif": gif,
    "docs": publish.write_tables,
}

if __name__ == "__main__":
    if not sys.argv[1:] or not JOBS.keys() >= set(sys.argv[1:]):
        sys.exit(f"{__doc__}\nJobs: {', '.join(JOBS)}")
    for job in sys.argv[1:]:
        JOBS[job]()
