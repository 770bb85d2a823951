"""How well `rival` matches players, how it drives meanwhile, and its ladder of fixed skills."""

from collections.abc import Mapping

import numpy as np

from carrace_gym.evaluation.comparison import compare
from carrace_gym.evaluation.habits import HUMAN
from carrace_gym.evaluation.scores import EvaluationOptions
from carrace_gym.experiments.experiment import OURS, Experiment, Result, table_of
from carrace_gym.experiments.runner import UNSEEN, Runner
from carrace_gym.papers.adaptive.experiments import STAND_INS, balances
from carrace_gym.papers.humanlike.habits import habits
from carrace_gym.reports import comparison_tables
from carrace_gym.reports.tables import Column, Table, shown
from carrace_gym.sim.circuits.circuit import METRES_A_PIXEL
from carrace_gym.sim.circuits.gates import WAYPOINT_SPACING
from carrace_gym.stats.estimates import estimate

TUNED_ON = (*STAND_INS, "greedy", "sensible", "behavior", "humanlike", "heuristic:speed_limit=3")
_UNSEEN = (
    *("h1l", "h2l", "h2h", "neural", "ppo", "dqn", "tactical", "adc"),
    *("reverse:speed_limit=3", "behavior:reversing=false"),
)
_CIRCUIT_PLAYERS = (
    "rival:skill=0.3",
    "rival:skill=0.6",
    "careful",
    "follower:pace=0.6",
    "follower",
)
_SKILLS = [f"rival:skill={step / 5:g}" for step in range(6)]
_SEED = 2000  # no setting of `rival` was chosen by looking at these races
_METRES_A_POINT = WAYPOINT_SPACING * METRES_A_PIXEL


class RivalExperiment(Experiment):
    """How evenly `rival` matches 20 players, and five on circuits."""

    name = "rival"
    paper = OURS
    edition = 2

    def measure(self, runner: Runner) -> Result:
        field = balances(runner, "rival", TUNED_ON + _UNSEEN, 3000, seed=_SEED)
        for player, summary in field.items():
            races = runner.races(300) | {"seed": _SEED}
            own = habits("rival", opponent=player, seat="random", **races).mean()
            summary["histo2"] = float(own.errors(HUMAN["human"])[1])
            summary["alone"] = runner.evaluate(player, races=300).score.mean
        circuits = {}
        for player in _CIRCUIT_PLAYERS:
            race: EvaluationOptions = {
                "circuit": UNSEEN,
                "seat": "random",
                "max_episode_steps": 2000,
                "wall_penalty": 0,
            }
            # With free walls a score is progress, so the gap is the one on the road.
            found = runner.evaluate("rival", player, 400, **race)
            assert found.wall_contacts is not None
            assert found.progress is not None
            gaps = (found.scores - found.opponent_scores) * _METRES_A_POINT
            circuits[player] = {
                "metres": float(found.opponent_score.mean * _METRES_A_POINT),
                "gap": vars(estimate(abs(gaps), found.circuits)),
                "first": float(np.mean(found.place == 1)),
                "contacts": 1000
                * found.wall_contacts.sum()
                / (found.progress.sum() * _METRES_A_POINT),
            }
        return {"field": field, "circuits": circuits}

    def tables(self, result: Result) -> dict[str, Table]:
        in_the_field: dict[str, Column] = {
            "Player": lambda each: each["player"] + (" *" if each["player"] in _UNSEEN else ""),
            "Alone": "{alone:.1f}",
            "Points": "{score[mean]:.1f} : {opponent_score[mean]:.1f}",
            "Within 4": "{within[4]:.1%}",
            "Won, of decided": "{won_of_decided:.1%}",
            "Drawn": "{drawn:.1%}",
            "Crawling": "{crawl[0]:.1%}",
            "Histo2 error": "{histo2:,.0f}",
        }
        on_circuits = {
            "Player": "{player}",
            "Its metres": "{metres:,.0f}",
            "Metres apart at the end": "{gap}",
            "Rival first": "{first:.0%}",
            "Rival's contacts a km": "{contacts:.2f}",
        }

        def table(ground: str, columns: Mapping[str, Column]) -> Table:
            records = ({"player": player, **each} for player, each in result[ground].items())
            return Table.of("", records, columns)

        return {
            "rival": table("field", in_the_field),
            "rival-on-circuits": table("circuits", on_circuits),
        }


class LadderExperiment(Experiment):
    """The ratings of `rival` at six fixed skills, among four other agents."""

    name = "ladder"
    paper = OURS

    def measure(self, runner: Runner) -> Result:
        agents = (*_SKILLS, "greedy", "humanlike", "behavior", "champion")
        return {
            "league": compare(agents, tournament=True, **runner.races(300)).summary(),
            "circuits": {
                name: vars(runner.evaluate(name, races=400, circuit=UNSEEN).score)
                for name in _SKILLS
            },
        }

    def tables(self, result: Result) -> dict[str, Table]:
        scores = {row[0]: row for row in comparison_tables.score_table(result["league"]).rows}
        placings = comparison_tables.placing_table(result["league"])
        ratings = placings.columns([placings.header.index(each) for each in ("Agent", "Rating")])
        rows = [
            {
                "Agent": name,
                "Rating": rating,
                "Alone": scores[name][1],
                "Alone on circuits": shown(result["circuits"][name]) if name in _SKILLS else "",
            }
            for name, rating in ratings.rows
        ]
        return {"ladder": table_of(rows)}
