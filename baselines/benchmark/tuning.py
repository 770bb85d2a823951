"""Tuning the baselines on validation races. Each gets the same CPU time in each division."""

import dataclasses
import itertools
import json
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import optuna

from baselines import RESULTS
from baselines.benchmark.entries import (
    BUDGETS,
    ENTRIES,
    THESIS,
    method_of,
    tasks_by_ground,
)
from carrace_gym import BenchmarkTask, benchmark
from carrace_gym.benchmarking.budget import Budget, Division
from carrace_gym.benchmarking.methods import TUNED, tuning_key
from carrace_gym.benchmarking.tasks import Suite
from carrace_gym.validation.settings import merged, parse_setting

RECORD = RESULTS / "benchmark-tuning.json"
STUDY_SECONDS = {"quick": 50, "standard": 150}  # of CPU time, for each budget and ground
TRIAL_SECONDS = 12  # the most that a trial at equal time has
_TEST_SECONDS = 2  # what a trial is charged beside its training
# In `standard`, their two budgets buy steps of one order, so one study has the time of both.
ONE_STUDY = ("ppo", "dqn-sac")
_SEARCH_SHARE = 0.7  # the rest of a study's time goes on further seeds for its favourites
_FIRST_SEED, _RACES = 100, 150
_AT_ONCE = 2
_SPACES = tomllib.loads(Path(__file__).with_name("spaces.toml").read_text(encoding="utf-8"))

Choice = dict[str, Any]  # a value for each name of a space
Trial = dict[str, Any]  # its choice, seed, score and seconds


def space_of(name: str, key: str) -> dict[str, list[Any]]:
    """The tables of spaces.toml whose words are all in the key, or are "all"."""
    words = {"all", *key.split()}
    tables = (table for title, table in _SPACES[name].items() if words >= set(title.split()))
    return {setting: values for table in tables for setting, values in table.items()}


def settings_of(choice: Choice) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name, value in choice.items():
        settings = merged(settings, parse_setting(f"{name}={json.dumps(value)}"))
    for length in settings.keys() & {"max_episode_steps", "race_steps"}:  # a space has it in frames
        settings[length] //= settings.get("frame_skip", 1)
    return settings


def ranked_choices(trials: Sequence[Trial], least_runs: int = 1) -> list[Choice]:
    scores = defaultdict(list)
    for trial in trials:
        scores[json.dumps(trial["choice"])].append(trial["score"])
    enough = [choice for choice, own in scores.items() if len(own) >= least_runs]
    return [json.loads(each) for each in sorted(enough, key=lambda each: -mean(scores[each]))]


def winner(trials: Sequence[Trial]) -> Choice:
    """A single run's result is largely luck, so only a choice that ran again can win."""
    return ranked_choices(trials, least_runs=2)[0]


@dataclasses.dataclass
class _Study:
    name: str
    division: Division
    budget: Budget
    task: BenchmarkTask
    trials: list[Trial] = dataclasses.field(default_factory=list)

    @property
    def spent(self) -> float:
        return sum(trial["seconds"] + _TEST_SECONDS for trial in self.trials)

    def tried(self, choices: Sequence[Choice]) -> list[float]:
        key = tuning_key(self.task, self.division, self.budget)
        methods = {
            str(index): method_of(self.name, tuned={key: settings_of(choice)})
            for index, choice in enumerate(choices)
        }
        seed = _FIRST_SEED + len(self.trials)
        options = {"division": self.division, "budgets": self.budget, "progress": False}
        runs = benchmark(methods, [self.task], [seed], validation=True, **options).runs
        for choice, run in zip(choices, runs, strict=True):
            if run.score is None:
                raise RuntimeError(f"{self.name} failed with {choice}: {run.error}")
            found = {"score": round(run.score, 3), "seconds": run.seconds}
            self.trials.append({"choice": choice, "seed": seed, **found})
        return [trial["score"] for trial in self.trials[-len(choices) :]]

    def run(self, seconds: float) -> None:
        """Optuna searches over the places in each list, and begins with the middle ones."""
        space = space_of(self.name, tuning_key(self.task, self.division, self.budget))
        sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=4, constant_liar=True)
        search = optuna.create_study(direction="maximize", sampler=sampler)
        search.enqueue_trial({name: len(values) // 2 for name, values in space.items()})
        while self.spent < _SEARCH_SHARE * seconds:
            asked = [search.ask() for _ in range(_AT_ONCE)]
            choices = [
                {k: values[each.suggest_int(k, 0, len(values) - 1)] for k, values in space.items()}
                for each in asked
            ]
            for each, score in zip(asked, self.tried(choices), strict=True):
                search.tell(each, score)
        while self.spent < seconds or not ranked_choices(self.trials, least_runs=2):
            self.tried(ranked_choices(self.trials)[:_AT_ONCE])


def tune(suite: Suite, *names: str) -> None:
    """A study has one task: `duel` in the open field, or the first on circuits."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    grounds = tasks_by_ground(suite)
    tasks = [next(each for each in grounds["field"] if "duel" in each.name), grounds["circuits"][0]]
    for (name, division), budget, task in itertools.product(ENTRIES[suite], BUDGETS, tasks):
        has_one = suite == "standard" and name in ONE_STUDY
        budgets = BUDGETS if has_one else (budget,)
        key = tuning_key(task, division, budget)
        is_left_out = (name in THESIS and task.training.config.circuits) or (
            has_one and budget == "steps"
        )
        if is_left_out or key in _read(RECORD).get(name, {}) or (names and name not in names):
            continue
        shorter = dataclasses.replace(task, seconds=min(task.seconds, TRIAL_SECONDS), races=_RACES)
        study = _Study(name, division, budget, shorter)
        study.run(STUDY_SECONDS[suite] * len(budgets))
        _add(RECORD, name, {key: study.trials})
        best = settings_of(winner(study.trials))
        _add(TUNED, name, {tuning_key(task, division, each): best for each in budgets})
        print(f"Tuned {name}, {key}, in {len(study.trials)} trials: {best}", flush=True)


def _read(file: Path) -> dict[str, dict[str, Any]]:
    return json.loads(file.read_bytes()) if file.exists() else {}


def _add(file: Path, name: str, entries: dict[str, Any]) -> None:
    """Each entry has a line."""
    content = _read(file)
    content[name] = content.get(name, {}) | entries
    parts = []
    for method, own in content.items():
        lines = ",\n".join(f'  "{key}": {json.dumps(own[key])}' for key in sorted(own))
        parts.append(f'"{method}": {{\n{lines}\n}}')
    file.write_text("{\n" + ",\n".join(parts) + "\n}\n", encoding="utf-8")
