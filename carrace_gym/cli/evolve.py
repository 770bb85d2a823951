"""carrace evolve"""

from carrace_gym.cli.output import Threads
from carrace_gym.cli.running import RunOptions, print_outcome, see_through
from carrace_gym.evolve.evolution import run_evolution


def command(
    family: str | None = None,
    /,
    *,
    optimiser: str | None = None,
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
        neural (the default), behavior, tactical, mlp, neural9, heuristic or adaptive.
    optimiser
        plus (the default), genetic or cma.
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
        generations=generations,
        races=races,
        optimiser_settings=None if population is None else {"population": population},
    )
    folder = options.folder(str((settings or {}).get("family", "neural")))
    agent = see_through("evolve", run_evolution, folder, settings, threads)
    print_outcome(folder, agent, options.as_json)
