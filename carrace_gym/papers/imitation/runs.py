"""The races, recordings and runs that the two experiments on imitation share."""

from collections.abc import Sequence
from pathlib import Path

from carrace_gym.agents.compatibility import suited_to
from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.experiments.runner import Runner
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.recording import save_recording
from carrace_gym.runs.recipes import read_recipe, read_variants
from carrace_gym.sim.config import race_config

CIRCUITS = ("bean", "eight", "horseshoe", "serpent")  # as in the paper, the last is not recorded
METHODS = read_variants("imitation")
DISTANCE, COMMANDS, THREE, SEEDED = METHODS
_SEEDS = {DISTANCE: 12, COMMANDS: 8, THREE: 3, SEEDED: 1}  # on each circuit
_RECIPE = read_recipe("builtin:imitator")
ENV = _RECIPE["env"]
Folders = dict[tuple[str, str], list[Path]]  # by method and circuit, one for each seed


def solo_race(agent: AgentLike, circuit: str, seed: int) -> LiveRace:
    driver = Driver("driver", load_agent(agent))
    config = suited_to(race_config(ENV, circuit=circuit), [driver.agent])
    return LiveRace(config, seed, [driver])


def recorded(folder: Path, player: AgentLike, seed: int) -> list[Path]:
    """One race on each recorded circuit, under names that are the same at every call."""
    races = {each: solo_race(player, each, seed).finish() for each in CIRCUITS[:-1]}
    return [
        save_recording(race, folder).rename(folder / f"{circuit}-{seed}.race")
        for circuit, race in races.items()
    ]


def progress_of(runner: Runner, agent: AgentLike, circuit: str) -> float:
    return runner.evaluate(agent, races=100, circuit=circuit, env=ENV).score.mean


def evolved(
    runner: Runner,
    methods: Sequence[str],
    recordings: Sequence[Path],
    times: int,
    **race: object,
) -> Folders:
    variants = {
        (method, circuit): {
            **_RECIPE,
            **race,
            **METHODS[method],
            "circuit": circuit,
            "curve_points": 1,
        }
        for method in methods
        # With no distance among its objectives, a run needs no circuit of its own.
        for circuit in (CIRCUITS[:1] if method == COMMANDS else CIRCUITS)
    }
    labelled = {", ".join(key): own for key, own in variants.items()}
    seeds = {", ".join(key): times * _SEEDS[key[0]] for key in variants}
    return dict(zip(variants, runner.runs(labelled, seeds, recordings).values(), strict=True))
