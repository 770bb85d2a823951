"""Evolution as the learner of a run."""

import itertools
import os
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.demonstrations import Demonstrations
from carrace_gym.evolve.front import FRONT_FILE
from carrace_gym.evolve.optimisers.base import Fitness, Genomes, Optimiser, Plan
from carrace_gym.evolve.settings import FINALISTS, Evolution, evolution_from
from carrace_gym.io.run_folder import Run
from carrace_gym.runs.learner import Learner, Task
from carrace_gym.runs.loop import carry_out
from carrace_gym.runs.settings import Report
from carrace_gym.runtime.threads import checked_threads
from carrace_gym.sim.config import plain_options
from carrace_gym.sim.functions.behaviour import fits

_FRESH_RACES = 12  # for each member of a population; fewer genomes get more each
_DEMONSTRATIONS_FILE = "demonstrations.npz"


def run_evolution(
    folder: str | os.PathLike[str],
    settings: Mapping[str, Any] | None = None,
    *,
    demonstrations: Demonstrations | None = None,
    threads: int | None = None,
    report: Report | None = None,
) -> Controller:
    """Evolve an agent. A resumed run ends exactly as an unbroken one, on any number of threads.

    Args:
        folder: A new folder for the run; or, with no settings, that of a run to resume.
        settings: As in a recipe: `family`, `optimiser`, `generations`, the race's options and more.
        demonstrations: What `steering_error`, `pedal_error` and `supervised_seeding` go by.
        threads: By default one for each core.
        report: Is called with the fraction done, and the learning curve's last point.

    Returns:
        The best agent, saved as `agent.json`. Several objectives also leave `front.json`.
    """
    run = Run(folder)

    def make_learner(chosen: Mapping[str, Any]) -> Learner:
        evolution = evolution_from(chosen)
        shown = demonstrations
        if settings is not None:
            evolution.check_all_is_used(has_recordings=shown is not None)
        elif (kept := run.folder / _DEMONSTRATIONS_FILE).exists():
            shown = Demonstrations.load(kept, evolution.config.layout)
        return Evolver(Task(evolution, checked_threads(threads)), evolution, shown)

    return cast(Controller, carry_out(run, "evolve", settings, make_learner, report))


class Evolver(Learner):
    begins_with_an_agent = False

    def __init__(
        self, task: Task, evolution: Evolution, demonstrations: Demonstrations | None
    ) -> None:
        super().__init__(task)
        self.name = evolution.optimiser
        self.evolution = evolution
        self.family = evolution.make_family()
        self.optimiser = evolution.make_optimiser()
        self.coordinates = evolution.make_coordinates()
        self.objective = evolution.make_objective(task.threads, demonstrations)
        self._earlier = self._earlier_agents()
        start = self._start(demonstrations)
        groups, inputs = self.coordinates.groups, self.coordinates.inputs
        plan = Plan(evolution.generations, self.family.grammar, start, groups, inputs)
        self.optimiser.begin(self.coordinates.genes, evolution.seed, plan)
        self.libraries = self.optimiser.libraries
        # As opponents, its agents need to say what they see and how often they decide.
        seen_with = {"observe": evolution.config.observe, "frame_skip": evolution.config.frame_skip}
        self._label = {"settings": plain_options(seen_with)}
        self._behaviour = evolution.family_behaviour()
        if demonstrations is not None:
            self.made = {"recordings": demonstrations.digest, "errors_of": "outputs"}
            self.files = {_DEMONSTRATIONS_FILE: demonstrations.as_bytes()}

    def _earlier_agents(self) -> list[Controller]:
        """The agent to start from, if any. It is a finalist too, in case the search does worse."""
        if (name := self.evolution.start_from) is None:
            return []
        earlier: Any = load_agent(name)
        is_compiled = isinstance(earlier, Controller)
        genome = self.family.adopted(earlier.family, earlier.genome) if is_compiled else None
        if genome is None:
            raise ValueError(
                f"To start from {name}, family and family_settings must be its own: "
                f"{getattr(earlier, 'family', 'it has none')}, and not {self.family}."
            )
        return [Controller(self.family, genome)]

    def _start(self, demonstrations: Demonstrations | None) -> Genomes | None:
        evolution = self.evolution
        if self._earlier:
            return self.coordinates.point_of(self._earlier[0].genome)
        if not evolution.supervised_seeding:
            return None
        if demonstrations is None:
            raise ValueError("supervised_seeding needs recordings to learn from.")
        train = pkgutil.resolve_name(self.family.supervised_trainer)
        return self.coordinates.point_of(train(demonstrations, evolution.seed))

    def share_of_budget(self) -> float:
        return self.optimiser.generation / self.evolution.generations

    def agent(self) -> Controller:
        return self._agents(self.optimiser.best_genomes()[:1])[0]

    def finish(self, folder: Path, made: Mapping[str, Any]) -> Controller:
        finalists = self._earlier + self._agents(self.optimiser.best_genomes())
        races = self.evolution.selection_races
        for agent in finalists:
            agent.made = dict(made)
        if len(self.evolution.objectives) == 1:
            return self.objective.pick(finalists[:FINALISTS], races)
        front = self.objective.front(finalists, races)
        front.save(folder / FRONT_FILE)
        return front.pick("best")

    def _agents(self, genomes: Genomes) -> list[Controller]:
        return [
            Controller(self.family, own, self._label) for own in self.coordinates.genomes(genomes)
        ]

    def curve_metrics(self) -> dict[str, float]:
        """What the optimiser adds to a point of the curve. Each point has the same races."""
        evolution = self.evolution
        calls = itertools.count()

        def fresh_fitness(genomes: Genomes) -> Fitness:
            share = _FRESH_RACES * self.optimiser.population // len(genomes)
            skip = next(calls) * evolution.curve_races * len(evolution.opponents)
            races = min(evolution.curve_races, max(share, 1))
            return self.objective.fresh_fitness(self._agents(genomes), races, skip)

        return self.optimiser.curve_metrics(fresh_fitness)

    def advance(self) -> int:
        optimiser = self.optimiser
        optimiser.done = self.objective.done = self.task.done
        genomes = np.asarray(optimiser.ask(), np.float64)
        generation = optimiser.generation
        if genomes.ndim != 2 or not len(genomes) or genomes.shape[1] != optimiser.genes:
            raise ValueError(
                f"{type(optimiser).__name__}.ask must return shape (n, {optimiser.genes}), not "
                f"{genomes.shape}."
            )
        agents = self._agents(genomes)
        self.objective.calls = generation
        fitness = self.objective.of_agents(agents, agents[: optimiser.self_play_count()])
        optimiser.tell(genomes, fitness)
        if optimiser.generation == generation:  # a user's tell need not do the bookkeeping
            Optimiser.tell(optimiser, genomes, fitness)
        return len(agents) * self.objective.races_an_agent * self.evolution.fitness_steps

    def state(self) -> dict[str, Any]:
        own = self.optimiser.own_state()
        return {"optimiser": self.optimiser.state(), **own, "behaviour": self._behaviour}

    def restore(self, state: dict[str, Any]) -> None:
        if state.get("behaviour") and not fits(self.evolution.family_results(), state["behaviour"]):
            raise ValueError(f"the family {self.family.name} has been changed since.")
        self.optimiser.restore(state["optimiser"])
        self.optimiser.restore_own(state["attributes"], state["lost"])
