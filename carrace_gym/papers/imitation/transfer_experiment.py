"""How far van Hoorn et al.'s imitators drive, on circuits that they were not evolved on."""

from pathlib import Path

import numpy as np

from carrace_gym.agents.interface import AgentLike
from carrace_gym.evolve.front import load_front
from carrace_gym.evolve.objective import Objective
from carrace_gym.experiments.experiment import Claim, Experiment, Result, grid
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
    across,
    at_home,
    away,
    evolved,
    progress_of,
    recorded,
)
from carrace_gym.reports.tables import Table
from carrace_gym.stats.estimates import Estimate, estimate

# The players that hold keys, as the paper's did. For each: table IV on tracks 1 and 4, as a share
# of table II; and the mean of table VI off its diagonal, as a share of the diagonal.
_PUBLISHED = {
    "aggressive, held keys": ("0.12 to 0.30", "0.28"),
    "careful, held keys": ("0.14 to 0.26", "0.25"),
}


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


def _copied(result: Result, player: str, member: str) -> Estimate:
    progress = np.array([run[member] for run in result[player][COMMANDS]])
    return estimate((progress / at_home(result[DISTANCE])).mean(axis=1))


class TransferExperiment(Experiment):
    """Tables IV and VI: how far the imitators drive on each circuit."""

    paper = IMITATION
    extras = ("evolve",)

    def measure(self, runner: Runner) -> Result:
        result: Result = {DISTANCE: across(runner, evolved(runner, [DISTANCE]).values())}
        trained = players(runner)
        for player in _PUBLISHED:
            with recorded(trained[player], [0]) as recordings:
                copies, *three = evolved(runner, [COMMANDS, THREE], recordings).values()
            result[player] = {
                COMMANDS: [_copies(runner, run) for run in copies],
                THREE: across(runner, three),
            }
        return result

    def tables(self, result: Result) -> dict[str, Table]:
        rows = {
            player: [
                _copied(result, player, "least error"),
                _copied(result, player, "furthest"),
                away(result[player][THREE]),
                away(result[DISTANCE]),
            ]
            for player in _PUBLISHED
        }
        header = [
            "Player",
            "Commands only: least error",
            "Commands only: furthest",
            "Three objectives, elsewhere",
            "Distance only, elsewhere",
        ]
        return {self.name: grid(header, rows)}

    def claims(self, result: Result) -> list[Claim]:
        claims = []
        for player, (copied, elsewhere) in _PUBLISHED.items():
            what = (
                f"Commands alone: the share of the distance that the furthest member has ({player})"
            )
            claims.append(
                within("Table IV", what, copied, _copied(result, player, "furthest"), 0.1, 0.5)
            )
            what = f"Three objectives, on another track: the share of the local distance ({player})"
            claims.append(
                within("Table VI", what, elsewhere, away(result[player][THREE]), most=0.5)
            )
        return claims
