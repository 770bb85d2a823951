"""How well `rival` matches players, how it drives meanwhile, and its ladder of fixed skills."""

import numpy as np

from carrace_gym.evaluation.comparison import compare
from carrace_gym.evaluation.habits import HUMAN
from carrace_gym.evaluation.scores import EvaluationOptions
from carrace_gym.experiments.driving import METRES_A_POINT
from carrace_gym.experiments.experiment import Experiment, Result, grid, table_of
from carrace_gym.experiments.runner import UNSEEN, Runner
from carrace_gym.papers.adaptive.experiments import STAND_INS, balances
from carrace_gym.papers.humanlike.habits import habits
from carrace_gym.reports import comparison_tables
from carrace_gym.reports.tables import Table, shown
from carrace_gym.stats.estimates import estimate

TUNED_ON = (*STAND_INS, "greedy", "sensible", "behavior", "humanlike", "heuristic:speed_limit=3")
_UNSEEN = (
    "h1l",
    "h2l",
    "h2h",
    "neural",
    "ppo",
    "dqn",
    "tactical",
    "adc",
    "reverse:speed_limit=3",
    "behavior:reversing=false",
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


class RivalExperiment(Experiment):
    """How evenly `rival` matches 20 players, and five on circuits."""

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
            gaps = (found.scores - found.opponent_scores) * METRES_A_POINT
            metres = found.progress.sum() * METRES_A_POINT
            circuits[player] = {
                "metres": float(found.opponent_score.mean * METRES_A_POINT),
                "gap": vars(estimate(abs(gaps), found.circuits)),
                "first": float(np.mean(found.place == 1)),
                "contacts": 1000 * found.wall_contacts.sum() / metres,
            }
        return {"field": field, "circuits": circuits}

    def tables(self, result: Result) -> dict[str, Table]:
        players = {
            f"{name} *" if name in _UNSEEN else name: each for name, each in result["field"].items()
        }
        in_the_field = {
            "Alone": "{alone:.1f}",
            "Points": "{score[mean]:.1f} : {opponent_score[mean]:.1f}",
            "Within 4": "{within[4]:.1%}",
            "Won, of decided": "{won_of_decided:.1%}",
            "Drawn": "{drawn:.1%}",
            "Crawling": "{crawl[0]:.1%}",
            "Histo2 error": "{histo2:,.0f}",
        }
        on_circuits = {
            "Its metres": "{metres:,.0f}",
            "Metres apart at the end": "{gap}",
            "Rival first": "{first:.0%}",
            "Rival's contacts a km": "{contacts:.2f}",
        }
        return {
            "rival": table_of("Player", players, in_the_field),
            "rival-on-circuits": table_of("Player", result["circuits"], on_circuits),
        }


class LadderExperiment(Experiment):
    """The ratings of `rival` at six fixed skills, among four other agents."""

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
        alone = {row[0]: row[1] for row in comparison_tables.score_table(result["league"]).rows}
        placings = comparison_tables.placing_table(result["league"])
        ratings = placings.columns([placings.header.index(each) for each in ("Agent", "Rating")])
        rows = {
            name: [rating, alone[name], shown(result["circuits"][name]) if name in _SKILLS else ""]
            for name, rating in ratings.rows
        }
        return {self.name: grid(["Agent", "Rating", "Alone", "Alone on circuits"], rows)}
