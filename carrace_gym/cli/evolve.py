"""carrace evolve"""

import functools
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from carrace_gym.cli.options import NO_FLAGS, RaceFlags, Threads
from carrace_gym.cli.running import (
    NO_OPTIONS,
    RunOptions,
    folder_for,
    print_outcome,
    run_with_progress,
)
from carrace_gym.cli.sources import target_setting
from carrace_gym.evaluation.demonstrations import demonstrations
from carrace_gym.evolve.evolution import run_evolution
from carrace_gym.evolve.settings import evolution_from
from carrace_gym.rollout.recording import load_recordings


def command(
    family: str | None = None,
    /,
    *,
    optimiser: str | None = None,
    objectives: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    target: str | None = None,
    recordings: Annotated[list[Path] | None, Parameter(consume_multiple=True)] = None,
    generations: int | None = None,
    population: int | None = None,
    races: int | None = None,
    options: RunOptions = NO_OPTIONS,
    race: RaceFlags = NO_FLAGS,
    threads: Threads = None,
) -> None:
    """Evolve a controller. The default task is the same as that of carrace train.

    Args:
        family: The kind of controller: tactical (the default), neural, behavior, mlp, yielding,
            tanh, neural9, heuristic, adaptive or tree. On a circuit: mlp (the default), tree or
            elman.
        optimiser: cma (CMA-ES, the default for up to 200 parameters), es (OpenAI-ES, the default
            for more), pruning-es (the default for an mlp in the open field), plus or genetic. For
            several objectives: nsga2 (the default), nsga2-gaussian or pareto. For trees: gp.
        objectives: Any of score (the default), return (with --reward), histo1, histo2, likeness,
            steering_error, pedal_error, and the behaviour measures, such as min:wall_collisions.
            With several, the result is a Pareto front.
        target: The action histograms to imitate: human (the default), human-1 to human-5, or
            recordings.
        recordings: The files or folders that steering_error and pedal_error compare with.
        generations: The default is 200; or 500 for tactical, and 4,000 for mlp, in the open field.
        population: The number of genomes in a generation. The default depends on the optimiser.
        races: How many races each genome drives against each opponent in a generation. The default
            is 5, or 4 for an mlp in the open field.
    """
    settings = options.settings(
        race,
        family=family,
        optimiser=optimiser,
        objectives=objectives,
        target=target and target_setting(target),
        generations=generations,
        races=races,
        optimiser_settings=None if population is None else {"population": population},
    )
    name = ""
    shown = None
    if settings is not None:
        evolution = evolution_from(settings)
        name = evolution.family
        if recordings:
            shown = demonstrations(load_recordings(recordings), evolution.config.layout)
    elif recordings:
        raise ValueError("A resumed run keeps its recordings: give only --resume.")
    job = functools.partial(run_evolution, demonstrations=shown)
    with folder_for(options.resume or options.out, name) as folder:
        agent = run_with_progress("evolve", job, folder, settings, threads)
    print_outcome(folder, agent, options.as_json)
