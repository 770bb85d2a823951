"""The experiments of the thesis's chapter 6."""

from pathlib import Path
from typing import Any

import numpy as np
from pymoo.indicators.hv import HV

import carrace_gym
from baselines.experiments import SEED
from carrace_gym import Controller
from carrace_gym.arena.statistics import estimate
from carrace_gym.runs import read_recipe
from carrace_gym.sim.placement import TRACKS

SEEDS = range(6)
HISTOGRAMS = ("histo1", "histo2")
BUNDLED = ("h1l", "h1h", "h2l", "h2h", "humanlike")
NOISES = {
    "none": {"noise": False},
    "mean": {"noise_deviation": False, "noise_growth": False},
    "deviation": {"noise_mean": False, "noise_growth": False},
    "mean and deviation": {"noise_growth": False},
    "both, with growth": {},
}
COMPETENT = 15  # the lowest score of the thesis's player
_WORST = np.array([0.0, 6.0])  # the hypervolume's corner: no points, and an error of a million
_HUMAN = carrace_gym.target_habits()


def thesis_run(name: str, seed: int, **changes: Any) -> Path:
    """Make a variant of the thesis's run, or finish it, or find it done."""
    folder = Path("runs/fronts", f"{name}-{seed}".replace(",", "").replace(" ", "-"))
    settings = read_recipe(Path("baselines/recipes/thesis-front.toml")) | changes | {"seed": seed}
    carrace_gym.run_evolution(folder, None if folder.exists() else settings)
    return folder


def _front(histogram: str, noise: str, seed: int) -> Any:
    changes = {"objectives": ["score", histogram], "family_settings": NOISES[noise]}
    return carrace_gym.load_front(thesis_run(f"{histogram}-{noise}", seed, **changes))


def noise_fronts() -> dict[str, Any]:
    """Each run's front as (error, score), measured anew on its track, and its hypervolume."""

    def measured(histogram: str, noise: str, seed: int) -> dict[str, Any]:
        points = []
        for member in _front(histogram, noise, seed).members:
            found = carrace_gym.habits(member.agent, 50, seed=SEED, waypoints=TRACKS[0]).mean()
            error = found.errors(_HUMAN)[HISTOGRAMS.index(histogram)]
            points.append((round(float(error)), round(float(found.score), 2)))
        errors, scores = np.transpose(points)
        volume = HV(ref_point=_WORST)(np.c_[-scores, np.log10(1 + errors)])
        return {"hypervolume": round(float(volume), 3), "points": points}

    return {
        histogram: {noise: [measured(histogram, noise, seed) for seed in SEEDS] for noise in NOISES}
        for histogram in HISTOGRAMS
    }


def _ends(histogram: str, fronts: list[Any], least: float) -> dict[str, Controller]:
    """The most human of the competent members, and the highest scorer, by their selection races."""
    members = [member for front in fronts for member in front.members]
    competent = [member for member in members if member.score >= least]
    name = f"h{histogram[-1]}"
    return {
        f"{name}l": min(competent, key=lambda member: getattr(member, histogram)).agent,
        f"{name}h": max(members, key=lambda member: member.score).agent,
    }


def generalisation() -> dict[str, Any]:
    """Table 6.5: evolved on the first track, and driven on all five. Errors are a race's."""
    agents = {}
    for histogram in HISTOGRAMS:
        agents |= _ends(
            histogram, [_front(histogram, "both, with growth", s) for s in SEEDS], COMPETENT
        )
    agents["score only"] = carrace_gym.load_agent(thesis_run("score", 0, objectives=["score"]))

    def cell(agent: Controller, track: str) -> list[dict[str, Any]]:
        found = carrace_gym.habits(agent, 200, seed=SEED, waypoints=track)
        return [vars(estimate(each)) for each in (found.score, *found.errors(_HUMAN))]

    return {name: [cell(agent, track) for track in TRACKS] for name, agent in agents.items()}


def front_agents() -> dict[str, Controller]:
    """The bundled `h1l`, `h1h`, `h2l` and `h2h`: NSGA-II on random waypoints, from three seeds."""
    agents = {}
    for histogram in HISTOGRAMS:
        changes = {"objectives": ["score", histogram], "optimiser": "nsga2", "track": None}
        changes |= {"generations": 300, "races": 6, "selection_races": 200}
        folders = [thesis_run(f"{histogram}-nsga2", seed, **changes) for seed in range(3)]
        # Half a point above the aim, since a picked member's score is a little lucky.
        agents |= _ends(histogram, list(map(carrace_gym.load_front, folders)), COMPETENT + 0.5)
    return agents
