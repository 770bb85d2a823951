"""Player imitation, after van Hoorn et al. The players are synthetic."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import Agent, AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.demonstrations import Demonstrations, demonstrations
from carrace_gym.evaluation.scores import EvaluationOptions, evaluate
from carrace_gym.evolve.front import load_front
from carrace_gym.experiments.experiment import Claim, Experiment, Plots, Result, grid, table_of
from carrace_gym.experiments.runner import SEED, Runner
from carrace_gym.papers import IMITATION
from carrace_gym.papers.claims import apart, within
from carrace_gym.papers.imitation.family import LAYOUT, Elman
from carrace_gym.papers.imitation.laps import LapProfile, lap_profile
from carrace_gym.papers.imitation.players import large_networks_error, players, steering_changes
from carrace_gym.papers.imitation.runs import (
    CIRCUITS,
    COMMANDS,
    DISTANCE,
    ENV,
    SEEDED,
    THREE,
    Folders,
    across,
    away,
    evolved,
    progress_of,
    recorded,
    solo_race,
)
from carrace_gym.papers.imitation.supervised import supervised_genome
from carrace_gym.reports.tables import Table
from carrace_gym.rollout.recording import load_recordings
from carrace_gym.sim.state.seeds import Purpose
from carrace_gym.stats.estimates import Estimate, estimate

_LESSONS = 10  # races on each recorded circuit, for the large network
_KEPT_PROGRESS = 0.93  # a little over the aim of 0.9, since a picked member has been lucky
_FORWARD = 7
# On the paper's tracks 1 and 4, as shares of what a driver for distance alone has: the distance and
# the steering error with three objectives.
_PUBLISHED = {
    "aggressive": ("0.91 to 1.00", "0.12 to 0.28"),
    "careful": ("0.86 to 0.90", "0.07 to 0.10"),
}
_ERRORS = {"Table III": (0.49, 1.124), "Table VII": (0.026, 0.16)}  # of steering: least and most
_Runs = list[Result]  # what was measured of each run's driver


def _lap(agent: AgentLike, circuit: str) -> LapProfile:
    return lap_profile(solo_race(agent, circuit, SEED))


def _shown(player: AgentLike, seeds: Iterable[int]) -> Demonstrations:
    with recorded(player, seeds) as files:
        return demonstrations(load_recordings(files), LAYOUT)


def _driver_of(method: str, run: Path, player: AgentLike, circuit: str) -> Agent:
    """The pick goes by selection races, and by the recordings that the run was taught by."""
    if method == DISTANCE:
        return load_agent(run)
    front = load_front(run)
    if method == COMMANDS:
        return front.pick("steering_error")
    race: EvaluationOptions = {"env": ENV, "circuit": circuit, "seat": "random"}
    own = evaluate(player, races=40, purpose=Purpose.SELECTION, **race).score.mean
    return front.pick("steering_error", front.share(_KEPT_PROGRESS * own))


class ImitationExperiment(Experiment):
    """Tables II to VII: Elman networks evolved on distance, on a driver's commands, and on both."""

    paper = IMITATION
    extras = ("evolve",)
    edition = 3

    def measure(self, runner: Runner) -> Result:
        distance = evolved(runner, [DISTANCE])
        # The careful players' results lie near the claims' limits, so they get twice the runs.
        return {
            "styles": {
                style: self._imitated(runner, player, distance, 2 if "careful" in style else 1)
                for style, player in players(runner).items()
            },
            "across": across(runner, distance.values()),
        }

    def _imitated(self, runner: Runner, player: AgentLike, distance: Folders, times: int) -> Result:
        unseen = _shown(player, [SEED])
        taught = _shown(player, range(1, 1 + runner.size(_LESSONS, 1)))
        race = {} if unseen.sticks is None else {"actions": "continuous"}
        with recorded(player, [0]) as recordings:
            runs = evolved(runner, [COMMANDS, THREE, SEEDED], recordings, times, **race)
        own_laps = {circuit: _lap(player, circuit) for circuit in CIRCUITS}
        own_progress = {circuit: progress_of(runner, player, circuit) for circuit in CIRCUITS}
        drawn = {"the player": own_laps[CIRCUITS[0]]}
        drivers: dict[str, _Runs] = {}
        for (method, circuit), folders in (distance | runs).items():
            for run in folders:
                agent = _driver_of(method, run, player, circuit)
                lap = _lap(agent, circuit)
                own = own_laps[circuit]
                drawn.setdefault(method, lap)
                # The run's agent is its furthest member, which is what the paper's tables show.
                (steering, furthest_steering), (pedals, _) = unseen.errors([agent, load_agent(run)])
                driven_on = CIRCUITS if method == COMMANDS else [circuit]
                progress = {each: progress_of(runner, agent, each) for each in driven_on}
                line, speed = lap.gaps(own)
                found = {
                    "progress": progress,
                    "of the player": np.mean(
                        [progress[k] / (own_progress[k] or 1) for k in progress]
                    ),
                    "steering": steering,
                    "pedals": pedals,
                    "furthest": {circuit: progress_of(runner, run, circuit)},
                    "furthest's steering": {circuit: furthest_steering},
                    "lap time": lap.seconds and own.seconds and lap.seconds / own.seconds,
                    "line": line,
                    "speed": speed,
                }
                drivers.setdefault(method, []).append(found)
        fitted = Controller(Elman(), supervised_genome(taught, 0))
        return {
            "drivers": drivers,
            "player": list(own_progress.values()),
            "changes": steering_changes(unseen),
            "straight on": unseen.errors([load_agent(lambda seen: _FORWARD)])[0][0],
            "fitted": unseen.errors([fitted])[0][0],
            "large network": large_networks_error(taught, unseen, runner.size(4000, 20)),
            "laps": {name: _plain(drawn[name]) for name in ("the player", DISTANCE, SEEDED)},
        }

    def tables(self, result: Result) -> dict[str, Table]:
        styles = result["styles"]
        errors = {
            f"{style}: {method}": [_mean(runs, k) for k in ("of the player", "steering", "pedals")]
            for style, found in styles.items()
            for method, runs in found["drivers"].items()
        }
        header = ["Player: method", "Share of its progress", "Steering error", "Pedal error"]
        progress = {
            f"Evolved on {circuit}": np.mean(runs, axis=0)
            for circuit, runs in zip(CIRCUITS, result["across"], strict=True)
        }
        progress |= {f"Player: {style}": found["player"] for style, found in styles.items()}
        return {
            "players": _floors_table(styles),
            "imitators": grid(header, errors),
            "own-driving": _own_driving_table(styles),
            "train-on-one": grid(["Progress", *CIRCUITS], progress, "{:.1f}".format),
        }

    def plots(self, result: Result) -> Plots:
        from carrace_gym.papers.imitation.plots import lap_plot  # needs the render extra

        return {
            f"lap-{style}": lap_plot(result["styles"][f"{style}, held keys"]["laps"])
            for style in _PUBLISHED
        }

    def claims(self, result: Result) -> list[Claim]:
        styles = result["styles"].items()
        claims = [each for name, found in styles for each in _claims(name, found["drivers"])]
        what = "On another track: the share of the local driver's distance"
        reason = "they are people in TORCS, and ours are programs"
        return [
            *claims,
            within("Table II", what, "0.28 to 0.33", away(result["across"]), most=0.5),
            apart("Table I", "The players' distances", "4,004 to 5,100 m", "", reason),
        ]


