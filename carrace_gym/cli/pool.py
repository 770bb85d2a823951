"""carrace pool"""

from pathlib import Path

from carrace_gym.agents.files import save_agent
from carrace_gym.arena.tables import figure_table
from carrace_gym.cli.output import AsJson, Overwrite, print_json, print_table
from carrace_gym.evolve.front import load_front
from carrace_gym.storage import check_free

_SHOWN = ("score", "top_speed", "steering_changes", "driving_changes", "wall_collisions")
_SHOWN_TOO = ("proximity", "car_collisions", "histo1", "histo2")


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
    """Pick the drivers of a front that are least like one another, as a pool of opponents.

    Parameters
    ----------
    front
        The folder of a run with several objectives, or a front's file.
    out
        The folder to save their agent files in.
    count
        How many.
    keep
        Pick among the members that have at least this share of the best score.
    """
    members = load_front(front).unlike(count, keep)
    files = {out / f"driver-{number}.json": each for number, each in enumerate(members, 1)}
    for file in files:
        check_free(file, overwrite)
    for file, member in files.items():
        save_agent(member.agent, file, overwrite)
    listing = {str(file): member.figures for file, member in files.items()}
    if as_json:
        print_json(listing)
        return
    columns = [name for name in _SHOWN + _SHOWN_TOO if name in members[0].figures]
    note = f"To train against them: carrace train --opponents {out / '*.json'}"
    if circuit := members[0].agent.made.get("settings", {}).get("circuit"):
        note += f" --circuit {' '.join(circuit)}"
    print_table(figure_table("Pool", listing, columns, note))
