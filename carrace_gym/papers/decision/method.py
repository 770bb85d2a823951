"""Evolving Finley's decision maker over some drivers, and testing it as in his table 5."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.scores import evaluate, evaluation_schedule
from carrace_gym.evolve.front import Front
from carrace_gym.evolve.optimisers.genetic import GeneticAlgorithm
from carrace_gym.papers.decision.family import USUAL_FACTS, Ensemble
from carrace_gym.reports.conditions import conditions_of
from carrace_gym.reports.tables import Record
from carrace_gym.rollout.episodes import OpponentLike
from carrace_gym.runs.inputs import located
from carrace_gym.runtime.versions import versions
from carrace_gym.sim.car.physics import Physics, checked_physics
from carrace_gym.sim.circuits.circuit import Circuit
from carrace_gym.sim.circuits.loading import CircuitsLike, load_circuits
from carrace_gym.sim.state.arrays import Integers, Numbers
from carrace_gym.sim.state.seeds import Purpose
from carrace_gym.stats.estimates import estimate
from carrace_gym.validation.checks import whole_number
from carrace_gym.validation.settings import SettingsTable

# Those of his section 4.3.
_GENERATIONS = 100
FINLEYS_GA: SettingsTable = {
    "population": 100,
    "elites": 20,
    "crossover_rate": 0.9,
    "mutation_rate": 0.1,
}
_RACES_A_GENERATION = 512
_MOST_RACES = 100_000  # a generation of pickers takes 8 KB for each


def evolve_ensemble(
    members: Sequence[AgentLike],
    circuit: CircuitsLike,
    opponent: OpponentLike = (None, "builtin:follower"),
    races: int = 2000,
    seed: int = 0,
    threads: int | None = None,
    **race_options: Any,
) -> Controller:
    """Evolve a network that picks one of several drivers for each race on circuits.

    It decides by the circuit's width and bends, whether there is another car, and any parameter of
    the physics that is a range.

    Args:
        members: Controllers of one family and settings. Each drives the training races once.
        circuit: The pool of circuits to evolve on.
        opponent, races, seed, threads, race_options: As for `evaluate`, but on training races.

    Returns:
        One agent, which holds the picker and its members.
    """
    drivers = [each for each in map(load_agent, members) if isinstance(each, Controller)]
    if (
        len(drivers) < len(members)
        or not drivers
        or any(d.family != drivers[0].family for d in drivers)
    ):
        raise ValueError(
            "An ensemble's members must all be Controllers of one family and settings."
        )
    options: dict[str, Any] = {"seat": "random", **race_options}
    options |= {"circuit": load_circuits(circuit) or None, "purpose": Purpose.TRAINING}
    whole_number("races", races, 1, _MOST_RACES)
    physics = checked_physics(options.get("physics")) or Physics()
    varied = [f"physics_{name}" for name, each in vars(physics).items() if isinstance(each, tuple)]
    if varied:
        options["observe_physics"] = True
    schedules = [evaluation_schedule(each, opponent, races, seed, **options) for each in drivers]
    kind = drivers[0].family
    family = Ensemble(
        len(drivers),
        kind.name,
        dataclasses.asdict(kind),
        (*USUAL_FACTS, *varied),
        readings=schedules[0].config.layout.name,
    )
    scores = np.array([each.run(threads)[0] for each in schedules])
    first_seen = np.concatenate([each.observe() for each in schedules[0].started()])

    def fitness(pickers: Numbers, sample: Integers) -> Numbers:
        picked = scores[family.picks(pickers, first_seen[sample]), sample]
        return np.asarray(picked.mean(axis=1))

    random = np.random.default_rng(seed)
    optimiser = GeneticAlgorithm(**FINLEYS_GA)
    optimiser.begin(family.picker_genes, seed)
    for _ in range(_GENERATIONS):
        pickers = optimiser.ask()
        optimiser.tell(pickers, fitness(pickers, random.integers(races, size=_RACES_A_GENERATION)))
    picker = optimiser.members[fitness(optimiser.members, np.arange(races)).argmax()]
    made = {
        "method": "decision maker",
        "settings": conditions_of(schedules[0].config) | {"races": races, "seed": seed},
        "best_member": int(scores.mean(axis=1).argmax()),
        "members": drivers[0].made,
        "versions": versions(),
    }
    return Controller(family, np.concatenate([picker, *(each.genome for each in drivers)]), made)


def check_held_out(front: Front, circuits: Iterable[Circuit]) -> None:
    """Refuse to test on a circuit that a member of the front was evolved on."""
    runs = {repr(member.agent.made): member for member in front.members}.values()
    for member in runs:
        made = member.agent.made
        settings = {"circuit": made.get("settings", {}).get("circuit")}
        evolved_on = located(settings, made.get("inputs", {}), front.folder)["circuit"]
        if shared := set(load_circuits(evolved_on)).intersection(circuits):
            raise ValueError(
                f"The front was evolved on {shared.pop().name}, so it is not held out."
            )


def ensemble_trial(
    ensemble: Controller, others: Mapping[str, AgentLike] | None = None, **options: Any
) -> list[Record]:
    """Test an ensemble against its own members, on the same races.

    Args:
        ensemble: From `evolve_ensemble`.
        others: More agents to race, by name.
        options: Those of `evaluate`.

    Returns:
        A row for each contender, with its `name`, `score`, and the ensemble's `lead` over it. The
        best pick in hindsight takes each race's best score, luck and all, so no picker reaches it.
    """
    family = ensemble.family
    if not isinstance(family, Ensemble):
        raise ValueError(f"This is a {family.name} agent, not an ensemble.")
    members = [Controller(family.member, genome) for genome in family.parts(ensemble.genome)[1]]
    scores = np.array([evaluate(member, **options).scores for member in members])
    result = evaluate(ensemble, **options)
    own, circuits = result.scores, result.circuits
    contenders = {
        "decision maker": own,
        "best single member": scores[ensemble.made.get("best_member", 0)],
        "random pick": scores.mean(axis=0),
        **{name: evaluate(agent, **options).scores for name, agent in (others or {}).items()},
        "best pick in hindsight": scores.max(axis=0),
        **{f"member {index}": row for index, row in enumerate(scores)},
    }
    return [
        {
            "name": name,
            "score": vars(estimate(row, circuits)),
            "lead": vars(estimate(own - row, circuits)),
        }
        for name, row in contenders.items()
    ]
