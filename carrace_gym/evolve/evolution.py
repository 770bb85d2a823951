"""An evolution run, with checkpoints."""

import itertools
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.files import read_agent, save_agent
from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.demonstrations import Demonstrations
from carrace_gym.evolve.front import FRONT_FILE
from carrace_gym.evolve.optimisers.base import Fitness, Genomes, Optimiser, Plan
from carrace_gym.evolve.settings import FINALISTS, Evolution, evolution_from
from carrace_gym.evolve.supervised import supervised_genome
from carrace_gym.io.files import write_text
from carrace_gym.io.formats import Format
from carrace_gym.io.run_folder import CHECKPOINT_SECONDS, Run, working_in
from carrace_gym.runs.settings import CurvePoint, Report, record_of, settings_to_run
from carrace_gym.runtime.threads import checked_threads
from carrace_gym.runtime.versions import versions

CHECKPOINT = Format("evolution checkpoint", 1, ("optimiser", "steps", "seconds", "history"))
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
        threads: By default one a core.
        report: Is called with the fraction done, and the learning curve's last point.

    Returns:
        The best agent, saved as `agent.json`. Several objectives also leave `front.json`.
    """
    run = Run(folder)
    kept = run.folder / _DEMONSTRATIONS_FILE
    if (chosen := settings_to_run(run, "evolve", settings)) is None:
        return read_agent(run.agent_file)
    if settings is None:  # runs of 0.2 store a coach, which only shaped their first generation
        chosen = {name: value for name, value in chosen.items() if name != "coach"}
    evolution = evolution_from(chosen)
    if settings is not None:
        evolution.check_all_is_used(has_recordings=demonstrations is not None)
    elif kept.exists():
        demonstrations = Demonstrations.load(kept, evolution.config.layout)
    evolution_run = _EvolutionRun(run, evolution, demonstrations, checked_threads(threads))
    record, files = record_of(evolution, run, resuming=settings is None)
    evolution_run.made |= record
    if settings is not None:
        if demonstrations is not None:
            files[kept.name] = demonstrations.as_bytes()
        run.begin("evolve", evolution_run.made, files)
    with working_in(run.folder):
        return evolution_run.finish(report)


class _EvolutionRun:
    def __init__(
        self, run: Run, evolution: Evolution, demonstrations: Demonstrations | None, threads: int
    ) -> None:
        self.run, self.evolution, self.threads = run, evolution, threads
        self.family = evolution.make_family()
        self.optimiser, self.coordinates = evolution.make_optimiser(), evolution.make_coordinates()
        self.objective = evolution.make_objective(threads, demonstrations)
        start, groups = self._start(demonstrations), self.coordinates.groups
        plan = Plan(evolution.generations, self.family.grammar, start, groups)
        self.optimiser.begin(self.family.genes, evolution.seed, plan)
        self.made: dict[str, Any] = {
            "method": evolution.optimiser,
            "versions": versions(*self.optimiser.libraries),
        }
        if demonstrations is not None:
            self.made |= {"recordings": demonstrations.digest, "errors_of": "outputs"}
        self.checkpoint = run.folder / "checkpoint.json"
        self.history: list[CurvePoint] = []
        self.steps, self.seconds = 0, 0.0

    def _start(self, demonstrations: Demonstrations | None) -> Genomes | None:
        evolution = self.evolution
        if evolution.start_from is not None:
            earlier: Any = load_agent(Path(evolution.start_from))
            is_compiled = isinstance(earlier, Controller)
            genome = self.family.adopted(earlier.family, earlier.genome) if is_compiled else None
            if genome is None:
                raise ValueError(
                    f"To start from {evolution.start_from}, family and family_settings must be its "
                    f"own: {getattr(earlier, 'family', 'it has none')}, and not {self.family}."
                )
            return self.coordinates.point_of(genome)
        if not evolution.supervised_seeding:
            return None
        if demonstrations is None:
            raise ValueError("supervised_seeding needs recordings to learn from.")
        return self.coordinates.point_of(supervised_genome(demonstrations, evolution.seed))

    def finish(self, report: Report | None) -> Controller:
        evolution, optimiser = self.evolution, self.optimiser
        if self.checkpoint.exists():
            self._resume()
        if evolution.seconds is not None:  # compiling is not to use them up
            self.objective.fresh_fitness(self._agents(np.zeros((1, self.family.genes))), races=1)
        saved_at = time.perf_counter()
        while (before := self._fraction_done()) < 1:
            optimiser.done = before
            self._run_generation()
            done = self._fraction_done()
            if not self.history or evolution.is_curve_point(before, done):
                (best,) = self._agents(optimiser.best_genomes()[:1])
                point = evolution.curve_point(best, self.steps, self.seconds, self.threads)
                self.history.append(point | self._optimisers_metrics())
            if done == 1 or time.perf_counter() - saved_at > CHECKPOINT_SECONDS:
                self._save()
                saved_at = time.perf_counter()
            if report:
                report(done, self.history[-1])
        winner = self._pick()
        self.run.save_history(self.history)
        save_agent(winner, self.run.agent_file)
        return winner

    def _fraction_done(self) -> float:
        generations = self.optimiser.generation / self.evolution.generations
        return self.evolution.fraction_done(generations, self.seconds)

    def _pick(self) -> Controller:
        finalists = self._agents(self.optimiser.best_genomes())
        races = self.evolution.selection_races
        for agent in finalists:
            agent.made = self.made | {"steps": self.steps}
        if len(self.evolution.objectives) == 1:
            return self.objective.pick(finalists[:FINALISTS], races)
        front = self.objective.front(finalists, races)
        front.save(self.run.folder / FRONT_FILE)
        return front.pick("best")

    def _agents(self, genomes: Genomes) -> list[Controller]:
        return [Controller(self.family, genome) for genome in self.coordinates.genomes(genomes)]

    def _optimisers_metrics(self) -> dict[str, float]:
        """What the optimiser adds to a point of the curve. Each point has the same races."""
        evolution, calls = self.evolution, itertools.count()

        def fresh_fitness(genomes: Genomes) -> Fitness:
            share = _FRESH_RACES * self.optimiser.population // len(genomes)
            skip = next(calls) * evolution.curve_races * len(evolution.opponents)
            races = min(evolution.curve_races, max(share, 1))
            return self.objective.fresh_fitness(self._agents(genomes), races, skip)

        return self.optimiser.curve_metrics(fresh_fitness)

    def _run_generation(self) -> None:
        began, optimiser = time.perf_counter(), self.optimiser
        genomes, generation = np.asarray(optimiser.ask(), np.float64), optimiser.generation
        if genomes.ndim != 2 or not len(genomes) or genomes.shape[1] != self.family.genes:
            raise ValueError(
                f"{type(optimiser).__name__}.ask must return shape (n, {self.family.genes}), not "
                f"{genomes.shape}."
            )
        agents = self._agents(genomes)
        self.objective.calls = generation
        fitness = self.objective.of_agents(agents, agents[: optimiser.self_play_count()])
        optimiser.tell(genomes, fitness)
        if optimiser.generation == generation:  # a user's tell need not do the bookkeeping
            Optimiser.tell(optimiser, genomes, fitness)
        self.steps += len(agents) * self.objective.races_an_agent * self.evolution.config.steps
        self.seconds += time.perf_counter() - began

    def _save(self) -> None:
        progress = {"steps": self.steps, "seconds": self.seconds, "history": self.history}
        states = {"optimiser": self.optimiser.state(), "attributes": self.optimiser.own_state()}
        write_text(self.checkpoint, CHECKPOINT.text(progress | states))
        self.run.save_history(self.history)

    def _resume(self) -> None:
        stored = CHECKPOINT.read(self.checkpoint)
        try:
            self.optimiser.restore(stored["optimiser"])
            self.optimiser.restore_own(stored.get("attributes", {}))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise CHECKPOINT.refusal(
                self.checkpoint, f"it does not fit this run: {error}"
            ) from None
        self.steps, self.seconds = stored["steps"], stored["seconds"]
        self.history = stored["history"]
