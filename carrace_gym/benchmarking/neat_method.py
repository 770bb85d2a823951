"""NEAT (Stanley and Miikkulainen, 2002), from neat-python, as a method of the benchmark."""

import configparser
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.families.networks.graph import Graph
from carrace_gym.benchmarking.budget import MeteredTask
from carrace_gym.evolve.objective import Objective
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.sim.car.actions import ACTIONS, STICKS
from carrace_gym.sim.config import RaceConfig

with needs_extra("evolve"):
    import neat

_STEEPNESS = 2.5  # of neat-python's tanh


def neat_config(inputs: int, outputs: int, population: int, connected: float, seed: int) -> Any:
    """`connected` is the share of all links from inputs to outputs that a first genome has."""
    settings = configparser.ConfigParser()
    settings.read(Path(__file__).with_name("neat.ini"), encoding="utf-8")
    own = {"num_inputs": inputs, "num_outputs": outputs}
    settings.read_dict(
        {
            "NEAT": {"pop_size": population, "seed": seed},
            "DefaultGenome": own | {"initial_connection": f"partial_direct {connected}"},
        }
    )
    with tempfile.TemporaryDirectory() as folder:  # it reads only files
        with (path := Path(folder, "neat.ini")).open("w", encoding="utf-8") as file:
            settings.write(file)
        parts = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        return neat.Config(neat.DefaultGenome, *parts, str(path))


def compiled_genome(
    genome: Any, settings: Any, race: RaceConfig, made: dict[str, Any] | None = None
) -> Controller:
    network = neat.nn.FeedForwardNetwork.create(genome, settings)
    keys = [*network.input_nodes, None, *network.output_nodes]  # None is the constant
    numbers = {key: number for number, key in enumerate(keys)}
    links = []
    for node, _, _, bias, response, inputs in network.node_evals:
        target = numbers.setdefault(node, len(numbers))
        links.append((numbers[None], target, _STEEPNESS * bias))
        links += [(numbers[key], target, _STEEPNESS * response * weight) for key, weight in inputs]
    family = Graph(len(links), race.ground.actions is STICKS, readings=race.layout.name)
    return Controller(family, np.ravel(links), made)


def evolve_by_neat(
    task: MeteredTask, population: int, connected: float, **races: Any
) -> Iterator[Controller]:
    """Yields each generation's best. `races` are arguments of `Objective`."""
    outputs = sum(task.config.ground.actions.shape) or ACTIONS
    settings = neat_config(
        len(task.config.layout.entries), outputs, population, connected, task.seed
    )
    search = neat.Population(settings)
    best = []
    made = {"settings": {"frame_skip": races.get("frame_skip", 1)}}
    objective = Objective(**races, threads=1)

    def score(genomes: Any, _: Any) -> None:
        agents = [compiled_genome(genome, settings, task.config, made) for _, genome in genomes]
        scores = objective.of_agents(agents)
        for (_, genome), fitness in zip(genomes, scores.tolist(), strict=True):
            genome.fitness = fitness
        best.append(agents[scores.argmax()])

    while True:
        search.run(score, 1)
        yield best.pop()
