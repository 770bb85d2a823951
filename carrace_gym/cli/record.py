"""carrace record"""

import itertools
from pathlib import Path

from carrace_gym.cli.live_races import FirstSeed, RaceLog
from carrace_gym.cli.options import NO_FLAGS, AsJson, RaceFlags
from carrace_gym.cli.output import show
from carrace_gym.evaluation.replays import live_races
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
    makers = live_races([agent, *others], seed, race.settings())
    count = whole_number("races", races, least=1)
    race_log = RaceLog(out, as_json)
    for make in itertools.islice(makers, count):
        race_log.enter(make().finish())
    show(as_json, race_log.entries)
