"""The races, recordings and runs that the two experiments on imitation share."""

import contextlib
import itertools
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from carrace_gym.agents.compatibility import suited_to
from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.experiments.runner import Runner
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.recording import save_recording
from carrace_gym.runs.recipes import read_recipe, read_variants
from carrace_gym.sim.config import race_config
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.stats.estimates import Estimate, estimate

CIRCUITS = ("bean", "eight", "horseshoe", "serpent")  # as in the paper, the last is not recorded
METHODS = read_variants("imitation")
DISTANCE, COMMANDS, THREE, SEEDED = METHODS
_SEEDS = {DISTANCE: 12, COMMANDS: 8, THREE: 3, SEEDED: 1}  # on each circuit
_RECIPE = read_recipe("builtin:imitator")
ENV = _RECIPE["env"]
Folders = dict[tuple[str, str], list[Path]]  # by method and circuit, one for each seed
# Progress: by the circuit that a run was evolved on, by seed, and by the circuit that it drives.
Across: TypeAlias = list[list[list[float]]]


def solo_race(agent: AgentLike, circuit: str, seed: int) -> LiveRace:
    driver = Driver("driver", load_agent(agent))
    config = suited_to(race_config(ENV, circuit=circuit), [driver.agent])
    return LiveRace(config, seed, [driver])


@contextlib.contextmanager
def recorded(player: AgentLike, seeds: Iterable[int]) -> Iterator[list[Path]]:
    """A race a seed on each recorded circuit, under names that are the same at every call."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, files = Path(scratch), []
        for seed, circuit in itertools.product(seeds, CIRCUITS[:-1]):
            file = save_recording(solo_race(player, circuit, seed).finish(), folder)
            files.append(file.rename(folder / f"{circuit}-{seed}.race"))
        yield files


def progress_of(runner: Runner, agent: AgentLike, circuit: str) -> float:
    return runner.evaluate(agent, races=100, circuit=circuit, env=ENV).score.mean


def across(runner: Runner, folders: Iterable[list[Path]]) -> Across:
    return [
        [[progress_of(runner, run, circuit) for circuit in CIRCUITS] for run in runs]
        for runs in folders
    ]


def at_home(progress: Across) -> Numbers:
    """For each circuit, the mean progress of the networks that were evolved there. Never 0."""
    return np.asarray(np.mean(progress, axis=1).diagonal().clip(1))


def away(progress: Across) -> Estimate:
    """The share of that which the others have, with a sample for each seed."""
    shares = (np.array(progress) / at_home(progress)).swapaxes(1, 2)
    return estimate(shares[~np.eye(len(CIRCUITS), dtype=bool)].mean(axis=0))


def evolved(
    runner: Runner,
    methods: Sequence[str],
    recordings: Sequence[Path] = (),
    times: int = 1,
    **race: object,
) -> Folders:
    """The runs of each method, from `times` the usual seeds."""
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
