"""The decision maker, after Finley."""

from typing import Any

from carrace_gym.agents.loading import load_agent
from carrace_gym.evolve.decision_maker import ensemble_trial, evolve_ensemble
from carrace_gym.evolve.front import load_front
from carrace_gym.evolve.merging import merge_fronts
from carrace_gym.evolve.objective import Objective
from carrace_gym.experiments.claims import Claim, finding
from carrace_gym.experiments.experiment import DECISION, Experiment, Plots
from carrace_gym.experiments.runner import Runner
from carrace_gym.io.run_folder import Run
from carrace_gym.reports import plots
from carrace_gym.reports.tables import Table, shown, trial_table
from carrace_gym.runs.recipes import read_variants

_GA = "single-objective GA"
_RUNS = read_variants("decision")
_SEEN, _UNSEEN = _RUNS["front"]["circuit"], "generated-1000..1199"
_MEMBERS, _KEPT_PROGRESS, _PICKERS = 6, 0.7, 4
# Table 5: the mean of its four decision makers, over each other row.
_PUBLISHED = {
    "best single member": 70992.2,
    "random pick": 68326.0,
    _GA: 65104.0,
    "best pick in hindsight": 77104.0,
}
_PUBLISHED_PICKERS = (72128.2 + 70572.0 + 71795.0 + 68251.0) / 4


class DecisionExperiment(Experiment):
    """Table 5: a network that picks a front's member for each race, on held-out circuits."""

    name, paper, extras = "decision", DECISION, ("evolve",)

    def measure(self, runner: Runner) -> Any:
        runs = runner.runs(_RUNS, seeds=3)
        front = merge_fronts(map(load_front, runs["front"]), threads=runner.threads)
        keep = runner.size(_KEPT_PROGRESS, 0)
        members = [
            each.agent for each in front.unlike(min(_MEMBERS, len(front.competent(keep))), keep)
        ]
        judge = Objective(
            ["solo", "follower"], circuit=_SEEN, wall_penalty=0, threads=runner.threads
        )
        finalists: list[Any] = list(map(load_agent, runs[_GA]))
        others = {_GA: judge.pick(finalists, runner.size(500, 10))}
        race = {
            "circuit": _UNSEEN,
            "wall_penalty": 0,
            "opponent": [None, "follower"],
            "seat": "random",
        } | runner.races()
        pickers = [
            evolve_ensemble(
                members,
                _SEEN,
                wall_penalty=0,
                races=runner.size(2000, 64),
                seed=seed,
                threads=runner.threads,
            )
            for seed in range(runner.size(_PICKERS, 1))
        ]
        return {
            "trials": [ensemble_trial(picker, others, **race) for picker in pickers],
            "front": [
                {name: each.figures[name] for name in front.metric_names} for each in front.members
            ],
            "hypervolumes": [
                [(point["steps"], point["hypervolume"]) for point in Run(run).history()]
                for run in runs["front"]
            ],
        }

    def tables(self, result: Any) -> dict[str, Table]:
        first, *others = result["trials"]
        table = trial_table(first)
        for number, (own, *_) in enumerate(others, 2):
            table.rows.insert(
                number - 1, [f"decision maker, seed {number - 1}", shown(own["score"]), ""]
            )
        return {"decision": table}

    def plots(self, result: Any) -> Plots:
        return {
            "decision-front": plots.front_plot(
                {"merged": result["front"]}, list(result["front"][0])
            ),
            "hypervolume": plots.hypervolume_plot(result["hypervolumes"]),
        }

    def claims(self, result: Any) -> list[Claim]:
        rows, claims = {row["name"]: row for row in result["trials"][0]}, []
        for name, score in _PUBLISHED.items():
            theirs = _PUBLISHED_PICKERS / score - 1
            lead, margin = (
                rows[name]["lead"][part] / rows[name]["score"]["mean"]
                for part in ("mean", "margin")
            )
            # A published difference under 1% is within the spread of its four decision makers.
            if abs(theirs) < 0.01:
                what, alike = f"The lead over the {name} is under 1%", abs(lead) < 0.01
            else:
                what = f"The sign of the lead over the {name}"
                alike = lead * theirs > 0 and abs(lead) > abs(margin)
            ours = f"{100 * lead:+.1f} ± {100 * margin:.1f}%"
            reason = "our score is progress alone, which the GA aims at and the front only partly"
            claims.append(finding("Table 5", what, f"{theirs:+.1%}", ours, alike, reason))
        return claims
