"""carrace compare"""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from carrace_gym.agents.loading import load_agent
from carrace_gym.arena import league_tables
from carrace_gym.arena.curves import learning_curves
from carrace_gym.arena.league import CIRCUIT_LEAGUE, LEAGUE, league, races_in_league
from carrace_gym.cli.output import (
    AsJson,
    Circuits,
    Overwrite,
    RaceSeed,
    Rules,
    Steps,
    Threads,
    Track,
    print_json,
    print_table,
    progress_bar,
    remark,
)
from carrace_gym.cli.sources import labelled
from carrace_gym.storage import check_free, write_text


def command(
    *agents: str,
    races: int = 500,
    seed: RaceSeed = 0,
    rules: Rules = "cec2007",
    track: Track = None,
    circuit: Circuits = None,
    max_episode_steps: Steps = None,
    tournament: bool = False,
    curves: Annotated[list[Path] | None, Parameter(consume_multiple=True)] = None,
    measure: str = "competition",
    html: Path | None = None,
    csv: Path | None = None,
    overwrite: Overwrite = False,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Race several agents on the same seeds: alone, against sensible and against combined.

    On a circuit, they race alone and against follower.

    Parameters
    ----------
    agents
        Names, agent files, runs' folders or Stable-Baselines3 zips, each also as LABEL=AGENT.
        By default the league of the README, without the planner, which is slow; or, with
        --circuit, the bundled drivers for circuits.
    races
        For each figure.
    tournament
        Also play a round robin, from both seats. --html implies it.
    curves
        Folders of runs, whose learning curves go into the report and the JSON. Runs that differ
        only in their seed make one curve.
    measure
        What the curves show: competition, solo, sensible, combined or follower.
    html
        Write a self-contained report to this file.
    csv
        Write a row for each agent to this file.
    """
    for path in filter(None, (html, csv)):
        check_free(path, overwrite)
    if html and csv and html.resolve() == csv.resolve():
        raise ValueError("--html and --csv need a file each.")
    if curves and not (html or as_json):
        raise ValueError("Learning curves go into --html or --json; give one of them.")
    if html:
        from carrace_gym.arena.report import html_report  # needs the render extra
    listed = agents or (CIRCUIT_LEAGUE if circuit else LEAGUE)
    entrants = {label: load_agent(agent) for label, agent in labelled(listed).items()}
    lines = learning_curves(curves or [], measure)
    head_to_head = tournament or (html is not None and len(entrants) > 1)
    race: dict[str, Any] = {
        "circuit": circuit,
        "waypoints": track,
        "max_episode_steps": max_episode_steps,
    }
    with progress_bar(
        "race", races_in_league(len(entrants), races, head_to_head, circuit)
    ) as advance:
        result = league(
            entrants,
            races,
            seed,
            rules,
            threads,
            head_to_head=head_to_head,
            progress=advance,
            **race,
        )
    if as_json:
        print_json(
            result | ({"measure": measure, "curves": list(map(vars, lines))} if lines else {})
        )
    else:
        print_table(league_tables.score_table(result))
        if head_to_head:
            print_table(league_tables.match_table(result))
            print_table(league_tables.placing_table(result))
    if csv:
        write_text(csv, league_tables.league_csv(result))
        remark(f"Wrote {csv}.")
    if html:
        write_text(
            html, html_report(result, entrants, lines, measure, circuit=circuit, waypoints=track)
        )
        remark(f"Wrote {html}.")
