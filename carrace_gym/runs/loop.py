"""The one run loop. Budgets, curves, checkpoints and self-play are here, for every method."""

import copy
import time
from collections.abc import Callable, Mapping
from typing import Any

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.files import read_agent, save_agent
from carrace_gym.agents.interface import Agent, AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.io.checkpoints import CHECKPOINT, DAMAGE, read_checkpoint, write_checkpoint
from carrace_gym.io.run_folder import Run, working_in
from carrace_gym.jit.compile import CompilingClock
from carrace_gym.reports.curves import AXES
from carrace_gym.runs.inputs import INPUTS, gather, located
from carrace_gym.runs.learner import Learner
from carrace_gym.runs.settings import CurvePoint, Report
from carrace_gym.runtime.copies import independent_copy
from carrace_gym.runtime.versions import versions
from carrace_gym.validation.checks import whole_number
from carrace_gym.validation.settings import SettingsTable

CHECKPOINT_SECONDS = 10.0


def carry_out(
    run: Run,
    kind: str,
    given: SettingsTable | None,
    make_learner: Callable[[SettingsTable], Learner],
    report: Report | None,
) -> Any:
    """Make a new run with the `given` settings, or else resume the one in the folder."""
    if given is not None:
        run.check_new()
        learner = make_learner(given)
        settings = learner.task.settings.flat()
        inputs = gather(settings)
        places = inputs.places
    else:
        settings, places = run.settings(kind), run.inputs()
        if run.agent_file.exists():
            return read_agent(run.agent_file)
        learner = make_learner(located(settings, places, run.folder))
    made = {"method": learner.name, "versions": versions(*learner.libraries), **learner.made}
    made["settings"] = settings
    if places:
        made["inputs"] = places
    loop = _Loop(run, learner, made)
    if given is not None:
        copies = {f"{INPUTS}/{place}": content for place, content in inputs.files.items()}
        run.begin(kind, made, {**copies, **learner.files})
    with working_in(run.folder):
        return loop.finish(report)


def restore_from(run: Run, learner: Learner) -> dict[str, Any] | None:
    """Give a learner the state in a run's checkpoint, if there is one, and return all of that."""
    if stored := read_checkpoint(run.checkpoint_file):
        try:
            learner.restore(stored["learner"])
        except DAMAGE as error:
            reason = f"it is damaged, or does not fit this run: {error}"
            raise CHECKPOINT.refusal(run.checkpoint_file, reason) from None
    return stored


def labelled(agent: AgentLike, made: Mapping[str, object]) -> Agent:
    """It says how it was made, and so with which functions and frame skip it is raced."""
    twin: Any = copy.copy(load_agent(agent))
    twin.made = twin.made | dict(made)
    return twin  # type: ignore[no-any-return]


class _Loop:
    def __init__(self, run: Run, learner: Learner, made: dict[str, object]) -> None:
        self.run = run
        self.learner = learner
        self.made = made
        self.task = learner.task
        self.history: list[CurvePoint] = []
        self.past_selves: list[Agent] = []
        self.seconds = 0.0
        if stored := restore_from(run, learner):
            self.task.steps_done = stored["steps"]
            self.seconds = stored["seconds"]
            self.history = stored["history"]
            for genome in stored["past_selves"]:
                own = self._agent(learner.agent())
                assert isinstance(own, Controller)  # no other agent's past selves are stored
                self.past_selves.append(Controller(own.family, genome, made))
        self._meet_past_selves(adding=not self.past_selves)

    def _agent(self, agent: AgentLike) -> Agent:
        return labelled(agent, self.made | {"steps": self.task.steps_done})

    def _meet_past_selves(self, adding: bool) -> None:
        if kept := self.task.past_selves_kept:
            if adding:
                self.past_selves.append(independent_copy(self._agent(self.learner.agent())))
            self.past_selves = self.past_selves[-kept:]
            self.task.set_past_selves(self.past_selves)

    def finish(self, report: Report | None) -> Agent:
        task, learner, settings = self.task, self.learner, self.task.settings
        if not self.history and learner.begins_with_an_agent:
            self._add_point()
        saved_at = time.perf_counter()
        done = self._fraction_done()
        while done < 1:
            task.set_done(done)
            steps_before, before = task.steps_done, done
            self._advance()
            done = self._fraction_done()
            if task.is_new_self_due(steps_before):
                self._meet_past_selves(adding=True)
            if not self.history or settings.is_curve_point(before, done):
                self._add_point()
            if done == 1 or time.perf_counter() - saved_at > CHECKPOINT_SECONDS:
                self._save()
                saved_at = time.perf_counter()
            if report:
                report(done, self.history[-1])
        agent = self._agent(learner.finish(self.run.folder, self.made | {"steps": task.steps_done}))
        agent = labelled(agent, settings.generalisation(agent, task.threads))
        if isinstance(agent, Controller):
            self.run.save_history(self.history)
            save_agent(agent, self.run.agent_file)
        else:
            self.run.save_history(self.history, finished=True)
        return agent

    def _fraction_done(self) -> float:
        return self.task.settings.fraction_done(self.learner.share_of_budget(), self.seconds)

    def _advance(self) -> None:
        """Neither compiling, nor measuring, nor saving counts as a method's time."""
        compiling = CompilingClock(time.perf_counter)
        began = time.perf_counter()
        with compiling.running():
            steps = self.learner.advance()
        self.seconds += max(time.perf_counter() - began - compiling.seconds, 0.0)
        what = f"What {type(self.learner).__name__}.advance returns, its count of env steps,"
        self.task.steps_done += whole_number(what, steps, least=1)

    def _add_point(self) -> None:
        task, agent = self.task, self._agent(self.learner.agent())
        stage = task.steps_done, self.seconds, self._fraction_done()
        point = task.settings.curve_point(agent, *stage, task.threads)
        self.history.append(point | self.learner.curve_metrics())
        self.learner.log_scalars({k: each for k, each in point.items() if k not in AXES})

    def _save(self) -> None:
        genomes = [each.genome for each in self.past_selves if isinstance(each, Controller)]
        progress = {"steps": self.task.steps_done, "seconds": self.seconds, "history": self.history}
        state = {"past_selves": genomes, "learner": self.learner.state()}
        write_checkpoint(self.run.checkpoint_file, progress | state)
        self.run.save_history(self.history)
