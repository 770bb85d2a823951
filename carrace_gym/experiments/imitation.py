"""Player imitation, after van Hoorn et al. Both players are synthetic."""

import functools
import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.families.elman import LAYOUT
from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.demonstrations import demonstrations
from carrace_gym.evaluation.scores import evaluate
from carrace_gym.evolve.front import load_front
from carrace_gym.evolve.merging import merge_fronts
from carrace_gym.experiments.claims import Claim, apart, finding
from carrace_gym.experiments.experiment import IMITATION, Experiment, Plots
from carrace_gym.experiments.runner import SEED, Runner
from carrace_gym.reports import plots
from carrace_gym.reports.tables import Table
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.recording import load_recordings, save_recording
from carrace_gym.runs.recipes import read_recipe, read_variants
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.seeds import Purpose
from carrace_gym.stats.estimates import estimate

Runs = dict[tuple[str, str], list[Path]]  # by method and circuit, a folder a seed

_CIRCUITS = ("bean", "eight", "horseshoe", "serpent")  # as in the paper, the last is not recorded
_STYLES = ("careful", "aggressive")
_METHODS = read_variants("imitation")
_DISTANCE, _COMMANDS, _THREE, _SEEDED, _COACHED = _METHODS
_SEEDS = 3
_RECIPE = read_recipe("builtin:imitator")
_RACE = {"wall_penalty": _RECIPE["wall_penalty"]}
_KEPT_PROGRESS = 0.91
_FORWARD = 7


def _imitator(run: Path, distance_run: Path, circuit: str) -> Controller:
    """The closest at steering of the members that keep enough of the distance-only run's progress.

    All these numbers are from selection races and from the recordings that it was taught by.
    """
    front = load_front(run)
    race: dict[str, Any] = _RACE | {
        "circuit": circuit,
        "seat": "random",
        "purpose": Purpose.SELECTION,
    }
    least = _KEPT_PROGRESS * evaluate(distance_run, races=40, **race).score.mean
    return front.pick("steering_error", front.share(least))


def _recorded(folder: Path, style: str, seed: int) -> list[Path]:
    """One race on each recorded circuit, under names that are the same at every call."""
    driver, files = Driver(f"synthetic-{style}", load_agent(f"synthetic-{style}")), []
    for circuit in _CIRCUITS[:-1]:
        race = LiveRace(RaceConfig(circuit=circuit, **_RACE), seed, [driver]).finish()
        files.append(save_recording(race, folder).rename(folder / f"{style}-{circuit}-{seed}.race"))
    return files


