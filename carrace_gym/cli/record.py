"""carrace record"""

import itertools
from pathlib import Path

from carrace_gym.agents.loading import load_agent
from carrace_gym.checks import whole_number
from carrace_gym.cli.output import AsJson, print_json
from carrace_gym.cli.racing import CourseOptions, Logbook
from carrace_gym.human.live import Driver


def command(
    agent: str,
    /,
    opponent: str | None = None,
    *,
    out: Path,
    races: int = 10,
    options: CourseOptions | None = None,
    as_json: AsJson = False,
) -> None:
    """Record agents' races, with no window.

    Parameters
    ----------
    agent
        Any agent.
    opponent
        By default the env's own.
    out
        The folder to add them to.
    races
        How many.
    """
    options = options or CourseOptions()
    makers = options.races([Driver(agent, load_agent(agent)), *options.against(opponent)])
    count, logbook = whole_number("races", races, least=1), Logbook(out, as_json)
    for make in itertools.islice(makers, count):
        logbook.enter(make().finish())
    if as_json:
        print_json(logbook.entries)
