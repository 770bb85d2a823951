"""carrace ensemble"""

import dataclasses
from pathlib import Path

from carrace_gym.agents.files import save_agent
from carrace_gym.agents.loading import load_agent
from carrace_gym.cli.options import NO_FLAGS, AsJson, Overwrite, RaceFlags, Threads, Words
from carrace_gym.cli.output import remark, show
from carrace_gym.cli.sources import labelled
from carrace_gym.evolve.front import load_front
from carrace_gym.io.files import check_free
from carrace_gym.papers.decision.method import check_held_out, ensemble_trial, evolve_ensemble
from carrace_gym.papers.decision.tables import trial_table
from carrace_gym.reports.conditions import SOLO, Provenance
from carrace_gym.sim.circuits.loading import load_circuits
from carrace_gym.sim.config import race_config


def command(
    front: Path,
    /,
    *,
    out: Path,
    count: int = 6,
    keep: float = 0.7,
    test_circuit: Words = ("generated-1000..1199",),
    opponents: Words = ("solo", "follower"),
    beside: Words = (),
    races: int = 2000,
    seed: int = 0,
    race: RaceFlags = NO_FLAGS,
    overwrite: Overwrite = False,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Evolve a network that picks the best member of a Pareto front for each race, and test it.

    Args:
        front: The folder of a run on circuits with several objectives, or its front.json.
        out: The agent file to save the ensemble in.
        count: How many members it picks from. The most different ones are taken.
        keep: Take only members with at least this fraction of the front's best score.
        test_circuit: The circuits to test on. It is evolved on --circuit, by default
            generated-0..199.
        opponents: Agent names, files, or solo for no opponent. Each race draws one of them.
        beside: More agents to show in the table. Write LABEL=AGENT to rename one.
        races: How many races to evolve on, and how many to test on.
        seed: The seed of the races and of the evolution.
    """
    check_free(out, overwrite)
    seen, unseen = load_circuits(race.circuit or "generated-0..199"), load_circuits(test_circuit)
    if shared := set(seen) & set(unseen):
        raise ValueError(f"{shared.pop().name} is among both --circuit and --test-circuit.")
    others = {label: load_agent(agent) for label, agent in labelled(beside).items()}
    loaded = load_front(front)
    pool = [None if name == SOLO else name for name in opponents]
    check_held_out(loaded, unseen)
    members = [each.agent for each in loaded.unlike(count, keep)]
    options = {"seat": "random", **dataclasses.replace(race, circuit=None).settings()}
    agent = evolve_ensemble(members, seen, pool, races, seed, threads, **options)
    save_agent(agent, out, overwrite)
    remark(f"Wrote {out}.")
    options["circuit"] = unseen
    rows = ensemble_trial(
        agent, others, opponent=pool, races=races, seed=seed, threads=threads, **options
    )
    drivers = {"the members": members[0], **others}
    provenance = Provenance.of(race_config(**options), races, seed, drivers, opponents)
    held_out = "Neither the picker nor its members were evolved on these circuits."
    table = trial_table(rows, f"{held_out} Opponents {' '.join(opponents)}; {provenance}")
    show(as_json, [{**row, **vars(provenance)} for row in rows], table)
