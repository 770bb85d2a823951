"""The decision maker, after Finley."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from carrace_gym.agents.files import read_agent
from carrace_gym.agents.interface import AgentLike
from carrace_gym.evaluation.scores import EvaluationOptions
from carrace_gym.evolve.front import load_front
from carrace_gym.evolve.merging import merge_fronts
from carrace_gym.evolve.objective import Objective
from carrace_gym.experiments.experiment import Claim, Experiment, Result, grid
from carrace_gym.experiments.runner import Runner
from carrace_gym.io.run_folder import Run
from carrace_gym.papers import DECISION
from carrace_gym.papers.claims import scaled, sign, within
from carrace_gym.papers.decision.indices_experiment import FINLEYS_CHOICE, FRONTS
from carrace_gym.papers.decision.method import FINLEYS_GA, ensemble_trial, evolve_ensemble
from carrace_gym.papers.decision.tables import trial_table
from carrace_gym.reports.tables import Record, Table, shown
from carrace_gym.runs.recipes import read_variants
from carrace_gym.stats.estimates import Estimate, estimate
from carrace_gym.validation.settings import SettingsTable, merged

_RUNS = read_variants("decision")
*_CONTENDERS, _START = _RUNS
*_SPECIALISTS, _GENERALIST = _CONTENDERS
_SEEN, _PHYSICS = (_RUNS[_GENERALIST][name] for name in ("circuit", "physics"))
_UNSEEN, _TEST_RACES = "generated-2000..2999", 10_000
# Each round goes on from the generalist of the one before.
_ROUNDS: dict[str, dict[str, object]] = {
    "first round": {},
    "second round": {
        "optimiser_settings": {"step": 0.06, "final_step": 0.03, "learning_rate": 0.015}
    },
}
_SEEDS, _FRONT_SEEDS, _MEMBERS, _KEPT_PROGRESS = 3, 5, 6, 0.7
# Table 5: its four decision makers, its best and worst members, and two other rows.
_PICKERS = np.array([72128.2, 70572.0, 71795.0, 68251.0])
_BEST_MEMBER, _WORST_MEMBER = 70992.2, 65620.2
_PUBLISHED = {"random pick": 68326.0, _GENERALIST: 65104.0}


def _afresh(label: str) -> SettingsTable:
    """The control: from random genomes, by Finley's genetic algorithm, for his 100 generations."""
    budget = {"generations": _RUNS[label]["generations"] // 3, "races": 4}
    return {**_RUNS[label], **budget, "optimiser": "genetic", "optimiser_settings": FINLEYS_GA}


def _best_runs(runner: Runner, variants: Mapping[str, SettingsTable]) -> dict[str, Path]:
    """For each variant, the best of its seeds in selection races."""
    best = {}
    for label, runs in runner.runs(variants, _SEEDS).items():
        physics = variants[label]["physics"]
        judge = Objective(["solo"], circuit=_SEEN, physics=physics, threads=runner.threads)
        finalists = [read_agent(Run(run).agent_file) for run in runs]
        best[label] = runs[finalists.index(judge.pick(finalists, runner.size(500, 10)))]
    return best


def _by_grip(runner: Runner, agents: dict[str, Path]) -> Result:
    """Each one's score on each third of the range, and a specialist's lead over the generalist."""
    races: list[EvaluationOptions] = [
        {"physics": _RUNS[kind]["physics"], "circuit": _UNSEEN} for kind in _SPECIALISTS
    ]
    results = [
        [runner.evaluate(agent, None, _TEST_RACES, **race) for race in races]
        for agent in agents.values()
    ]
    leads = [
        vars(estimate(results[kind][kind].scores - general.scores, general.circuits))
        for kind, general in enumerate(results[-1])
    ]
    return {
        label: {"scores": [vars(each.score) for each in own], "lead": lead}
        for label, own, lead in zip(agents, results, [*leads, None], strict=True)
    }


class DecisionExperiment(Experiment):
    """Table 5: a network that picks a driver for each race, on held-out circuits of any grip."""

    paper = DECISION
    extras = ("evolve",)
    edition = 3

    def measure(self, runner: Runner) -> Result:
        rounds = {"afresh": _best_runs(runner, {k: _afresh(k) for k in _CONTENDERS})}
        start = _best_runs(runner, {_START: _RUNS[_START]})[_START]
        for name, changes in _ROUNDS.items():
            own = {k: merged(_RUNS[k], changes | {"start_from": str(start)}) for k in _CONTENDERS}
            rounds[name] = _best_runs(runner, own)
            start = rounds[name][_GENERALIST]
        (fronts,) = runner.runs({"front": FRONTS[FINLEYS_CHOICE]}, _FRONT_SEEDS).values()
        front = merge_fronts(map(load_front, fronts), threads=runner.threads)
        keep = runner.size(_KEPT_PROGRESS, 0)
        unlike = front.unlike(min(_MEMBERS, len(front.competent(keep))), keep)

        def trial(members: Sequence[AgentLike], generalist: Path) -> list[Record]:
            races = runner.size(4000, 64)
            picker = evolve_ensemble(
                members, _SEEN, None, races, 0, runner.threads, physics=_PHYSICS
            )
            race = {"circuit": _UNSEEN, "seat": "random", "physics": _PHYSICS}
            others = {_GENERALIST: generalist}
            return ensemble_trial(picker, others, **race, **runner.races(_TEST_RACES))

        results = {}
        for name, agents in rounds.items():
            *specialists, generalist = agents.values()
            results[name] = {
                "trial": trial(specialists, generalist),
                "by grip": _by_grip(runner, agents),
            }
        members = [member.agent for member in unlike]
        return {"rounds": results, "front": trial(members, rounds["afresh"][_GENERALIST])}

    def tables(self, result: Result) -> dict[str, Table]:
        leads, scores = {}, {}
        trials = {"decision-front": trial_table(result["front"])}
        for name, found in result["rounds"].items():
            generalist = _row(found["trial"], _GENERALIST)
            own = (found["by grip"][kind]["lead"] for kind in _SPECIALISTS)
            leads[name] = [generalist["score"], *own, generalist["lead"]]
            for label, each in found["by grip"].items():
                scores[f"{name}: {label}"] = each["scores"]
            trials[f"decision-{name.replace(' ', '-')}"] = trial_table(found["trial"])
        own = (f"Lead of the {kind} specialist" for kind in _SPECIALISTS)
        header = ["Training", "The generalist's score", *own, "Lead of the decision maker"]
        return {
            "specialists": grid(header, leads, shown),
            "by-grip": grid(["Driver", *(f"On {k} races" for k in _SPECIALISTS)], scores, shown),
            **trials,
        }

    def claims(self, result: Result) -> list[Claim]:
        *_, last = result["rounds"].values()
        *front, against_generalist = _picking(result["front"], "a front's members")
        weak = "the members are too weak: the best pick in hindsight only matches the generalist"
        return [
            _worst_member(result["front"]),
            *front,
            against_generalist.because(weak),
            *_picking(last["trial"], "specialists"),
        ]


def _row(trial: Sequence[Record], name: str) -> Record:
    return next(row for row in trial if row["name"] == name)


def _members(trial: Sequence[Record]) -> list[Record]:
    """From the worst to the best."""
    members = (row for row in trial if row["name"].startswith("member"))
    return sorted(members, key=lambda row: row["score"]["mean"])


def _picking(trial: Sequence[Record], among: str) -> Iterator[Claim]:
    """We make one decision maker, so it stands beside the mean of Finley's, and not his best."""

    def percent(row: Record) -> Estimate:
        return scaled(row["lead"], 100 / abs(row["score"]["mean"] or 1))

    what = f"Picking among {among}: the lead over the"
    theirs = 100 * (_PICKERS / _BEST_MEMBER - 1)
    ours = percent(_members(trial)[-1])
    published = f"{theirs.mean():+.2f}"
    yield within("Table 5", f"{what} best of them, in %", published, ours, min(theirs), max(theirs))
    for name, score in _PUBLISHED.items():
        lead = 100 * (_PICKERS.mean() / score - 1)
        yield sign("Table 5", f"{what} {name}, in %", lead, percent(_row(trial, name)))


def _worst_member(trial: Sequence[Record]) -> Claim:
    worst = _members(trial)[0]["score"]
    general = _row(trial, _GENERALIST)["score"]
    margin = np.hypot(worst["margin"] or 0, general["margin"] or 0)
    lead = worst | {"mean": worst["mean"] - general["mean"], "margin": margin}
    what = "Every member of the front beats the generalist: the lead of the worst, in %"
    theirs = 100 * (_WORST_MEMBER / _PUBLISHED[_GENERALIST] - 1)
    return sign("Section 4.3", what, theirs, scaled(lead, 100 / abs(general["mean"] or 1)))
