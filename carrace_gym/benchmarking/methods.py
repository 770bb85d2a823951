"""Everything that can be a method, as a function of (task, seed); and the baselines."""

import contextlib
import dataclasses
import functools
import inspect
import json
import reprlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from carrace_gym.agents.interface import AgentLike
from carrace_gym.benchmarking.budget import (
    ACTIVATION,
    HIDDEN,
    Budget,
    BudgetSpent,
    Division,
    MeteredTask,
)
from carrace_gym.benchmarking.tasks import BenchmarkTask
from carrace_gym.evolve.evolution import Evolver
from carrace_gym.evolve.metrics import RETURN, SCORE
from carrace_gym.evolve.optimisers.base import Optimiser
from carrace_gym.evolve.settings import evolution_from
from carrace_gym.io.run_folder import Run
from carrace_gym.learn.training import make_learner
from carrace_gym.runs.learner import Learner, Task
from carrace_gym.runs.loop import labelled
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.sim.car.actions import STICKS
from carrace_gym.sweeps.plan import verb_of
from carrace_gym.validation.settings import merged

Method: TypeAlias = Callable[[MeteredTask, int], Any]  # gives an agent, or yields several

_NEAT = "neat"
# The task has the budget and the curve, each run has its seed, and no run's folder is kept.
_NOT_A_METHODS = (
    *("steps", "seconds", "generations", "seed", "tensorboard"),
    *("curve_points", "curve_races", "selection_races", "self_play_interval", "past_selves"),
)


@dataclass(frozen=True)
class Baseline:
    """One of ours: a table of methods.toml, with its part of tuned.json."""

    label: str
    kind: str
    tuned: Mapping[str, Mapping[str, Any]]  # by `tuning_key`
    settings: Mapping[str, Any] = field(default_factory=dict)
    file: str = ""  # its name in the folder baselines, if it is no part of the package
    discrete: Mapping[str, Any] = field(default_factory=dict)
    continuous: Mapping[str, Any] = field(default_factory=dict)

    @property
    def extra(self) -> tuple[str, ...] | None:
        """The one that it needs, as `check_extra` takes it."""
        algorithm = self.settings.get("algorithm", "fast-ppo")
        return {"fast-ppo": None, _NEAT: ("evolve", "neat")}.get(algorithm, ("learn",))

    def settings_for(self, task: MeteredTask) -> dict[str, Any]:
        """Where it was tuned in only one division, it has those settings in both."""
        keys = (tuning_key(task.spec, each, task.budget) for each in (task.division, "raw", "open"))
        tuned = next((self.tuned[key] for key in keys if key in self.tuned), {})
        actions = self.continuous if task.config.ground.actions is STICKS else self.discrete
        settings = merged(merged(self.settings, tuned), actions)
        if not task.spec.own_reward:
            settings.pop("objectives", None)
        return settings

    def __call__(self, task: MeteredTask, seed: int) -> Iterator[AgentLike]:
        settings = self.settings_for(task)
        if settings.get("algorithm") != _NEAT:
            return by_settings(settings, task, seed)
        from carrace_gym.benchmarking.neat_method import evolve_by_neat  # needs the evolve extra

        del settings["algorithm"]
        return evolve_by_neat(task, **_with_fitness(settings, task, seed))


def tuning_key(task: BenchmarkTask, division: Division, budget: Budget) -> str:
    ground = "circuits" if task.training.config.circuits else "field"
    return f"{task.suite} {division} {budget} {ground}"


TUNED = Path(__file__).with_name("tuned.json")
_TUNED = json.loads(TUNED.read_bytes())
BASELINES = {
    name: Baseline(tuned=_TUNED.get(name, {}), **table)
    for name, table in read_recipe(Path(__file__).with_suffix(".toml")).items()
}


