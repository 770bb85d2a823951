"""carrace circuits"""

import dataclasses
from pathlib import Path

from carrace_gym.cli.options import (
    NO_FLAGS,
    AsJson,
    Overwrite,
    Plot,
    RaceFlags,
    RaceSeed,
    Threads,
    Words,
)
from carrace_gym.cli.output import check_plots, remark, save_plot, show
from carrace_gym.cli.sources import labelled
from carrace_gym.evaluation.circuit_survey import CircuitSurvey
from carrace_gym.evaluation.entries import named_agents
from carrace_gym.io.files import write_text
from carrace_gym.io.paths import BUILT_IN
from carrace_gym.reports import plots
from carrace_gym.sim.circuits.designs import DESIGNS
from carrace_gym.sim.circuits.loading import circuit_csv, expanded, load_circuit

_MOST_DRAWN = 40


def command(
    *circuits: str,
    agents: Words = (),
    scale: float = 1.0,
    width: float | None = None,
    out: Path | None = None,
    plot: Plot = None,
    races: int = 100,
    seed: RaceSeed = 0,
    race: RaceFlags = NO_FLAGS,
    overwrite: Overwrite = False,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """List, check, draw or save circuits, or score agents on each.

    Args:
        circuits: Names, files, generated-7 or generated-0..9. Each may end in :scale=10, :width=12
            or :reverse=true. By default the bundled circuits.
        agents: Show these agents' solo scores on each circuit. Write LABEL=AGENT to rename one.
        scale: Multiply all lengths, for a track that was made for model cars.
        width: Set the road's width, in metres.
        out: Save a single circuit as a centre-line CSV file.
        races: How many races each agent drives on each circuit.
    """
    listed = [*circuits, *(race.circuit or ())] or [BUILT_IN + name for name in DESIGNS]
    options = dataclasses.replace(race, circuit=None)
    if not agents:
        options.refuse("nothing is raced without --agents.")
    found = [load_circuit(each, scale, width) for each in expanded(listed)]
    if out and len(found) > 1:
        raise ValueError("--out saves one circuit: give one.")
    if plot and len(found) > _MOST_DRAWN:
        raise ValueError(f"--plot draws at most {_MOST_DRAWN} circuits.")
    check_plots(overwrite, plot, beside=[out])
    drivers = named_agents(labelled(agents)) if agents else {}
    survey = CircuitSurvey(found, drivers, races, seed, threads, **options.settings())
    if plot:
        save_plot(plots.circuit_plot(found), plot)
    if out:
        write_text(out, circuit_csv(found[0]))
        remark(f"Wrote {out}.")
    show(as_json, survey.summary(), *survey.tables())
