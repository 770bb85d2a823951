"""How the best agents do against cars that do not race."""

from carrace_gym.experiments.experiment import Experiment, Result, grid
from carrace_gym.experiments.runner import Runner
from carrace_gym.reports.tables import Table, shown

_AGENTS = ("champion", "duelist", "rival:skill=0.8", "evolved", "ppo", "behavior")
_IDLERS = {
    "parked": "aimless",
    "random": "random",
    "crawling": "heuristic:speed_limit=1",
    "slow": "heuristic:speed_limit=2.5",
    "circling slowly": "aimless:speed=2:steer=1",
    "circling at full throttle": "aimless:speed=20:steer=-1",
    "driving away at full throttle": "aimless:speed=20",
    # No bundled agent has trained against the others.
    "circling at a middling speed *": "aimless:speed=4:steer=-1",
    "driving away slowly *": "aimless:speed=5",
    "driving away fast *": "aimless:speed=16",
    "reversing away *": "aimless:speed=-7",
    "slow, at another speed *": "heuristic:speed_limit=1.7",
    "slow and in reverse *": "reverse:speed_limit=2",
}


class BlindSpotsExperiment(Experiment):
    """Scores against cars that park, crawl, circle or drive away."""

    edition = 2

    def measure(self, runner: Runner) -> Result:
        return {
            kind: [vars(runner.evaluate(each, idler, 500, seat="random").score) for each in _AGENTS]
            for kind, idler in {"none": None, **_IDLERS}.items()
        }

    def tables(self, result: Result) -> dict[str, Table]:
        return {self.name: grid(["The other car", *_AGENTS], result, shown)}
