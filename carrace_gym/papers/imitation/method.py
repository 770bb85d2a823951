"""Evolving a driver that drives like some recordings."""

import functools
import os
import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from carrace_gym.agents.compatibility import suited_to
from carrace_gym.agents.controller import Controller
from carrace_gym.agents.files import save_agent
from carrace_gym.evaluation.demonstrations import demonstrations
from carrace_gym.evaluation.habits import recorded_habits
from carrace_gym.evaluation.scores import evaluate
from carrace_gym.evolve.evolution import run_evolution
from carrace_gym.evolve.front import load_front
from carrace_gym.evolve.settings import evolution_from
from carrace_gym.papers.humanlike.habits import habits
from carrace_gym.papers.imitation.laps import lap_profile
from carrace_gym.reports.tables import Record
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.recording import Recording, subjects
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.runs.settings import Report
from carrace_gym.sim.car.actions import STICKS
from carrace_gym.sim.circuits.loading import as_pool, plain_circuit
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.field.ground import Field
from carrace_gym.validation.settings import SettingsTable

_KEPT = ("rules", "reaction_delay", "key_hold")  # of the recordings' conditions
_KEPT_PROGRESS = 0.9  # of the recordings'


@dataclass(frozen=True)
class Imitation:
    """An imitator, and how close it comes on fresh races. It prints as a few sentences."""

    agent: Controller
    path: Path  # from which `load_agent` loads it
    settings: SettingsTable  # of its run
    config: RaceConfig  # of the fresh races
    results: Record  # as plain data
    findings: str

    def __str__(self) -> str:
        return self.findings


def imitate(
    recordings: Iterable[Recording],
    folder: str | os.PathLike[str],
    settings: SettingsTable | None = None,
    *,
    threads: int | None = None,
    report: Report | None = None,
) -> Imitation:
    """Evolve a driver that drives like some recordings, as `carrace imitate` does.

    In the open field, it matches their score and their action histograms. On circuits, it is an
    Elman network that matches their steering and pedals. It trains on the recordings' own circuits,
    unless `settings` names others.

    Args:
        recordings: From `load_recordings`, either all on circuits or all in the open field.
        folder: A new folder for the run.
        settings: Changes to the recipe `humanlike`, or on circuits `imitator`. The rules and the
            human limits are by default those of the recordings.
        threads, report: As for `run_evolution`.

    Returns:
        The `agent`, its `path`, and the `results` of comparing it with the recordings.
    """
    races = list(recordings)
    shared = {(each.config.ground.name, *map(each.config.options().get, _KEPT)) for each in races}
    if len(shared) != 1:
        raise ValueError("These recordings are under different rules. Give those of one.")
    ground, *kept = shared.pop()
    evolve = functools.partial(run_evolution, threads=threads, report=report)
    changes = dict(zip(_KEPT, kept, strict=True)) | dict(settings or {})
    method = _by_habits if ground == Field.name else _by_commands
    return method(races, Path(folder), changes, evolve, threads)


def _by_habits(
    races: list[Recording],
    folder: Path,
    changes: dict[str, Any],
    evolve: Callable[..., Controller],
    threads: int | None,
) -> Imitation:
    if changes.get("circuit"):
        raise ValueError("These recordings are of the open field, so a circuit does not apply.")
    target = recorded_habits(races).mean()
    settings = read_recipe("builtin:humanlike") | changes | {"target": target.plain()}
    agent = evolve(folder, settings)
    config = evolution_from(settings).test_config
    found = habits(agent, threads=threads, config=config).mean()
    errors = [float(error) for error in found.errors(target)]
    results = {"habits": found.plain(), "target": target.plain(), "errors": errors}
    findings = (
        f"It scores {found.score:.1f}, and the recordings {target.score:.1f}.\n"
        f"Its errors are {errors[0]:,.0f} on Histo1 and {errors[1]:,.0f} on Histo2."
    )
    return Imitation(agent, folder, settings, config, results, findings)


def _by_commands(
    races: list[Recording],
    folder: Path,
    changes: dict[str, Any],
    evolve: Callable[..., Controller],
    threads: int | None,
) -> Imitation:
    recorded_on = [plain_circuit(circuit) for each in races for circuit in each.config.circuits]
    if "circuit" not in changes and not all(isinstance(each, str) for each in recorded_on):
        raise ValueError("These recordings are of a circuit from a file. Give it with --circuit.")
    circuits = as_pool(changes.get("circuit") or sorted(set(map(str, recorded_on))))
    settings = read_recipe("builtin:imitator") | changes | {"circuit": circuits}
    settings["races"] *= min(len(circuits), 4)
    if any(each.config.ground.actions is STICKS for each in races):
        settings.setdefault("actions", STICKS.name)
    config = evolution_from(settings).test_config
    shown = demonstrations(races, config.layout)
    evolve(folder, settings, demonstrations=shown)
    paces = [each.progress[car] / each.config.steps for each, car in subjects(races)]
    front = load_front(folder)
    recorded = config.steps * statistics.fmean(paces)
    wanted = _KEPT_PROGRESS * recorded
    agent = front.pick("human", front.share(wanted))
    file = folder / "imitator.json"
    save_agent(agent, file)
    score = evaluate(agent, threads=threads, config=config).score
    steering, pedals = (float(error[0]) for error in shown.errors([agent]))
    laps = _beside_the_player(agent, races)
    results = {"score": vars(score), "steering_error": steering, "pedal_error": pedals, **laps}
    own, players = (f"{each:.1f} s" if each else "unfinished" for each in laps["lap_seconds"])
    findings = (
        f"Its progress is {score}, and that of the recordings {recorded:.1f}.\n"
        f"On them, its errors are {steering:.2f} in steering and {pedals:.2f} in the pedals.\n"
        f"In the first recorded race its best lap is {own}, and the player's {players}. On average "
        f"their lines are {laps['line_gap']:.0%} of the road apart, and their speeds "
        f"{laps['speed_gap']:.0f} km/h."
    )
    results["kept_progress"] = front.members[0].score >= wanted
    if not results["kept_progress"]:
        findings += (
            f"\nNo member of the front kept {_KEPT_PROGRESS:.0%} of the recordings' progress, so "
            "this is the one that got furthest. More generations or another seed may help."
        )
    return Imitation(agent, file, settings, config, results, findings)


def _beside_the_player(agent: Controller, races: list[Recording]) -> Record:
    """The agent's own driving, alone from the player's place in the first recorded race."""
    recording, car = subjects(races)[0]
    config = suited_to(recording.config.changed(**agent.family.layouts[0].options()), [agent])
    seat = config.seat if config.seat == "random" else (int(config.seat) + car) % config.num_cars
    own = lap_profile(LiveRace(config.changed(seat=seat), recording.seed, [Driver("", agent)]))
    players = lap_profile(recording.replay(), car)
    line, speed = own.gaps(players)
    return {"lap_seconds": [own.seconds, players.seconds], "line_gap": line, "speed_gap": speed}
