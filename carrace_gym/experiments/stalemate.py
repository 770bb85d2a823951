"""Why two cars that are trained on the lead stop racing."""

import gymnasium as gym
import numpy as np

from carrace_gym.agents.interface import Agent
from carrace_gym.agents.loading import load_agent
from carrace_gym.envs.vector import CarRaceVectorEnv
from carrace_gym.experiments.experiment import OURS, Experiment, Plots, Result, table_of
from carrace_gym.experiments.runner import SEED, Runner
from carrace_gym.reports.tables import Table
from carrace_gym.runs.recipes import read_variants
from carrace_gym.sim.state.arrays import Numbers

_DUEL = "CarRaceDuel-v0"
_LOOK_AT, _QUIET = 500, 150  # a race is stalled if by then nobody has scored for so many steps
_TRIAL = 100  # steps
_CLOSE = 40.0  # pixels: twice the distance at which a car takes a waypoint
_FIELD = 30, 370  # the bounds of a waypoint
_EXAMPLES = 3


def _stalled_races(agent: Agent, races: int, visible: bool) -> tuple[Numbers, Numbers]:
    """Their cars, of which the first is the nearer to the waypoint; and their two waypoints."""
    envs = gym.make_vec(_DUEL, races, opponent=agent, next_waypoint_visible=visible)
    assert isinstance(envs, CarRaceVectorEnv)
    seen, points = envs.reset(seed=SEED)[0], []
    for _ in range(_LOOK_AT):
        seen, *_, infos = envs.step(agent.predict(seen)[0])
        points.append(infos["score"] + infos["opponent_score"])
    stalled = points[-1] == points[-_QUIET]
    cars, waypoints = envs.cars[stalled], envs.waypoints[stalled]
    order = np.linalg.norm(cars[..., :2] - waypoints[:, :1], axis=-1).argsort(axis=1)
    return np.take_along_axis(cars, order[..., None], axis=1), waypoints


def _is_taken(env: gym.Env[Numbers, int], agent: Agent, cars: Numbers, waypoints: Numbers) -> bool:
    """Whether the first car scores, in a race that goes on from here."""
    seen, info = env.reset(seed=SEED, options={"cars": cars, "waypoints": waypoints})
    for _ in range(_TRIAL):
        seen, *_, info = env.step(agent.predict(seen)[0])
    return bool(info["score"] > 0)


def _trials(agent: Agent, cars: Numbers, waypoints: Numbers) -> Result:
    """The same races as they are, and with the next waypoint moved away from the waiting car."""
    gaps = np.linalg.norm(cars[..., :2] - waypoints, axis=-1)
    moved = waypoints.copy()
    moved[:, 1] = np.clip(2 * waypoints[:, 0] - waypoints[:, 1], *_FIELD)  # to the other side
    env = gym.make(_DUEL, opponent=agent)
    return {
        "races": len(cars),
        "waiting": int((gaps < _CLOSE).all(axis=1).sum()),
        "taken": sum(_is_taken(env, agent, *each) for each in zip(cars, waypoints, strict=True)),
        "moved": sum(_is_taken(env, agent, *each) for each in zip(cars, moved, strict=True)),
        "examples": np.stack([cars[..., :2], waypoints], axis=1)[:_EXAMPLES].round(1).tolist(),
    }


class StalemateExperiment(Experiment):
    """When self-play on the lead stops racing, and what ends the standoff."""

    name = "stalemate"
    paper = OURS

    def measure(self, runner: Runner) -> Result:
        variants, found = read_variants("stalemate"), {}
        for label, folders in runner.runs(variants, seeds=2).items():
            visible = bool(variants[label].get("next_waypoint_visible", True))
            found[label] = []
            for agent in map(load_agent, folders):
                races = runner.races(500)["races"]
                cars, waypoints = _stalled_races(agent, races, visible)
                points = runner.evaluate(agent, agent, races, next_waypoint_visible=visible).score
                found[label].append(
                    {"points": points.mean, "stalled": len(cars) / races}
                    | (_trials(agent, cars, waypoints) if visible else {})
                )
        return found

    def tables(self, result: Result) -> dict[str, Table]:
        rows = [
            {
                "Self-play on": label,
                "Points each": ", ".join(f"{run['points']:.1f}" for run in runs),
                "Races stalled": ", ".join(f"{run['stalled']:.0%}" for run in runs),
            }
            for label, runs in result.items()
        ]
        runs = next(iter(result.values()))
        stalled = sum(run["races"] for run in runs)
        findings = {
            "One car is by the waypoint, and the other by the next": "waiting",
            "The first car takes the waypoint within 100 steps": "taken",
            "It does so if the next waypoint is moved away from the other car": "moved",
        }
        shares = [
            [text, f"{sum(run[key] for run in runs):,} of {stalled:,}"]
            for text, key in findings.items()
        ]
        return {
            self.name: table_of(rows),
            "standoff": Table("", ["In the stalled races of the first row", "Races"], shares),
        }

    def plots(self, result: Result) -> Plots:
        from matplotlib.patches import Circle  # needs the render extra

        from carrace_gym.reports.plots import style

        figure, all_axes = style.panels(_EXAMPLES)
        for axes in all_axes:
            style.draw_field(axes, "", _FIELD)
        for axes, (cars, waypoints) in zip(
            all_axes, next(iter(result.values()))[0]["examples"], strict=False
        ):
            for name, (x, y) in zip(("waypoint", "next"), waypoints, strict=True):
                axes.add_patch(Circle((x, y), _CLOSE / 2, color="#f2c14e", alpha=0.6))
                axes.annotate(name, (x, y - _CLOSE / 2 - 14), ha="center")
            axes.scatter(*np.transpose(cars), color=style.CAR_COLOURS[:2], zorder=3)
        return {self.name: figure}
