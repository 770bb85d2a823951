"""Why cars that are trained on the lead stop racing."""

import gymnasium as gym
import numpy as np

from carrace_gym.agents.interface import Agent
from carrace_gym.agents.loading import load_agent
from carrace_gym.envs.vector import CarRaceVectorEnv
from carrace_gym.experiments.experiment import Experiment, Plots, Result, table_of
from carrace_gym.experiments.runner import SEED, Runner
from carrace_gym.reports.conditions import SELF
from carrace_gym.reports.tables import Table
from carrace_gym.runs.recipes import read_variants
from carrace_gym.sim.state.arrays import Numbers

_DUEL = "CarRaceDuel-v0"
_LOOK_AT, _QUIET = 500, 150  # a race is stalled if by then nobody has scored for so many steps
_TRIAL = 100  # steps
_REACH = 20.0  # pixels: the distance at which a car takes a waypoint
_FIELD = 30, 370  # the bounds of a waypoint
_EXAMPLES = 3


def _stalled_races(agent: Agent, opponent: Agent, races: int) -> tuple[Numbers, Numbers]:
    """Their two cars, and their two waypoints."""
    envs = gym.make_vec(_DUEL, races, opponent=opponent)
    assert isinstance(envs, CarRaceVectorEnv)
    seen, points = envs.reset(seed=SEED)[0], []
    for _ in range(_LOOK_AT):
        seen, *_, infos = envs.step(agent.predict(seen)[0])
        points.append(infos["score"] + infos["opponent_score"])
    stalled = points[-1] == points[-_QUIET]
    return envs.cars[stalled], envs.waypoints[stalled]


def _is_taken(env: gym.Env[Numbers, int], agent: Agent, cars: Numbers, waypoints: Numbers) -> bool:
    """Whether either car scores, in a race that goes on from here."""
    seen, info = env.reset(seed=SEED, options={"cars": cars, "waypoints": waypoints})
    for _ in range(_TRIAL):
        seen, *_, info = env.step(agent.predict(seen)[0])
    return bool(info["score"] + info["opponent_score"] > 0)


def _trials(agent: Agent, opponent: Agent, races: int) -> Result:
    """The stalled races as they are, and with the next waypoint moved away from the waiting car."""
    cars, waypoints = _stalled_races(agent, opponent, races)
    moved = waypoints.copy()
    moved[:, 1] = np.clip(2 * waypoints[:, 0] - waypoints[:, 1], *_FIELD)  # to the other side
    env = gym.make(_DUEL, opponent=opponent)
    return {
        "races": races,
        "stalled": len(cars),
        "taken": sum(_is_taken(env, agent, *each) for each in zip(cars, waypoints, strict=True)),
        "moved": sum(_is_taken(env, agent, *each) for each in zip(cars, moved, strict=True)),
        "examples": np.stack([cars[..., :2], waypoints], axis=1)[:_EXAMPLES].round(1).tolist(),
    }


class StalemateExperiment(Experiment):
    """When cars that are paid for the lead stop racing, and what ends the standoff."""

    def measure(self, runner: Runner) -> Result:
        variants, found = read_variants("stalemate"), {}
        races = runner.size(500, 16)
        for label, (folder,) in runner.runs(variants, seeds=1).items():
            agent = load_agent(folder)
            opponent = agent if variants[label]["opponents"] == [SELF] else load_agent("duelist")
            duels = runner.evaluate(agent, opponent, races)
            points = {"score": duels.score.mean, "opponent_score": duels.opponent_score.mean}
            found[label] = points | _trials(agent, opponent, races)
        return found

    def tables(self, result: Result) -> dict[str, Table]:
        scores = {"Points": "{score:.1f} : {opponent_score:.1f}", "Races stalled": "{stalled}"}
        trials = {
            "Stalled": "{stalled}",
            "A car scores, as it was": "{taken}",
            "With the next waypoint moved": "{moved}",
        }
        return {
            self.name: table_of("Training", result, scores),
            "standoff": table_of("Training", result, trials),
        }

    def plots(self, result: Result) -> Plots:
        from matplotlib.patches import Circle  # needs the render extra

        from carrace_gym.reports.plots import style

        figure, all_axes = style.panels(_EXAMPLES)
        for axes in all_axes:
            style.draw_field(axes, "", _FIELD)
        for axes, (cars, waypoints) in zip(
            all_axes, next(iter(result.values()))["examples"], strict=False
        ):
            for name, (x, y) in zip(("waypoint", "next"), waypoints, strict=True):
                axes.add_patch(Circle((x, y), _REACH, color="#f2c14e", alpha=0.6))
                axes.annotate(name, (x, y - _REACH - 14), ha="center")
            axes.scatter(*np.transpose(cars), color=style.CAR_COLOURS[:2], zorder=3)
        return {self.name: figure}
