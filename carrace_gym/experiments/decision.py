"""The decision maker, after Finley."""

from typing import Any

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.loading import load_agent
from carrace_gym.evolve.decision_maker import ensemble_trial, evolve_ensemble
from carrace_gym.evolve.front import load_front
from carrace_gym.evolve.merging import merge_fronts
from carrace_gym.evolve.objective import Objective
from carrace_gym.experiments.claims import Claim, scaled, sign, within
from carrace_gym.experiments.experiment import DECISION, Experiment
from carrace_gym.experiments.runner import Runner
from carrace_gym.experiments.tuning import FINLEYS_CHOICE, FRONT_SEEDS, FRONTS
from carrace_gym.reports.tables import Table, shown, trial_table
from carrace_gym.runs.recipes import read_variants
from carrace_gym.stats.estimates import Estimate

_RUNS = read_variants("decision")
*_SPECIALISTS, _GENERALIST = _RUNS
_SEEN, _PHYSICS = (_RUNS[_GENERALIST][name] for name in ("circuit", "physics"))
_UNSEEN = "generated-1000..1199"
_MEMBERS, _KEPT_PROGRESS = 6, 0.7
# Table 5: the mean of its four decision makers, and two other rows.
_PUBLISHED_PICKERS = (72128.2 + 70572.0 + 71795.0 + 68251.0) / 4
_PUBLISHED = {"random pick": 68326.0, _GENERALIST: 65104.0}


class DecisionExperiment(Experiment):
    """Table 5: a network that picks a driver for each race, on held-out circuits of any grip."""

    name, paper, extras = "decision", DECISION, ("evolve",)
    edition = 2

    def measure(self, runner: Runner) -> Any:
        def best(label: str, runs: Any) -> Controller:
            judge = Objective(
                ["solo"], circuit=_SEEN, physics=_RUNS[label]["physics"], threads=runner.threads
            )
            finalists: list[Any] = list(map(load_agent, runs))
            return judge.pick(finalists, runner.size(500, 10))

        agents = {label: best(label, runs) for label, runs in runner.runs(_RUNS, seeds=3).items()}
        specialists = [agents[label] for label in _SPECIALISTS]
        fronts = runner.runs({FINLEYS_CHOICE: FRONTS[FINLEYS_CHOICE]}, FRONT_SEEDS)
        front = merge_fronts(map(load_front, fronts[FINLEYS_CHOICE]), threads=runner.threads)
        keep = runner.size(_KEPT_PROGRESS, 0)
        unlike = front.unlike(min(_MEMBERS, len(front.competent(keep))), keep)
        race = {"circuit": _UNSEEN, "seat": "random"} | runner.races()

        def trial(members: list[Controller]) -> Any:
            races = runner.size(4000, 64)
            picker = evolve_ensemble(
                members, _SEEN, None, races, 0, runner.threads, physics=_PHYSICS
            )
            return ensemble_trial(
                picker, {_GENERALIST: agents[_GENERALIST]}, physics=_PHYSICS, **race
            )

        return {
            "specialists": trial(specialists),
            "front": trial([member.agent for member in unlike]),
            "by grip": {
                label: [
                    vars(
                        runner.evaluate(
                            agent, physics=_RUNS[kind]["physics"], circuit=_UNSEEN
                        ).score
                    )
                    for kind in _SPECIALISTS
                ]
                for label, agent in agents.items()
            },
        }

    def tables(self, result: Any) -> dict[str, Table]:
        rows = [[label, *map(shown, scores)] for label, scores in result["by grip"].items()]
        return {
            "by-grip": Table("", ["Driver", *(f"On {kind} races" for kind in _SPECIALISTS)], rows),
            **{f"decision-{kind}": trial_table(result[kind]) for kind in ("specialists", "front")},
        }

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
