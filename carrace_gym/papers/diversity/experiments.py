"""Diverse opponents, after Agapitos et al."""

import itertools
from pathlib import Path

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.evaluation.scores import EvaluationOptions
from carrace_gym.evolve.front import Front, load_front
from carrace_gym.experiments.experiment import Claim, Experiment, Plots, Result, grid
from carrace_gym.experiments.runner import SEED, UNSEEN, Runner
from carrace_gym.papers import DIVERSITY
from carrace_gym.papers.claims import correlation, sign, within
from carrace_gym.papers.diversity.analysis import behaviour, correlations, sensor_use
from carrace_gym.papers.diversity.family import Trees
from carrace_gym.papers.diversity.tables import behaviour_table
from carrace_gym.reports import plots
from carrace_gym.reports.tables import Table
from carrace_gym.runs.recipes import read_variants
from carrace_gym.sim.circuits.designs import DESIGNS
from carrace_gym.sim.circuits.loading import CircuitsLike
from carrace_gym.stats.estimates import Estimate, estimate

_CASES = read_variants("diversity")
_RACE = {name: _CASES["fast"][name] for name in ("env", "circuit", "noise")}
# How the member to study is picked from each case's front.
_PICKS = {
    "careful": "min:wall_collisions",
    "fast": "best",
    "colliding": "max:car_collisions",
    "exploiting": "relative_progress",
}
_KEPT_PROGRESS = 0.4
_ATTEMPTS = {
    "first attempt": ["progress", "min:wall_collisions"],
    "second attempt": ["progress", "min:wall_collisions", "min:steering_changes"],
}
_OF_THE_CLEANEST = ("progress", "wall_collisions")
_DRIVERS = ("careful", "fast", "ramming")
_GROUNDS: dict[str, CircuitsLike] = {"bundled": list(DESIGNS), "unseen": UNSEEN}
# Table I of Agapitos et al., "Generating Diverse Opponents with Multiobjective Evolution". For each
# of its four cases: Pearson's r of steering with the waypoint's angle, and of driving with speed.
CORRELATIONS = [(-0.431, -0.329), (-0.628, 0.568), (-0.570, -0.439), (-0.290, 0.773)]


def _figures(front: Front) -> dict[str, list[float]]:
    return {k: [round(m.figures[k], 1) for m in front.members] for k in front.metric_names}


def _measures(runner: Runner, agent: Controller) -> dict[str, float]:
    found = behaviour(agent, "follower-v0", **_RACE, **runner.races(200))
    return {name: each.mean for name, each in found.items()}


def _correlation(runs: list[Result], command: str, reading: str) -> Estimate:
    """The mean correlation over the runs. A command that never changes counts as 0."""
    return estimate([run["correlations"][command][reading] or 0 for run in runs])


class FrontsExperiment(Experiment):
    """Section IV: four fronts of expression trees, and what their drivers go by."""

    paper = DIVERSITY
    extras = ("evolve",)
    edition = 2

    def measure(self, runner: Runner) -> Result:
        runs = runner.runs(_CASES, seeds=7)
        return {
            case: [self._studied(runner, case, run) for run in own] for case, own in runs.items()
        }

    def _studied(self, runner: Runner, case: str, run: Path) -> Result:
        front = load_front(run)
        agent = front.pick(_PICKS[case], _KEPT_PROGRESS)
        assert isinstance(agent.family, Trees)
        found = correlations(agent, "follower-v0", runner.size(50, 4), seed=SEED, **_RACE)
        return {
            "front": _figures(front),
            "use": sensor_use(member.agent for member in front.members),
            "formulas": agent.family.formulas(agent.genome),
            "measures": _measures(runner, agent),
            "correlations": {
                command: {name: each[name] for name in agent.family.inputs}
                for command, each in found.items()
            },
        }

    def tables(self, result: Result) -> dict[str, Table]:
        measures = {
            case: {
                name: vars(estimate([run["measures"][name] for run in runs]))
                for name in runs[0]["measures"]
            }
            for case, runs in result.items()
        }
        commands = [(case, command) for case in result for command in ("drive", "steer")]
        rows = {
            reading: [_correlation(result[case], command, reading) for case, command in commands]
            for reading in result["fast"][0]["use"]
        }
        header = ["Reading", *map(", ".join, commands)]
        return {
            "cases": behaviour_table(measures),
            "correlations": grid(header, rows, "{0.mean:+.2f}".format),
        }

    def plots(self, result: Result) -> Plots:
        from carrace_gym.papers.diversity.plots import reliance_plot  # needs the render extra

        drawn = {}
        for case, runs in result.items():
            fronts = {
                f"seed {seed}": [
                    dict(zip(run["front"], row, strict=True))
                    for row in zip(*run["front"].values(), strict=True)
                ]
                for seed, run in enumerate(runs)
            }
            drawn[f"front-{case}"] = plots.front_plot(fronts, list(runs[0]["front"]))
            drawn[f"readings-{case}"] = reliance_plot(runs[0]["use"], runs[0]["correlations"])
        return drawn

    def claims(self, result: Result) -> list[Claim]:
        claims = []
        pairs = (("steer", "waypoint_angle"), ("drive", "speed"))
        for (case, runs), published in zip(result.items(), CORRELATIONS, strict=True):
            for (command, reading), theirs in zip(pairs, published, strict=True):
                what = f"The sign of r for {command} and `{reading}`, {case}"
                claims.append(sign("Table I", what, theirs, _correlation(runs, command, reading)))
        # Each of these drivers is said to run into the other car, which takes a step in contact.
        for section, case in (("IV-A", "colliding"), ("IV-B", "exploiting")):
            contact = estimate([run["measures"]["car_collisions"] for run in result[case]])
            what = f"Steps a race for which the {case} driver touches the other car"
            claims.append(within(f"Section {section}", what, "most races", contact, least=0.5))
        return claims