def _mean(runs: _Runs, name: str) -> str:
    values = [run[name] for run in runs if run[name] is not None]
    return str(estimate(values, least=0)) if values else "no lap"


def _usual(drivers: dict[str, _Runs], name: str) -> dict[str, float]:
    """By circuit, the mean of the drivers that were evolved for distance there. Never 0."""
    found = [run[name] for run in drivers[DISTANCE]]
    return {k: float(np.mean([each[k] for each in found if k in each])) or 1 for k in CIRCUITS}


def _share(drivers: dict[str, _Runs], method: str, name: str) -> Estimate:
    """Of `_usual`, with a sample for each run."""
    usual = _usual(drivers, name)
    runs = (run[name] for run in drivers[method])
    return estimate([np.mean([run[k] / usual[k] for k in run]) for run in runs])


def _claims(player: str, drivers: dict[str, _Runs]) -> list[Claim]:
    kept, steering = _PUBLISHED[player.partition(",")[0]]

    def error(table: str, method: str, what: str) -> Claim:
        least, most = _ERRORS[table]
        errors = [each for run in drivers[method] for each in run["furthest's steering"].values()]
        return within(
            table, f"{what} ({player})", f"{least} to {most}", estimate(errors), least, most
        )

    before = error("Table III", DISTANCE, "Distance alone: the steering error")
    after = error("Table VII", THREE, "Three objectives: the steering error")
    what = f"Three objectives: the share of the steering error that is left ({player})"
    share = _share(drivers, THREE, "furthest's steering")
    left = within("Tables III, VII", what, steering, share, most=1 / 3)
    if player.endswith("continuous"):
        smooth = "this player steers so little that even never steering errs less than that"
        return [before.because(smooth), after, left.because("it is a share of a smaller error")]
    floor = "even a network that is evolved for the commands alone errs more than table VII"
    outrun = "in part, the fastest member outruns the player: one at the player's pace leaves less"
    claims = [before, after.because(floor), left.because(outrun)]
    if player.endswith("held keys"):  # as the paper's players did
        what = f"Three objectives: the share of the distance that is kept ({player})"
        claims.append(within("Tables II, VI", what, kept, _share(drivers, THREE, "furthest"), 0.85))
    return claims


def _left_at_its_pace(drivers: dict[str, _Runs]) -> Estimate:
    usual = _usual(drivers, "furthest's steering")
    return estimate([run["steering"] / usual[k] for run in drivers[THREE] for k in run["furthest"]])


def _floors_table(styles: Result) -> Table:
    """How much of each player's steering error each kind of fit leaves."""
    records = {
        style: {
            **found,
            "evolved": _mean(found["drivers"][COMMANDS], "steering"),
            "fastest": _share(found["drivers"], THREE, "furthest's steering"),
            "paced": _left_at_its_pace(found["drivers"]),
        }
        for style, found in styles.items()
    }
    columns = {
        "Steering changes a second": "{changes:.1f}",
        "Error of never steering": "{straight on:.3f}",
        "Of a large network": "{large network:.3f}",
        "Of an Elman, by backpropagation": "{fitted:.3f}",
        "Of an Elman, evolved": "{evolved}",
        "Share left by the fastest member": "{fastest}",
        "By the member at the player's pace": "{paced}",
    }
    return table_of("Player", records, columns)


def _own_driving_table(styles: Result) -> Table:
    means = {
        "Lap time, as a share of the player's": "lap time",
        "Gap in line, in road widths": "line",
        "Gap in speed, km/h": "speed",
    }
    rows = {}
    for style, found in styles.items():
        runs = found["drivers"][SEEDED]
        lapping = sum(run["lap time"] is not None for run in runs)
        rows[style] = [f"{lapping} of {len(runs)}", *(_mean(runs, k) for k in means.values())]
    return grid(["Player", "Imitators that lap", *means], rows)


def _plain(lap: LapProfile) -> dict[str, list[float | None]]:
    return {
        name: [None if np.isnan(value) else round(value, 2) for value in values.tolist()]
        for name, values in (("line", lap.line), ("speed", lap.speed))
    }
