"""Rebuild the bundled agents and every published figure: python -m baselines.rebuild JOB..."""

import functools
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import gymnasium as gym
import nbformat
import numpy as np
from nbclient import NotebookClient
from PIL import Image

from baselines import RESULTS, publish, train_champion, train_duelist, train_racer, train_rival
from baselines.cliffs.env_cases import env_cases
from baselines.cliffs.function_cases import function_cases
from baselines.cliffs.survey import survey
from carrace_gym import (
    Controller,
    Objective,
    behaviour,
    evaluate,
    load_agent,
    load_circuit,
    load_front,
    save_agent,
)
from carrace_gym.agents.families.designed.behavior import Behavior
from carrace_gym.agents.families.opponents.rival import Rival
from carrace_gym.agents.files import read_agent
from carrace_gym.evolve.metrics import HISTOGRAMS
from carrace_gym.experiments.catalogue import EXPERIMENTS
from carrace_gym.experiments.driving import driving
from carrace_gym.experiments.experiment import Result
from carrace_gym.experiments.fastest_laps import laps_of
from carrace_gym.experiments.lap_plot import line_plot
from carrace_gym.experiments.runner import SEED, Runner
from carrace_gym.experiments.simulator import CLEAN_LAP_DRIVERS
from carrace_gym.experiments.timing.ratios import measure
from carrace_gym.experiments.timing.speed import large_circuit_timing
from carrace_gym.papers.controllers.thesis_genome import thesis_genome
from carrace_gym.papers.humanlike.experiments import COMPETENT, front_ends
from carrace_gym.reports import plots
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.runtime.versions import versions
from carrace_gym.sim.circuits.designs import DESIGNS
from carrace_gym.sim.state.seeds import Purpose

BUNDLED = Path("carrace_gym/agents/bundled")
PICTURES = Path("docs/pictures")
REPRODUCED = Path("runs/reproduced")

STAND_IN_TRIALS = 20
RELIABLE = 0.94  # the share of races in which a bundled driver must finish a lap
REAL_CIRCUITS = ("Monza", "Norisring", "Suzuka")


def carrace(*arguments: object) -> object:
    command = [sys.executable, "-m", "carrace_gym", *map(str, arguments), "--json"]
    return json.loads(subprocess.check_output(command))


def run(recipe: str, seed: int | None = None) -> Path:
    """The folder of a finished run of a built-in recipe."""
    name = recipe if seed is None else f"{recipe}-{seed}"
    return Path(train_champion.run(name, read_recipe(f"builtin:{recipe}") | {"seed": seed or 0}, 1))


def bundle(name: str, agent: Controller | Path) -> None:
    agent = read_agent(agent / "agent.json") if isinstance(agent, Path) else agent
    save_agent(agent, BUNDLED / f"{name}.json", overwrite=True)


def agents() -> None:
    run("evolved-1")
    bundle("champion", train_champion.train())
    for name in (
        "neural",
        "behavior",
        "tactical",
        "evolved",
        "ppo",
        "dqn",
        "a2c",
        "continuous",
        "full",
        "humanlike",
    ):
        bundle(name, run(name))


def thesis_agent() -> None:
    bundle("thesis-behavior", thesis_genome(Behavior()))


def stand_ins() -> None:
    for name in ("heuristic", "neural9", "ring-heuristic", "ring-neural9"):
        trials = [read_agent(run(name, seed) / "agent.json") for seed in range(STAND_IN_TRIALS)]
        rules = read_recipe(f"builtin:{name}").get("rules", "cec2007")
        judge = Objective(["sensible"], seed=STAND_IN_TRIALS, rules=rules)
        bundle(name, judge.pick(trials, races=1000))


def rival() -> None:
    """It has copies of `champion` and `racer`, which it is at the skill of 1."""
    best = (read_agent(BUNDLED / f"{name}.json").genome for name in ("champion", "racer"))
    genes = np.concatenate([train_rival.train(), *best])
    made = {"method": "fast-ppo", "versions": versions()}
    bundle("rival", Controller(Rival(), genes, made))


def front_agents() -> None:
    """NSGA-II on random waypoints, from three seeds."""
    settings = read_recipe("thesis-front") | {"optimiser": "nsga2", "waypoints": None}
    settings |= {"generations": 300, "races": 6, "selection_races": 200}
    variants = {each: settings | {"objectives": ["score", each]} for each in HISTOGRAMS}
    for histogram, runs in Runner(Path("runs/front-agents")).runs(variants, seeds=3).items():
        # Half a point above the aim, since a picked member's score is a little lucky.
        for name, agent in front_ends(histogram, runs, COMPETENT + 0.5).items():
            bundle(name, agent)


def racer() -> None:
    bundle("racer", train_racer.train())


def duelist() -> None:
    bundle("duelist", train_duelist.train())


def circuit_agents() -> None:
    racer()
    bundle("circuit-ppo", run("circuit-ppo"))
    fronts = [load_front(run(recipe)) for recipe in ("clean-front", "ramming-front")]
    race = {"circuit": list(DESIGNS), "races": 400, "seat": "random", "purpose": Purpose.SELECTION}
    race["wall_penalty"] = 0

    def laps_reliably(agent: Controller) -> bool:
        results = (evaluate(agent, opponent, **race) for opponent in (None, "follower-v0"))
        return all((result.laps > 0).mean() >= RELIABLE for result in results)

    drivers = [member.agent for front in fronts for member in front.competent(0.4)]
    found = {
        agent: behaviour(agent, "follower-v0", **race) for agent in filter(laps_reliably, drivers)
    }

    def total(*measures: str) -> Callable[[Controller], float]:
        return lambda agent: sum(found[agent][name].mean for name in measures)

    bundle("fast", max(found, key=total("progress")))
    bundle("careful", min(found, key=total("wall_collisions", "car_collisions")))
    bundle("ramming", max(found, key=total("car_collisions")))


