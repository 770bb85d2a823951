"""carrace record"""

import itertools
from pathlib import Path

from carrace_gym.cli.live_races import FirstSeed, RaceLog, drivers_of, live_races
from carrace_gym.cli.options import NO_FLAGS, AsJson, RaceFlags
from carrace_gym.cli.output import show
from carrace_gym.validation.checks import whole_number


def command(
    agent: str,
    /,
    *others: str,
    out: Path,
    races: int = 10,
    seed: FirstSeed = None,
    race: RaceFlags = NO_FLAGS,
    as_json: AsJson = False,
) -> None:
    """Record agents' races, without opening a window.

    Args:
        agent: Any agent.
        others: Its opponents. By default the env's own. They are repeated to fill --num-cars.
        out: The folder to add the recordings to.
        races: How many races to record.
    """
    makers = live_races(drivers_of(agent, *(others or [race.opponent()])), race, seed)
    count, race_log = whole_number("races", races, least=1), RaceLog(out, as_json)
    for make in itertools.islice(makers, count):
        race_log.enter(make().finish())
    show(as_json, race_log.entries)
