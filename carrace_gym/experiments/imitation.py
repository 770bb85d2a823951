"""Player imitation, after van Hoorn et al. Both players are synthetic."""

import dataclasses
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from carrace_gym.agents.compatibility import suited_to
from carrace_gym.agents.families.networks.elman import LAYOUT
from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.demonstrations import demonstrations
from carrace_gym.evaluation.laps import LapProfile, lap_profile
from carrace_gym.evaluation.scores import evaluate
from carrace_gym.evolve.front import load_front
from carrace_gym.experiments.claims import Claim, apart, within
from carrace_gym.experiments.experiment import IMITATION, Experiment, Plots
from carrace_gym.experiments.runner import SEED, Runner
from carrace_gym.reports import plots
from carrace_gym.reports.tables import Table
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.recording import load_recordings, save_recording
from carrace_gym.runs.recipes import read_recipe, read_variants
from carrace_gym.sim.config import race_config
from carrace_gym.sim.state.seeds import Purpose
from carrace_gym.stats.estimates import Estimate, estimate

_CIRCUITS = ("bean", "eight", "horseshoe", "serpent")  # as in the paper, the last is not recorded
# As in the paper, the reckless player is as fast as the networks, and the careful one is slower.
_PLAYERS = {"careful": "follower", "aggressive": "racer"}
_METHODS = read_variants("imitation")
_DISTANCE, _COMMANDS, _THREE, _SEEDED = _METHODS
_SEEDS = 3
_RECIPE = read_recipe("builtin:imitator")
_RACE = {"env": _RECIPE["env"]}
_KEPT_PROGRESS = 0.93  # a little over the aim of 0.9, since a picked member has been lucky
_FORWARD = 7


def _race(agent: Any, circuit: str, seed: int) -> LiveRace:
    driver = Driver("driver", load_agent(agent))
    config = suited_to(race_config(circuit=circuit, **_RACE), [driver.agent])
    return LiveRace(config, seed, [driver])


def _lap(agent: Any, circuit: str) -> LapProfile:
    return lap_profile(_race(agent, circuit, SEED))


def _recorded(folder: Path, style: str, seed: int) -> list[Path]:
    """One race on each recorded circuit, under names that are the same at every call."""
    races = {each: _race(_PLAYERS[style], each, seed).finish() for each in _CIRCUITS[:-1]}
    return [
        save_recording(race, folder).rename(folder / f"{style}-{circuit}-{seed}.race")
        for circuit, race in races.items()
    ]


def _driver_of(method: str, run: Path, player: str, circuit: str) -> Any:
    """The pick goes by selection races, and by the recordings that the run was taught by."""
    if method == _DISTANCE:
        return load_agent(run)
    front = load_front(run)
    if method == _COMMANDS:
        return front.pick("steering_error")
    race: dict[str, Any] = _RACE | {"circuit": circuit, "seat": "random"}
    own = evaluate(player, races=40, purpose=Purpose.SELECTION, **race).score.mean
    return front.pick("steering_error", front.share(_KEPT_PROGRESS * own))