def experiment(name: str) -> None:
    carrace("reproduce", name, "--out", REPRODUCED, "--overwrite")
    shutil.copy(REPRODUCED / name / "result.json", RESULTS / f"{name}.json")


def real() -> None:
    if "RACETRACKS" not in os.environ:
        sys.exit("Set RACETRACKS to the tracks folder of TUMFTM's racetrack-database.")
    files = [Path(os.environ["RACETRACKS"], f"{name}.csv") for name in REAL_CIRCUITS]
    result: Result = {
        "driving": {
            file.stem: {
                name: driving(name, None, 200, SEED, circuit=file, max_episode_steps=5000)
                for name in CLEAN_LAP_DRIVERS
            }
            for file in files
        },
        "laps": {files[0].stem: laps_of(files[0], width=1000, radii=(5, 3, 2))},
        "speed": vars(measure(large_circuit_timing(files[0]), seconds=3)),
    }
    lines = {load_circuit(files[0]): result["laps"][files[0].stem].pop("lines")}
    plots.write_plot(line_plot(lines), PICTURES / "monza.png", dpi=90)
    (RESULTS / "real.json").write_text(json.dumps(result) + "\n")


def cliffs() -> None:
    """The file has a line for each case, so that it can be read and searched as it is."""
    lines = ",\n".join(map(json.dumps, survey([*env_cases(), *function_cases()])))
    (RESULTS / "cliffs.json").write_text(f"[\n{lines}\n]\n")


def _draw_frames() -> None:
    races = [("CarRace-v0", "champion", {}), ("CarRaceDuel-v0", "champion", {})]
    races += [
        ("CarRaceCircuit-v2", "racer", {"circuit": each, "opponent": "follower"})
        for each in ("eight", "serpent")
    ]
    frames = []
    for env_id, name, options in races:
        env, agent = gym.make(env_id, pixels={"sensors": True}, **options), load_agent(name)
        seen = env.reset(seed=SEED)[0]
        for _ in range(60):
            seen = env.step(agent.predict(seen["sensors"])[0])[0]
        frames.append(np.pad(seen["pixels"], [(0, 0), (1, 1), (0, 0)], constant_values=255))
    Image.fromarray(np.hstack(frames).repeat(3, 0).repeat(3, 1)).save(PICTURES / "frames.png")


def _draw_envs() -> None:
    drivers = {"CarRace-v0": "champion", "CarRaceNoisy-v0": "humanlike"}
    drivers |= {"CarRaceContinuous-v0": "continuous", "mo-carrace-circuit-v0": "fast"}
    for env_id, name in drivers.items():
        env, agent, state = gym.make(env_id, render_mode="rgb_array"), load_agent(name), None
        seen = env.reset(seed=SEED)[0]
        for _ in range(150):
            action, state = agent.predict(seen, state)
            seen = env.step(action)[0]
        Image.fromarray(env.render()).reduce(2).save(PICTURES / f"{env_id}.png")


def pictures() -> None:
    race = ("--seed", SEED, "--overwrite", "--max-episode-steps")
    carrace("watch", "champion", "evolved", *race, 400, "--out", PICTURES / "duel.gif")
    pack = ("racer", "racer", "--circuit", "eight")
    carrace("watch", *pack, "--num-cars", 8, *race, 240, "--out", PICTURES / "circuit.gif")
    _draw_frames()
    _draw_envs()
    drawn = (*DESIGNS, "generated-0..4")
    carrace("circuits", *drawn, "--plot", PICTURES / "circuits.png", "--overwrite")


def _drop_compile_notices(notebook: nbformat.NotebookNode) -> None:
    for cell in (each for each in notebook.cells if "outputs" in each):
        cell.outputs = [each for each in cell.outputs if "is compiling" not in each.get("text", "")]


def notebooks() -> None:
    for path in sorted(Path("notebooks").glob("*.ipynb")):
        notebook = nbformat.read(path, as_version=4)
        here = {"metadata": {"path": "notebooks"}}
        NotebookClient(notebook, record_timing=False, resources=here).execute()
        _drop_compile_notices(notebook)
        nbformat.write(notebook, path)


JOBS: dict[str, Callable[[], None]] = {
    "agents": agents,
    "thesis-agent": thesis_agent,
    "stand-ins": stand_ins,
    "front-agents": front_agents,
    "duelist-agent": duelist,
    "racer-agent": racer,
    "circuit-agents": circuit_agents,
    "rival-agent": rival,
    **{name: functools.partial(experiment, name) for name in EXPERIMENTS},
    "real": real,
    "cliffs": cliffs,
    "pictures": pictures,
    "notebooks": notebooks,
    "docs": publish.write_docs,
}

if __name__ == "__main__":
    if not sys.argv[1:] or not JOBS.keys() >= set(sys.argv[1:]):
        sys.exit(f"{__doc__}\nJobs: {', '.join(JOBS)}")
    for job in sys.argv[1:]:
        JOBS[job]()
