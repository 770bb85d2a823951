"""An evolution run, with checkpoints."""

import dataclasses
import os
import time
from collections.abc import Mapping
from typing import Any

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.files import read_agent, save_agent
from carrace_gym.arena.demonstrations import Demonstrations
from carrace_gym.arena.heats import checked_threads
from carrace_gym.arena.task import Point, Report
from carrace_gym.evolve.front import FRONT_FILE
from carrace_gym.evolve.optimiser import Genomes, Plan
from carrace_gym.evolve.settings import Evolution, evolution_from
from carrace_gym.evolve.supervised import supervised_genome, with_coach
from carrace_gym.formats import Format
from carrace_gym.runs import CHECKPOINT_SECONDS, Run, plain, versions, working_in
from carrace_gym.storage import write_text

CHECKPOINT = Format("evolution checkpoint", 1, ("optimiser", "steps", "seconds", "history"))
_FINALISTS = 20
_DEMONSTRATIONS_FILE = "demonstrations.npz"


def run_evolution(
    folder: str | os.PathLike[str],
    settings: Mapping[str, Any] | None = None,
    *,
    demonstrations: Demonstrations | None = None,
    threads: int | None = None,
    report: Report | None = None,
) -> Controller:
    """Evolve an agent in a new folder. With no settings, resume the run that is there.

    A resumed run ends exactly as an unbroken one, at any number of threads. The folder keeps
    the `demonstrations`, which `steering_error`, `pedal_error` and `supervised_seeding` need.
    """
    run = Run(folder)
    evolution = evolution_from(run.settings("evolve") if settings is None else settings)
    if settings is None and run.agent_file.exists():
        return read_agent(run.agent_file)
    kept = run.folder / _DEMONSTRATIONS_FILE
    if settings is None and kept.exists():
        demonstrations = Demonstrations.load(kept)
    breeder = _Breeder(run, evolution, demonstrations, checked_threads(threads))
    if settings is not None:
        run.begin("evolve", breeder.made["settings"], breeder.made["versions"])
        if demonstrations is not None:
            demonstrations.save(kept)
    with working_in(run.folder):
        return breeder.finish(report)


class _Breeder:
    def __init__(
        self, run: Run, evolution: Evolution, demonstrations: Demonstrations | None, threads: int
    ) -> None:
        self.run, self.evolution, self.threads = run, evolution, threads
        self.family = evolution.make_family()
        self.optimiser = evolution.make_optimiser()
        self.objective = evolution.make_objective(threads, demonstrations)
        plan = Plan(evolution.generations, self.family.grammar, self._start(demonstrations))
        self.optimiser.begin(self.family.genes, evolution.seed, plan)
        self.made: dict[str, Any] = {
            "method": evolution.optimiser,
            "settings": plain(dataclasses.asdict(evolution)),
            "versions": versions(*self.optimiser.libraries),
        }
        if demonstrations is not None:
            self.made["recordings"] = demonstrations.digest
        self.checkpoint = run.folder / "checkpoint.json"
        self.history: list[Point] = []
        self.steps, self.seconds = 0, 0.0

    def _start(self, demonstrations: Demonstrations | None) -> Genomes | None:
        evolution = self.evolution
        if not evolution.supervised_seeding:
            return None
        if demonstrations is None:
            raise ValueError("supervised_seeding needs recordings to learn from.")
        if evolution.coach is not None:
            demonstrations = with_coach(demonstrations, evolution.coach, evolution)
        return supervised_genome(demonstrations, evolution.seed) / self.family.gene_scales()

    def finish(self, report: Report | None) -> Controller:
        evolution, optimiser = self.evolution, self.optimiser
        if self.checkpoint.exists():
            self._resume()
        saved_at = time.perf_counter()
        while optimiser.generation < evolution.generations:
            before = optimiser.generation / evolution.generations
            self._breed()
            done = optimiser.generation / evolution.generations
            if not self.history or evolution.is_curve_point(before, done):
                (best,) = self._agents(optimiser.favourites()[:1])
                point = evolution.curve_point(best, self.steps, self.seconds, self.threads)
                self.history.append(point | optimiser.figures())
            if done == 1 or time.perf_counter() - saved_at > CHECKPOINT_SECONDS:
                self._save()
                saved_at = time.perf_counter()
            if report:
                report(done, self.history[-1])
        winner = self._pick()
        self.run.save_history(self.history)
        save_agent(winner, self.run.agent_file)
        return winner

    def _pick(self) -> Controller:
        finalists, races = self._agents(self.optimiser.favourites()), self.evolution.selection_races
        for agent in finalists:
            agent.made = self.made | {"steps": self.steps}
        if len(self.evolution.objectives) == 1:
            return self.objective.pick(finalists[:_FINALISTS], races)
        front = self.objective.front(finalists, races)
        front.save(self.run.folder / FRONT_FILE)
        return front.pick("best")

    def _agents(self, genomes: Genomes) -> list[Controller]:
        return [Controller(self.family, genome) for genome in genomes * self.family.gene_scales()]

    def _breed(self) -> None:
        began = time.perf_counter()
        genomes = self.optimiser.ask()
        agents = self._agents(genomes)
        self.objective.calls = self.optimiser.generation
        partners = agents[: self.optimiser.sparring_partners()]
        self.optimiser.tell(genomes, self.objective.of_agents(agents, partners))
        self.steps += len(agents) * self.objective.races_an_agent * self.evolution.race_steps
        self.seconds += time.perf_counter() - began

    def _save(self) -> None:
        progress = {"steps": self.steps, "seconds": self.seconds, "history": self.history}
        write_text(
            self.checkpoint, CHECKPOINT.text(progress | {"optimiser": self.optimiser.state()})
        )
        self.run.save_history(self.history)

    def _resume(self) -> None:
        stored = CHECKPOINT.read(self.checkpoint)
        try:
            self.optimiser.restore(stored["optimiser"])
        except (KeyError, TypeError, ValueError) as error:
            raise CHECKPOINT.refusal(
                self.checkpoint, f"it does not fit this run: {error}"
            ) from None
        self.steps, self.seconds, self.history = (
            stored["steps"],
            stored["seconds"],
            stored["history"],
        )
