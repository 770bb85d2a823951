"""carrace pool"""

import re
import shlex
from pathlib import Path

from carrace_gym.agents.files import save_agent
from carrace_gym.cli.options import AsJson, Overwrite, command_line
from carrace_gym.cli.output import show
from carrace_gym.evolve.front import load_front
from carrace_gym.io.files import check_outputs
from carrace_gym.reports.tables import metric_table

_SHOWN = (
    "score",
    "top_speed",
    "steering_changes",
    "driving_changes",
    "wall_collisions",
    "proximity",
    "car_collisions",
    "histo1",
    "histo2",
)


def command(
    front: Path,
    /,
    *,
    out: Path,
    count: int = 4,
    keep: float = 0.5,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Pick the most different drivers of a Pareto front, to use as a pool of opponents.

    Args:
        front: The folder of a run with several objectives, or its front.json.
        out: The folder to save their agent files in.
        count: How many drivers to pick.
        keep: Pick only among members with at least this fraction of the best score.
    """
    loaded = load_front(front)
    members = loaded.unlike(count, keep)
    files = {out / f"driver-{number}.json": each for number, each in enumerate(members, 1)}
    # A pool is used as a whole, as out/*.json, so no driver of an earlier one may stay.
    earlier = [file for file in out.glob("driver-*.json") if re.fullmatch(r"driver-\d+", file.stem)]
    check_outputs(overwrite, *{*files, *earlier})
    for file, member in files.items():
        save_agent(member.agent, file, overwrite)
    for file in set(earlier) - set(files):
        file.unlink()
    listing = {str(file): member.figures for file, member in files.items()}
    columns = [name for name in _SHOWN if name in members[0].figures]
    train = command_line("train", settings=members[0].agent.made.get("settings"))
    pattern = Path(shlex.quote(str(out)), "*.json")
    note = f"{loaded.note} To train against them: {train} --opponents {pattern}"
    show(as_json, listing, metric_table("Pool", listing, columns, note))