class WallsExperiment(Experiment):
    """Section IV-A: the paper's first two attempts at a driver that keeps off the walls."""

    paper = DIVERSITY
    extras = ("evolve",)

    def measure(self, runner: Runner) -> Result:
        variants = {k: _CASES["careful"] | {"objectives": own} for k, own in _ATTEMPTS.items()}
        runs = runner.runs(variants, seeds=5)
        return {case: [self._studied(runner, run) for run in own] for case, own in runs.items()}

    def _studied(self, runner: Runner, run: Path) -> Result:
        front = load_front(run)
        measures = _measures(runner, front.pick(_PICKS["careful"], _KEPT_PROGRESS))
        return {"front": _figures(front), "cleanest": {k: measures[k] for k in _OF_THE_CLEANEST}}

    def tables(self, result: Result) -> dict[str, Table]:
        rows = {
            case: [_of_the_cleanest(runs, name) for name in _OF_THE_CLEANEST]
            for case, runs in result.items()
        }
        return {self.name: grid(["Attempt", *_OF_THE_CLEANEST], rows)}

    def claims(self, result: Result) -> list[Claim]:
        claims = []
        for case, runs in result.items():
            what = f"Steps a race for which even the cleanest driver touches a wall, {case}"
            walls = _of_the_cleanest(runs, "wall_collisions")
            claims.append(within("Section IV-A", what, "it crashes", walls, least=0.5))
        fronts = [run["front"] for run in result["second attempt"]]
        for one, other in itertools.combinations(fronts[0], 2):
            found = correlation((each[one], each[other]) for each in fronts)
            what = f"The sign of r for `{one}` and `{other}` over the second attempt's front"
            claims.append(within("Figure 1 (b) to (d)", what, "positive", found, least=0))
        return claims


def _of_the_cleanest(runs: list[Result], measure: str) -> Estimate:
    return estimate([run["cleanest"][measure] for run in runs], least=0)


class DriversExperiment(Experiment):
    """The bundled `careful`, `fast` and `ramming`, against `follower-v0` on fresh races."""

    paper = DIVERSITY

    def measure(self, runner: Runner) -> Result:
        def found(agent: str, circuit: CircuitsLike) -> Result:
            race: EvaluationOptions = {"circuit": circuit, "wall_penalty": 0, "seat": "random"}
            measures = behaviour(agent, "follower-v0", **race, **runner.races())
            laps = runner.evaluate(agent, "follower-v0", **race).laps
            assert laps is not None
            return {k: vars(v) for k, v in measures.items()} | {"lapped": float(np.mean(laps > 0))}

        return {
            ground: {agent: found(agent, own) for agent in _DRIVERS}
            for ground, own in _GROUNDS.items()
        }

    def tables(self, result: Result) -> dict[str, Table]:
        tables = {}
        for ground, drivers in result.items():
            table = tables[f"drivers-{ground}"] = behaviour_table(drivers)
            table.rows.append(
                ["races with a lap", *(f"{each['lapped']:.1%}" for each in drivers.values())]
            )
        return tables
