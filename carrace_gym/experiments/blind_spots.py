"""How the best agents do against cars that do not race, and against a best response."""

from carrace_gym.experiments.experiment import OURS, Experiment, Result, table_of
from carrace_gym.experiments.runner import Runner
from carrace_gym.reports.tables import Table, shown
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.stats.estimates import estimate

_AGENTS = ("champion", "rival:skill=1", "evolved", "ppo", "behavior")
# `champion` has trained against the first six.
_IDLERS = {
    "parked": "aimless",
    "random": "random",
    "crawling": "heuristic:speed_limit=1",
    "slow": "heuristic:speed_limit=2.5",
    "circling slowly": "aimless:speed=2:steer=1",
    "circling at full throttle": "aimless:speed=20:steer=-1",
    "circling at a middling speed *": "aimless:speed=4:steer=-1",
    "fleeing *": "aimless:speed=5",
    "slow, at another speed *": "heuristic:speed_limit=1.7",
    "slow and in reverse *": "reverse:speed_limit=2",
}


class BlindSpotsExperiment(Experiment):
    """Scores against parked, slow, circling and random cars, and a best response to `champion`."""

    name = "blind-spots"
    paper = OURS

    def measure(self, runner: Runner) -> Result:
        settings = read_recipe("builtin:exploiter") | {"opponents": ["builtin:champion"]}
        del settings["steps"]
        (exploiter,) = runner.runs({"exploiter": settings | {"seconds": 600}}, seeds=1)["exploiter"]
        duel = runner.evaluate(exploiter, "champion", 4000, seat="random")
        scores = {
            kind: [vars(runner.evaluate(agent, idler, seat="random").score) for agent in _AGENTS]
            for kind, idler in _IDLERS.items()
        }
        sides = [vars(duel.score), vars(duel.opponent_score)]
        return {"idlers": scores, "exploiter": {"scores": sides, "outcomes": duel.outcomes}}

    def tables(self, result: Result) -> dict[str, Table]:
        rows = [[kind, *map(shown, scores)] for kind, scores in result["idlers"].items()]
        won, drawn, lost = result["exploiter"]["outcomes"]
        share = estimate([100] * won + [0] * lost or [50], least=0)
        own, champions = result["exploiter"]["scores"]
        duel = {
            "Its score": shown(own),
            "`champion`'s": shown(champions),
            "Won": f"{won:,}",
            "Drawn": f"{drawn:,}",
            "Lost": f"{lost:,}",
            "% of the decided races won": str(share),
        }
        return {
            self.name: Table("", ["The other car", *_AGENTS], rows),
            "exploiter": table_of([duel]),
        }