def _with_fitness(settings: Mapping[str, Any], task: MeteredTask, seed: int) -> dict[str, Any]:
    """Where learning must take the task's reward, evolution goes by it too. Else by the score."""
    by_return = task.division == "raw" or not task.spec.own_reward or settings.get("reward")
    given = task.spec.run_settings(seed) | {"objectives": [RETURN if by_return else SCORE]}
    given |= settings
    return given if RETURN in given["objectives"] else given | {"reward": settings.get("reward")}


def by_settings(settings: Mapping[str, Any], task: MeteredTask, seed: int) -> Iterator[AgentLike]:
    """Those of a run of `train` or `evolve`. By default it has the shared network."""
    settings = {**settings, "seconds": 1e9}  # the task ends it
    usual = {"hidden": HIDDEN, "activation": ACTIVATION, "symmetric": False}
    if verb_of(settings) == "evolve":
        network = {} if "family" in settings else {"family": "mlp", "family_settings": usual}
        evolution = evolution_from(merged(network, _with_fitness(settings, task, seed)))
        return _advanced(Evolver(Task(evolution, 1), evolution, None), task)
    given = task.spec.run_settings(seed) | settings
    is_ours = isinstance(given.get("algorithm", ""), str)
    return _advanced(make_learner(Run("run"), 1, usual | given if is_ours else given), task)


def by_learner(kind: type[Learner], task: MeteredTask, seed: int) -> Iterator[AgentLike]:
    learner = kind(task)
    learner.task = task
    return _advanced(learner, task)


def _advanced(learner: Learner, task: MeteredTask) -> Iterator[AgentLike]:
    def agent() -> AgentLike:
        return labelled(learner.agent(), {"settings": learner.task.settings.flat()})

    marks = -1
    has_begun = learner.begins_with_an_agent
    with contextlib.suppress(BudgetSpent):
        while task.done < 1:
            if learner.task is not task:
                learner.task.steps_done = task.steps_done
                learner.task.set_done(task.done)
            learner.advance()
            has_begun = True
            if task.marks_passed > marks:
                marks = task.marks_passed
                yield agent()
                if learner.task.past_selves_kept:
                    learner.task.set_past_selves(task.past_selves)
    if not has_begun:
        raise ValueError("Its first generation takes more than the whole budget.")
    yield agent()


def as_method(given: Any) -> Method:
    if isinstance(given, Mapping):
        if unused := [name for name in _NOT_A_METHODS if name in given]:
            raise ValueError(
                f"Take {' and '.join(unused)} out of the method's settings. The benchmark sets "
                "each run's budget, seed and curve, and keeps no logs but what a run prints. For "
                "another budget, give a BenchmarkTask."
            )
        return functools.partial(by_settings, dict(given))
    if isinstance(given, Optimiser):
        own = {"optimiser": type(given), "optimiser_settings": dataclasses.asdict(given)}
        return as_method(own | {"races": 1})
    if isinstance(given, type) and issubclass(given, Optimiser):
        return as_method({"optimiser": given, "races": 1})
    if isinstance(given, type) and issubclass(given, Learner):
        return functools.partial(by_learner, given)
    try:
        inspect.signature(given).bind("task", "seed")
    except (TypeError, ValueError):
        raise ValueError(
            "A method is a function of (task, seed), a Learner or Optimiser class, the settings "
            f"of a run, or one of {', '.join(BASELINES)}; not {reprlib.repr(given)}."
        ) from None
    return given  # type: ignore[no-any-return]


def methods_in(module: ModuleType) -> dict[str, Any]:
    """A file's own functions of (task, seed), learners and optimisers, unless they begin with _."""

    def is_a_method(value: object) -> bool:
        if isinstance(value, type):
            return issubclass(value, Learner | Optimiser) and not inspect.isabstract(value)
        names = list(inspect.signature(value).parameters) if inspect.isfunction(value) else []
        return names[:2] == ["task", "seed"]

    own = (
        (name, value)
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__ and not name.startswith("_")
    )
    return {name: value for name, value in own if is_a_method(value)}
