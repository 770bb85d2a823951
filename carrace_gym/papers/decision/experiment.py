"""The decision maker, after Finley."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from carrace_gym.agents.files import read_agent
from carrace_gym.agents.interface import AgentLike
from carrace_gym.evaluation.scores import EvaluationOptions
from carrace_gym.evolve.front import load_front
from carrace_gym.evolve.merging import merge_fronts
from carrace_gym.evolve.objective import Objective
from carrace_gym.experiments.experiment import Claim, Experiment, Result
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
# Table 5: the mean of its four decision makers, and two other rows.
_PUBLISHED_PICKERS = (72128.2 + 70572.0 + 71795.0 + 68251.0) / 4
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

    name = "decision"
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
        leads, scores = [], []
        trials = {"decision-front": trial_table(result["front"])}
        for name, found in result["rounds"].items():
            rows = {row["name"]: row for row in found["trial"]}
            own = (shown(found["by grip"][kind]["lead"]) for kind in _SPECIALISTS)
            generalist = rows[_GENERALIST]
            leads.append([name, shown(generalist["score"]), *own, shown(generalist["lead"])])
            scores += [
                [f"{name}: {label}", *map(shown, each["scores"])]
                for label, each in found["by grip"].items()
            ]
            trials[f"decision-{name.replace(' ', '-')}"] = trial_table(found["trial"])
        header = ["Training", "The generalist's score"]
        header += [f"Lead of the {kind} specialist" for kind in _SPECIALISTS]
        return {
            "specialists": Table("", [*header, "Lead of the decision maker"], leads),
            "by-grip": Table("", ["Driver", *(f"On {k} races" for k in _SPECIALISTS)], scores),
            **trials,
        }

    def claims(self, result: Result) -> list[Claim]:
        def percent(row: Result) -> Estimate:
            return scaled(row["lead"], 100 / abs(row["score"]["mean"] or 1))

        claims = []
        *_, last = result["rounds"].values()
        for trial, words in (
            (result["front"], "a front's members"),
            (last["trial"], "specialists"),
        ):
            rows = {row["name"]: row for row in trial}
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