class ImitationExperiment(Experiment):
    """Tables II to VII: Elman networks evolved on distance, on a driver's commands, and on both."""

    name, paper, extras = "imitation", IMITATION, ("evolve",)
    edition = 2

    def measure(self, runner: Runner) -> Any:
        distance = self._runs(runner, [_DISTANCE], ())
        return {
            "styles": {style: self._imitated(runner, style, distance) for style in _PLAYERS},
            "across": [
                [[self._progress(runner, run, each) for each in _CIRCUITS] for run in runs]
                for runs in distance.values()
            ],
        }

    def _progress(self, runner: Runner, agent: Any, circuit: str) -> float:
        return runner.evaluate(agent, races=100, circuit=circuit, **_RACE).score.mean

    def _runs(self, runner: Runner, methods: Sequence[str], recordings: Sequence[Path]) -> Any:
        """By method and circuit, a folder a seed."""
        variants = {
            (method, circuit): {
                **_RECIPE,
                **_METHODS[method],
                "circuit": circuit,
                "curve_points": 1,
            }
            for method in methods
            # With no distance among its objectives, a run needs no circuit of its own.
            for circuit in (_CIRCUITS[:1] if method == _COMMANDS else _CIRCUITS)
        }
        labelled = {", ".join(key): own for key, own in variants.items()}
        return dict(zip(variants, runner.runs(labelled, _SEEDS, recordings).values(), strict=True))

    def _imitated(self, runner: Runner, style: str, distance: Any) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as scratch:
            unseen = demonstrations(load_recordings(_recorded(Path(scratch), style, SEED)), LAYOUT)
            runs = self._runs(runner, list(_METHODS)[1:], _recorded(Path(scratch), style, 0))
        player, drivers = _PLAYERS[style], dict[str, list[Any]]()
        own_laps = {circuit: _lap(player, circuit) for circuit in _CIRCUITS}
        own_progress = {circuit: self._progress(runner, player, circuit) for circuit in _CIRCUITS}
        drawn = {player: own_laps[_CIRCUITS[0]]}
        for (method, circuit), folders in (distance | runs).items():
            for run in folders:
                agent = _driver_of(method, run, player, circuit)
                lap, own = _lap(agent, circuit), own_laps[circuit]
                drawn.setdefault(method, lap)
                # The run's agent is its furthest member, which is what the paper's tables show.
                (steering, furthest_steering), (pedals, _) = unseen.errors([agent, load_agent(run)])
                found = {
                    "progress": (progress := self._progress(runner, agent, circuit)),
                    "of the player": progress / own_progress[circuit],
                    "steering": steering,
                    "pedals": pedals,
                    "furthest": self._progress(runner, run, circuit),
                    "furthest's steering": furthest_steering,
                    "lap time": lap.seconds and own.seconds and lap.seconds / own.seconds,
                    **dict(zip(("line", "speed"), lap.gaps(own), strict=True)),
                }
                drivers.setdefault(method, []).append(found)
        return {
            "drivers": drivers,
            "player": list(own_progress.values()),
            "straight on": [each[0] for each in unseen.errors([load_agent(lambda seen: _FORWARD)])],
            "laps": {name: _plain(drawn[name]) for name in (player, _DISTANCE, _SEEDED)},
        }

    def _mean(self, runs: Any, name: str) -> str:
        values = [run[name] for run in runs if run[name] is not None]
        return str(estimate(values)) if values else "no lap"

    def _share(self, drivers: Any, method: str, name: str, of: str) -> Estimate:
        """Of the value of the distance-only driver that has the same circuit and seed."""
        pairs = zip(drivers[method], drivers[_DISTANCE], strict=False)
        return estimate([own[name] / (base[of] or 1) for own, base in pairs])

    def tables(self, result: Any) -> dict[str, Table]:
        errors, driving = [], []
        for style, found in result["styles"].items():
            for method, runs in (drivers := found["drivers"]).items():
                label = f"{style}, {method}"
                share = self._share(drivers, method, "steering", "steering")
                means = [self._mean(runs, name) for name in ("of the player", "steering", "pedals")]
                errors.append([label, *means, "" if method == _DISTANCE else str(share)])
                lapped = f"{sum(run['lap time'] is not None for run in runs)} of {len(runs)}"
                driving.append(
                    [label, lapped, *(self._mean(runs, k) for k in ("lap time", "line", "speed"))]
                )
            errors.append(
                [
                    f"{style}, always straight on",
                    "",
                    *(f"{e:.2f}" for e in found["straight on"]),
                    "",
                ]
            )
        across = [
            [f"distance only, on {circuit}", *(f"{mean:.1f}" for mean in np.mean(runs, axis=0))]
            for circuit, runs in zip(_CIRCUITS, result["across"], strict=True)
        ]
        across += [
            [f"the {style} player", *(f"{each:.1f}" for each in found["player"])]
            for style, found in result["styles"].items()
        ]
        first = "Player, method"
        return {
            "imitators": Table(
                "",
                [
                    first,
                    "Progress, of the player's",
                    "Steering error",
                    "Pedal error",
                    "Steering error, of distance only's",
                ],
                errors,
            ),
            "own-driving": Table(
                "",
                [
                    first,
                    "Runs that lap",
                    "Lap time, of the player's",
                    "Gap in line, in road widths",
                    "Gap in speed, km/h",
                ],
                driving,
            ),
            "train-on-one": Table("", ["Progress", *_CIRCUITS], across),
        }

    def plots(self, result: Any) -> Plots:
        return {
            f"lap-{style}": plots.lap_plot(own["laps"]) for style, own in result["styles"].items()
        }

    def claims(self, result: Any) -> list[Claim]:
        claims = []
        # The paper's tracks 1 and 4, which are those that it evolves on for distance alone.
        for style, kept, steering, alone in (
            ("aggressive", "0.91 to 1.00", "0.12 to 0.28", "0.12 to 0.30"),
            ("careful", "0.86 to 0.90", "0.07 to 0.10", "0.14 to 0.26"),
        ):
            drivers = result["styles"][style]["drivers"]
            distance = self._share(drivers, _THREE, "furthest", "progress")
            error = self._share(drivers, _THREE, "furthest's steering", "steering")
            copied = self._share(drivers, _COMMANDS, "progress", "progress")
            claims += [
                within(
                    "Tables II, VI",
                    f"Three objectives: the furthest driver's share of the distance ({style})",
                    kept,
                    distance,
                    least=0.85,
                ),
                within(
                    "Tables III, VII",
                    f"The share of the steering error that it keeps ({style})",
                    steering,
                    error,
                    most=1 / 3,
                ),
                within(
                    "Table IV",
                    f"Commands alone: the share of the distance ({style})",
                    alone,
                    copied,
                    0.1,
                    0.5,
                ),
            ]
        table = np.array(result["across"])
        shares = table / table.mean(axis=1).diagonal().clip(1)
        away = estimate(shares.swapaxes(1, 2)[~np.eye(len(table), dtype=bool)].mean(axis=0))
        what = "On another track: the share of the local driver's distance"
        return [
            *claims,
            within("Table II", what, "0.28 to 0.33", away, most=0.5),
            apart(
                "Table I",
                "The players' distances",
                "4,004 to 5,100 m",
                "",
                "they are people in TORCS, and ours are programs",
            ),
        ]


def _plain(lap: LapProfile) -> dict[str, Any]:
    arrays = {name: each for name, each in dataclasses.asdict(lap).items() if name != "seconds"}
    return {
        name: [None if np.isnan(value) else round(value, 2) for value in each.tolist()]
        for name, each in arrays.items()
    }
