"""The decision maker, after Finley."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.evolve.decision_maker import FINLEYS_GA, ensemble_trial, evolve_ensemble
from carrace_gym.evolve.front import load_front
from carrace_gym.evolve.merging import merge_fronts
from carrace_gym.evolve.objective import Objective
from carrace_gym.experiments.claims import Claim, scaled, sign, within
from carrace_gym.experiments.experiment import DECISION, Experiment
from carrace_gym.experiments.runner import Runner
from carrace_gym.experiments.tuning import FINLEYS_CHOICE, FRONTS
from carrace_gym.reports.tables import Table, shown, trial_table
from carrace_gym.runs.recipes import read_variants
from carrace_gym.stats.estimates import Estimate, estimate

_RUNS = read_variants("decision")
*_CONTENDERS, _START = _RUNS
*_SPECIALISTS, _GENERALIST = _CONTENDERS
_SEEN, _PHYSICS = (_RUNS[_GENERALIST][name] for name in ("circuit", "physics"))
_UNSEEN = "generated-1000..1199"
_SEEDS, _MEMBERS, _KEPT_PROGRESS = 3, 6, 0.7
# Table 5: the mean of its four decision makers, and two other rows.
_PUBLISHED_PICKERS = (72128.2 + 70572.0 + 71795.0 + 68251.0) / 4
_PUBLISHED = {"random pick": 68326.0, _GENERALIST: 65104.0}


def _afresh(label: str) -> dict[str, Any]:
    """The control: from random genomes, by Finley's genetic algorithm, for his 100 generations."""
    budget = {"generations": _RUNS[label]["generations"] // 3, "races": 4}
    return {**_RUNS[label], **budget, "optimiser": "genetic", "optimiser_settings": FINLEYS_GA}


def _best_runs(runner: Runner, variants: dict[str, dict[str, Any]]) -> dict[str, Path]:
    """For each variant, the best of its seeds in selection races."""
    best = {}
    for label, runs in runner.runs(variants, _SEEDS).items():
        physics = variants[label]["physics"]
        judge = Objective(["solo"], circuit=_SEEN, physics=physics, threads=runner.threads)
        finalists: list[Any] = list(map(load_agent, runs))
        best[label] = runs[finalists.index(judge.pick(finalists, runner.size(500, 10)))]
    return best


def _by_grip(runner: Runner, agents: dict[str, Path]) -> dict[str, Any]:
    """Each one's score on each third of the range, and a specialist's lead over the generalist."""
    results = [
        [runner.evaluate(agent, physics=_RUNS[k]["physics"], circuit=_UNSEEN) for k in _SPECIALISTS]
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

    name, paper, extras = "decision", DECISION, ("evolve",)
    edition = 3

    def measure(self, runner: Runner) -> Any:
        start = {"start_from": str(_best_runs(runner, {_START: _RUNS[_START]})[_START])}
        onward = _best_runs(runner, {label: _RUNS[label] | start for label in _CONTENDERS})
        afresh = _best_runs(runner, {f"{k}, afresh": _afresh(k) for k in _CONTENDERS})
        settings = FRONTS[FINLEYS_CHOICE] | {"start_from": str(onward[_GENERALIST])}
        (fronts,) = runner.runs({"front": settings}, _SEEDS).values()
        front = merge_fronts(map(load_front, fronts), threads=runner.threads)
        keep = runner.size(_KEPT_PROGRESS, 0)
        unlike = front.unlike(min(_MEMBERS, len(front.competent(keep))), keep)

        def trial(members: Sequence[AgentLike], generalist: Path) -> Any:
            races = runner.size(4000, 64)
            picker = evolve_ensemble(
                members, _SEEN, None, races, 0, runner.threads, physics=_PHYSICS
            )
            race = {"circuit": _UNSEEN, "seat": "random", "physics": _PHYSICS} | runner.races()
            return ensemble_trial(picker, {_GENERALIST: generalist}, **race)

        *specialists, generalist = onward.values()
        *weak_specialists, weak_generalist = afresh.values()
        return {
            "specialists": trial(specialists, generalist),
            "afresh": trial(weak_specialists, weak_generalist),
            "front": trial([member.agent for member in unlike], generalist),
            "by grip": _by_grip(runner, onward) | _by_grip(runner, afresh),
        }

    def tables(self, result: Any) -> dict[str, Table]:
        rows = [
            [label, *map(shown, own["scores"]), shown(own["lead"]) if own["lead"] else ""]
            for label, own in result["by grip"].items()
        ]
        header = ["Driver", *(f"On {kind} races" for kind in _SPECIALISTS)]
        trials = {f"decision-{k}": trial_table(result[k]) for k in result if k != "by grip"}
        return {"by-grip": Table("", [*header, "Lead on its own races"], rows), **trials}

    def claims(self, result: Any) -> list[Claim]:
        def percent(row: Any) -> Estimate:
            return scaled(row["lead"], 100 / abs(row["score"]["mean"] or 1))

        claims = []
        for kind, words in (("front", "a front's members"), ("specialists", "specialists")):
            rows = {row["name"]: row for row in result[kind]}
            members = [row for name, row in rows.items() if name.startswith("member")]
            best = max(members, key=lambda row: row["score"]["mean"])
            what = f"Picking among {words} beats any one of them, by %"
            claims.append(within("Section 5.1.4", what, "+1.6", percent(best), least=0))
            claims += [
                sign(
                    "Table 5",
                    f"Picking among {words}: the lead over the {name}, in %",
                    100 * (_PUBLISHED_PICKERS / score - 1),
                    percent(rows[name]),
                )
                for name, score in _PUBLISHED.items()
            ]
        return claims
