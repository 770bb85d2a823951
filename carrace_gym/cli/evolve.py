"""carrace evolve"""

from typing import Annotated

from cyclopts import Parameter

from carrace_gym.cli.output import Threads
from carrace_gym.cli.running import RunOptions, print_outcome, see_through
from carrace_gym.cli.sources import target_setting
from carrace_gym.evolve.evolution import run_evolution


def command(
    family: str | None = None,
    /,
    *,
    optimiser: str | None = None,
    objectives: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    target: str | None = None,
    generations: int | None = None,
    population: int | None = None,
    races: int | None = None,
    options: RunOptions | None = None,
    threads: Threads = None,
) -> None:
    """Evolve a controller. The defaults are the thesis's experiment with its neural network.

    Parameters
    ----------
    family
        neural (the default), behavior, tactical, mlp, tanh, neural9, heuristic or adaptive.
    optimiser
        plus (the default), genetic or cma; or, for several objectives too, pareto or nsga2.
    objectives
        Any of score (the default), histo1, histo2 and likeness. Several give a front.
    target
        The habits to come close to: human (the default), human-1 to human-5, or recordings.
    generations
        Default: 200.
    population
        By default the optimiser's own.
    races
        For each genome and opponent in a generation. Default: 5, against sensible and self.
    """
    options = options or RunOptions()
    settings = options.settings(
        family=family,
        optimiser=optimiser,
        objectives=objectives,
        target=target and target_setting(target),
        generations=generations,
        races=races,
        optimiser_settings=None if population is None else {"population": population},
    )
    folder = options.folder(str((settings or {}).get("family", "neural")))
    agent = see_through("evolve", run_evolution, folder, settings, threads)
    print_outcome(folder, agent, options.as_json)