class ImitationExperiment(Experiment):
    """Tables II to VII: Elman networks evolved on distance, on a driver's commands, and on both."""

    name, paper, extras = "imitation", IMITATION, ("evolve",)

    def measure(self, runner: Runner) -> Any:
        with tempfile.TemporaryDirectory() as scratch:
            taught = {style: _recorded(Path(scratch), style, 0) for style in _STYLES}
            unseen = {
                style: demonstrations(
                    load_recordings(_recorded(Path(scratch), style, SEED)), LAYOUT.rangefinders
                )
                for style in _STYLES
            }
            distance = self._runs(runner, [_DISTANCE], (), {})
            runs = {
                style: self._runs(runner, list(_METHODS)[1:], files, distance)
                for style, files in taught.items()
            }

        def tested(agent: Any, style: str) -> dict[str, Any]:
            steering, pedals = unseen[style].errors([agent])
            progress = [
                runner.evaluate(agent, races=100, circuit=c, **_RACE).score.mean for c in _CIRCUITS
            ]
            return {"progress": progress, "steering": steering[0], "pedals": pedals[0]}

        result: dict[str, Any] = {"drivers": {}, "fronts": {}}
        for style in _STYLES:
            drivers: dict[str, Any] = {method: {} for method in _METHODS}
            for (method, circuit), folders in (distance | runs[style]).items():
                agents: list[Any] = list(map(load_agent, folders))
                if method == _COMMANDS:
                    agents = [load_front(each).pick("steering_error") for each in folders]
                elif method != _DISTANCE:
                    pairs = zip(folders, distance[_DISTANCE, circuit], strict=True)
                    agents = [_imitator(run, distance_run, circuit) for run, distance_run in pairs]
                drivers[method][circuit] = [tested(agent, style) for agent in agents]
            result["drivers"][style] = drivers
            result["fronts"][style] = {
                method: [
                    {name: round(each.figures[name], 3) for name in _RECIPE["objectives"]}
                    for each in merge_fronts(
                        map(load_front, runs[style][method, _CIRCUITS[0]])
                    ).members
                ]
                for method in (_THREE, _SEEDED, _COACHED)
            }
        straight_on = load_agent(lambda seen: _FORWARD)
        result["straight on"] = {
            style: [error[0] for error in shown.errors([straight_on])]
            for style, shown in unseen.items()
        }
        result["players"] = {
            style: [
                runner.evaluate(f"synthetic-{style}", races=100, circuit=c, **_RACE).score.mean
                for c in _CIRCUITS
            ]
            for style in _STYLES
        }
        return result

    def _runs(
        self, runner: Runner, methods: Sequence[str], recordings: Sequence[Path], coaches: Runs
    ) -> Runs:
        def settings(method: str, circuit: str, seed: int) -> dict[str, Any]:
            coach = {"coach": str(coaches[_DISTANCE, circuit][seed])} if method == _COACHED else {}
            return {**_RECIPE, **_METHODS[method], **coach, "circuit": circuit, "curve_points": 1}

        variants = {
            (method, circuit): functools.partial(settings, method, circuit)
            for method in methods
            # With no distance among its objectives, a run needs no circuit of its own.
            for circuit in (_CIRCUITS[:1] if method == _COMMANDS else _CIRCUITS)
        }
        runs = runner.runs(
            {", ".join(key): own for key, own in variants.items()}, _SEEDS, recordings
        )
        return dict(zip(variants, runs.values(), strict=True))

    def _summary(self, drivers: Any, method: str) -> dict[str, Any]:
        """A method's means over circuits and seeds, each beside its distance-only driver."""
        rows = []
        for circuit, own in drivers[method].items():
            home = _CIRCUITS.index(circuit)
            for one, base in zip(own, drivers[_DISTANCE][circuit], strict=True):
                progress = one["progress"][home]
                ratios = progress / base["progress"][home], one["steering"] / base["steering"]
                rows.append((progress, one["steering"], one["pedals"], *ratios))
        names = ("progress", "steering", "pedals", "kept", "steering share")
        return dict(zip(names, map(estimate, np.transpose(rows)), strict=True))

    def tables(self, result: Any) -> dict[str, Table]:
        summary, across = [], []
        for style, drivers in result["drivers"].items():
            for method in drivers:
                cells = list(map(str, self._summary(drivers, method).values()))
                summary.append(
                    [
                        f"{style}, {method}",
                        *(cells if method != _DISTANCE else [*cells[:3], "", ""]),
                    ]
                )
            errors = (f"{error:.2f}" for error in result["straight on"][style])
            summary.append([f"{style}, always straight on", "", *errors, "", ""])
        shown = [(_STYLES[0], _DISTANCE), *itertools.product(_STYLES, [_COACHED])]
        for style, method in shown:
            for circuit, own in result["drivers"][style][method].items():
                means = np.mean([each["progress"] for each in own], axis=0)
                name = method if method == _DISTANCE else f"{style} imitator"
                across.append([f"{name}, on {circuit}", *(f"{mean:.1f}" for mean in means)])
        across += [
            [f"synthetic-{s}", *(f"{p:.1f}" for p in own)] for s, own in result["players"].items()
        ]
        header = [
            "Player, method",
            "Progress",
            "Steering error",
            "Pedal error",
            "Distance kept",
            "Steering error kept",
        ]
        return {
            "imitators": Table("", header, summary),
            "train-on-one": Table("", ["Evolved for, and on", *_CIRCUITS], across),
        }

    def plots(self, result: Any) -> Plots:
        names = _RECIPE["objectives"]
        return {
            f"imitation-{style}": plots.front_plot(own, names)
            for style, own in result["fronts"].items()
        }

    def claims(self, result: Any) -> list[Claim]:
        claims = []
        # The paper's tracks 1 and 4, which are those that it evolves on for distance alone.
        for style, kept, steering, alone in (
            ("aggressive", "0.91 to 1.00", "0.12 to 0.28", "0.12 to 0.30"),
            ("careful", "0.86 to 0.90", "0.07 to 0.10", "0.14 to 0.26"),
        ):
            three, only = (
                self._summary(result["drivers"][style], each) for each in (_THREE, _COMMANDS)
            )
            claims += [
                finding(
                    "Tables II, VI",
                    f"Three objectives keep most of the distance ({style})",
                    kept,
                    str(three["kept"]),
                    three["kept"].mean >= 0.85,
                    "the front's far end is searched less",
                ),
                finding(
                    "Tables III, VII",
                    f"They cut the steering error to a third or less ({style})",
                    steering,
                    str(three["steering share"]),
                    three["steering share"].mean <= 1 / 3,
                    "ours steers all or nothing, and is the very member that keeps the distance",
                ),
                finding(
                    "Table IV",
                    f"Commands alone lose half the distance or more ({style})",
                    alone,
                    str(only["kept"]),
                    only["kept"].mean <= 0.5,
                    "a script is easier to copy than a person, and walls keep a car on the road",
                ),
            ]
        own = result["drivers"][_STYLES[0]][_DISTANCE]
        table = np.array([[run["progress"] for run in runs] for runs in own.values()])
        at_home = table.mean(axis=1).diagonal()
        away = estimate(
            [
                (table[:, seed] / at_home)[~np.eye(len(own), dtype=bool)].mean()
                for seed in range(table.shape[1])
            ]
        )
        what = "On another track, a driver makes under half of the local driver's distance"
        reason = "our circuits are more alike than TORCS's"
        claims.append(finding("Table II", what, "0.28 to 0.33", str(away), away.mean < 0.5, reason))
        return [
            *claims,
            apart(
                "Table I",
                "The players' distances",
                "4,004 to 5,100 m",
                "",
                "they are people in TORCS, and ours are scripts",
            ),
        ]
