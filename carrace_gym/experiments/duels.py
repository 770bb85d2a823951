"""How `duelist` does against the other drivers, and against agents trained to beat it."""

from carrace_gym.agents.compatibility import layouts_of
from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import agent_names, load_agent
from carrace_gym.experiments.experiment import Experiment, Result, table_of
from carrace_gym.experiments.runner import Runner
from carrace_gym.reports.tables import Table
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.sim.observation.layouts import FIELD_LAYOUT
from carrace_gym.stats.estimates import estimate
from carrace_gym.validation.settings import SettingsTable

_SECONDS = 600
_COLUMNS = {
    "Points": "{score:.1f} : {opponent_score:.1f}",
    "Lead": "{lead}",
    "Won": "{won:.1%}",
    "Drawn": "{drawn:.1%}",
    "Lost": "{lost:.1%}",
}


def _duel(runner: Runner, agent: AgentLike, opponent: str, races: int) -> Result:
    found = runner.evaluate(agent, opponent, races, seat="random")
    won, drawn, lost = (each / len(found.scores) for each in found.outcomes)
    return {
        "score": found.score.mean,
        "opponent_score": found.opponent_score.mean,
        "lead": vars(estimate(found.scores - found.opponent_scores)),
        "won": won,
        "drawn": drawn,
        "lost": lost,
    }


def _best_response(recipe: str, target: str) -> SettingsTable:
    settings = read_recipe(f"builtin:{recipe}") | {"opponents": [f"builtin:{target}"]}
    del settings["steps"]
    if "start_from" in settings:
        settings["start_from"] = f"builtin:{target}"
    return settings | {"seconds": _SECONDS}


class DuelsExperiment(Experiment):
    """`duelist` against every bundled driver, and best responses to it and to `champion`."""

    def measure(self, runner: Runner) -> Result:
        responses = {
            "to `champion`, from scratch": ("exploiter", "champion"),
            "to `duelist`, from scratch": ("exploiter", "duelist"),
            "to `duelist`, from a copy of it": ("twin", "duelist"),
        }
        runs = runner.runs({label: _best_response(*each) for label, each in responses.items()}, 1)
        return {
            "drivers": {
                name: _duel(runner, "duelist", name, 200 if name == "planner" else 1000)
                for name in agent_names()
                if FIELD_LAYOUT in (layouts_of(load_agent(name)) or ())
            },
            "responses": {
                label: _duel(runner, runs[label][0], target, 4000)
                for label, (_, target) in responses.items()
            },
        }

    def tables(self, result: Result) -> dict[str, Table]:
        drivers = result["drivers"]
        hardest = sorted(drivers, key=lambda name: drivers[name]["lead"]["mean"])[:6]
        fewest = min(drivers, key=lambda name: drivers[name]["score"])
        chosen = {name: drivers[name] for name in (*hardest, fewest)}
        return {
            "duelist": table_of("Against", chosen, _COLUMNS),
            "every-duel": table_of("Against", drivers, _COLUMNS),
            "best-responses": table_of("Best response", result["responses"], _COLUMNS),
        }
