"""How far van Hoorn et al.'s imitators drive, on circuits that they were not evolved on."""

import tempfile
from pathlib import Path

import numpy as np

from carrace_gym.agents.interface import AgentLike
from carrace_gym.evolve.front import load_front
from carrace_gym.evolve.objective import Objective
from carrace_gym.experiments.experiment import Claim, Experiment, Result
from carrace_gym.experiments.runner import Runner
from carrace_gym.papers import IMITATION
from carrace_gym.papers.claims import within
from carrace_gym.papers.imitation.family import LAYOUT
from carrace_gym.papers.imitation.players import players
from carrace_gym.papers.imitation.runs import (
    CIRCUITS,
    COMMANDS,
    DISTANCE,
    ENV,
    THREE,
    evolved,
    progress_of,
    recorded,
)
from carrace_gym.reports.tables import Table
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.stats.estimates import Estimate, estimate

# The players that hold keys, as the paper's did. For each: table IV on tracks 1 and 4, as a share
# of table II; and the mean of table VI off its diagonal, as a share of the diagonal.
_PUBLISHED = {
    "aggressive, held keys": ("0.12 to 0.30", "0.28"),
    "careful, held keys": ("0.14 to 0.26", "0.25"),
}


def _across(runner: Runner, runs: list[Path]) -> list[list[float]]:
    """A row for each run, and a column for each circuit."""
    return [[progress_of(runner, run, circuit) for circuit in CIRCUITS] for run in runs]


def _copies(runner: Runner, run: Path) -> Result:
    """On each circuit, the progress of two members of a front that no driving has shaped."""
    front = load_front(run)
    members = [member.agent for member in front.members]

    def furthest(circuit: str) -> AgentLike:
        race = {"env": ENV, "circuit": circuit, "actions": "continuous", **LAYOUT.options()}
        return Objective(["solo"], threads=runner.threads, **race).pick(members, races=8)

    return {
        "least error": [progress_of(runner, front.pick("steering_error"), k) for k in CIRCUITS],
        "furthest": [progress_of(runner, furthest(k), k) for k in CIRCUITS],
    }


def _at_home(runs: list[list[list[float]]]) -> Numbers:
    """For each circuit, the mean progress of the networks that were evolved there. Never 0."""
    return np.asarray(np.mean(runs, axis=1).diagonal().clip(1))


def _away(runs: list[list[list[float]]]) -> Estimate:
    """The share of that which the others have, with a sample for each seed."""
    shares = (np.array(runs) / _at_home(runs)).swapaxes(1, 2)
    return estimate(shares[~np.eye(len(CIRCUITS), dtype=bool)].mean(axis=0))


def _copied(result: Result, player: str, member: str) -> Estimate:
    progress = np.array([run[member] for run in result[player][COMMANDS]])
    return estimate((progress / _at_home(result[DISTANCE])).mean(axis=1))


class TransferExperiment(Experiment):
    """Tables IV and VI: how far the imitators drive on each circuit."""

    name = "transfer"
    paper = IMITATION
    extras = ("evolve",)

    def measure(self, runner: Runner) -> Result:
        distance, trained = evolved(runner, [DISTANCE], (), 1), players(runner)
        result: Result = {DISTANCE: [_across(runner, runs) for runs in distance.values()]}
        for player in _PUBLISHED:
            with tempfile.TemporaryDirectory() as scratch:
                recordings = recorded(Path(scratch), trained[player], 0)
                copies, *three = evolved(runner, [COMMANDS, THREE], recordings, 1).values()
            result[player] = {
                COMMANDS: [_copies(runner, run) for run in copies],
                THREE: [_across(runner, runs) for runs in three],
            }
        return result

    def tables(self, result: Result) -> dict[str, Table]:
        rows = [
            [
                player,
                *(str(_copied(result, player, each)) for each in ("least error", "furthest")),
                str(_away(result[player][THREE])),
                str(_away(result[DISTANCE])),
            ]
            for player in _PUBLISHED
        ]
        header = ["Player", "Commands only: least error", "Commands only: furthest"]
        header += ["Three objectives, elsewhere", "Distance only, elsewhere"]
        return {self.name: Table("", header, rows)}

    def claims(self, result: Result) -> list[Claim]:
        claims = []
        for player, (copied, away) in _PUBLISHED.items():
            what = (
                f"Commands alone: the share of the distance that the furthest member has ({player})"
            )
            claims.append(
                within("Table IV", what, copied, _copied(result, player, "furthest"), 0.1, 0.5)
            )
            what = f"Three objectives, on another track: the share of the local distance ({player})"
            claims.append(within("Table VI", what, away, _away(result[player][THREE]), most=0.5))
        return claims
