"""MAP-Elites in one file, with pyribs. It is the variant of Fontaine and Nikolaidis, Covariance
Matrix Adaptation MAP-Annealing (2023). Copy it, change it, and see where it ranks:

    carrace benchmark baselines/map_elites.py --division raw

It keeps a driver for each top speed and count of steering changes, and enters the best of them.
"""

from collections.abc import Iterator

import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import EvolutionStrategyEmitter
from ribs.schedulers import Scheduler

import carrace_gym

CELLS, FINALISTS, REVIEWS = (10, 10), 8, 20
TOP_SPEED = 16.0  # pixels a step


def _input_statistics(task: carrace_gym.MeteredTask, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each entry's mean and deviation, in races where each random action is held for a while."""
    envs = task.make_vec_env(32)
    envs.action_space.seed(seed)
    seen = [envs.reset()[0]]
    for _ in range(20):
        actions = envs.action_space.sample()
        seen += [envs.step(actions)[0] for _ in range(20)]
    return np.mean(seen, (0, 1)), np.std(seen, (0, 1)).clip(0.1)


def map_elites(
    task: carrace_gym.MeteredTask,
    seed: int,
    *,
    hidden: int = 16,
    emitters: int = 2,
    population: int = 32,
    step: float = 1.0,
    archive_rate: float = 0.01,
    races: int = 4,
    race_steps: int = 250,
) -> Iterator[carrace_gym.Controller]:
    network = task.network([hidden])
    scales = network.gene_scales()  # in these units, a random network's genes are N(0, 1)
    grid = {"solution_dim": network.genes, "dims": CELLS, "ranges": [(0, TOP_SPEED), (0, 1)]}
    # The emitters climb against the first archive's slowly rising thresholds. If those began far
    # below the returns, a new cell would always be worth more than better driving.
    annealed = GridArchive(**grid, learning_rate=archive_rate, threshold_min=0.0, seed=seed)
    elites = GridArchive(**grid, seed=seed)
    search = {"x0": np.zeros(network.genes), "sigma0": step, "batch_size": population}
    search |= {"es": "sep_cma_es", "ranker": "imp", "selection_rule": "mu", "restart_rule": "basic"}
    sources = [
        EvolutionStrategyEmitter(annealed, **search, seed=seed * emitters + index)
        for index in range(emitters)
    ]
    scheduler = Scheduler(annealed, sources, result_archive=elites)

    mean, deviation = _input_statistics(task, seed)

    def agent(point: np.ndarray) -> carrace_gym.Controller:
        """The search is as if the inputs were standardised, which is folded into the weights."""
        genome = point * scales
        first_layer = genome[: (len(mean) + 1) * hidden].reshape(-1, hidden)  # a view
        first_layer[:-1] /= deviation[:, None]
        first_layer[-1] -= mean @ first_layer[:-1]
        return carrace_gym.Controller(network, genome)

    def agents(points: np.ndarray) -> list[carrace_gym.Controller]:
        return [agent(point) for point in points]

    reviews, best = 0, np.zeros(network.genes)
    while True:  # until the task ends the run; the last agent that was yielded counts
        points = scheduler.ask()
        measured = task.measures(agents(points), races, race_steps)
        behaviour = np.stack([measured["top_speed"], measured["steering_changes"] / race_steps], 1)
        scheduler.tell(measured["return"], behaviour)
        if task.done * REVIEWS >= reviews:
            # An elite's stored return is partly luck, so the favourites drive new races.
            reviews += 1
            kept = elites.data()
            favourites = [*kept["solution"][np.argsort(-kept["objective"])[:FINALISTS]], best]
            favourites.append(points[measured["return"].argmax()])
            best = favourites[task.returns(agents(favourites), 2 * races, race_steps).argmax()]
            task.report(qd_score=kept["objective"].clip(0).sum(), coverage=elites.stats.coverage)
            yield agent(best)
