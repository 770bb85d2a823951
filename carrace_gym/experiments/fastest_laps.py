"""The bundled drivers' lap times, beside the fastest clean lap that a search can find."""

from typing import Any

import numpy as np

from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.scores import evaluate
from carrace_gym.experiments.experiment import Experiment, Plots, Result, grid
from carrace_gym.experiments.lap_search import fastest_lap
from carrace_gym.experiments.runner import SEED, Runner
from carrace_gym.reports.tables import Table
from carrace_gym.rollout.live import Driver, LiveRace, lined_up
from carrace_gym.sim.circuits.designs import DESIGNS
from carrace_gym.sim.circuits.loading import CircuitLike, load_circuit
from carrace_gym.sim.observation.field import Obs
from carrace_gym.sim.rules import STEPS_PER_SECOND

_DRIVERS = ("racer", "circuit-ppo", "follower", "careful")
_REFERENCE = "reference"


def _lap(circuit: CircuitLike, driver: Driver) -> tuple[list[list[float]], float]:
    """Its line in pixels, and the share of the steps in which it goes backward."""
    config, drivers = lined_up([driver], {"circuit": circuit, "laps": 1})
    race = LiveRace(config, SEED, drivers)
    steps = [
        (scene.cars[0].x, scene.cars[0].y, race.rollout.observe()[0, Obs.SPEED] < 0)
        for scene in race.scenes()
    ]
    return np.round(steps, 1)[:, :2].tolist(), float(np.mean(steps, axis=0)[2])


def laps_of(circuit: CircuitLike, races: int = 200, **search: Any) -> Result:
    """Each one's steps for a lap from the grid, and the lines of the reference and of `racer`."""
    actions = fastest_lap(circuit, SEED, **search)
    line, backward = _lap(circuit, Driver(_REFERENCE, script=actions))
    steps = {_REFERENCE: float(len(actions))}
    for name in _DRIVERS:
        taken = evaluate(name, None, races, SEED, circuit=circuit, laps=1).steps
        assert taken is not None  # the flag ends these races
        steps[name] = float(taken.mean())
    lines = {_REFERENCE: line, "racer": _lap(circuit, Driver("racer", load_agent("racer")))[0]}
    return {"steps": steps, "backward": backward, "lines": lines}


def _cells(lap: Result) -> list[str]:
    best = lap["steps"][_REFERENCE]
    shares = (f"{best / lap['steps'][name]:.1%}" for name in _DRIVERS)
    return [f"{best / STEPS_PER_SECOND:.2f}", f"{lap['backward']:.0%}", *shares]


def lap_table(laps: Result) -> Table:
    header = ["Circuit", "Reference lap (s)", "Of that, in reverse", *_DRIVERS]
    return grid(header, {circuit: _cells(lap) for circuit, lap in laps.items()})


class FastestLapsExperiment(Experiment):
    """The drivers' speed over a lap, as a share of the fastest clean lap that a search finds."""

    def measure(self, runner: Runner) -> Result:
        search: dict[str, Any] = runner.size({}, {"width": 500, "radii": ()})
        circuits = runner.size(list(DESIGNS), ["oval"])
        return {name: laps_of(name, runner.size(200, 4), **search) for name in circuits}

    def tables(self, result: Result) -> dict[str, Table]:
        return {self.name: lap_table(result)}

    def plots(self, result: Result) -> Plots:
        from carrace_gym.experiments.lap_plot import line_plot  # needs the render extra

        lines = {load_circuit(name): lap["lines"] for name, lap in result.items()}
        return {"racing-line": line_plot(lines)}
