"""carrace play"""

import functools
from collections.abc import Callable
from pathlib import Path

from carrace_gym.cli.live_races import FirstSeed, RaceLog
from carrace_gym.cli.options import NO_FLAGS, AsJson, RaceFlags
from carrace_gym.cli.output import show
from carrace_gym.evaluation.replays import drivers_of, live_races
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.profiles import Profile, carried_by


def command(
    opponent: str | None = None,
    /,
    *,
    two_players: bool = False,
    record: Path | None = None,
    profile: Path | None = None,
    seed: FirstSeed = None,
    race: RaceFlags = NO_FLAGS,
    as_json: AsJson = False,
) -> None:
    """Drive a car with the arrow keys. P pauses, R restarts and Esc quits.

    Args:
        opponent: Any agent. Try rival, which adapts to you. By default you drive alone.
        two_players: Race another person: red has W, A, S and D, and blue the arrow keys.
        record: A folder in which to save each race as it ends.
        profile: A file in which rival keeps your level for another day. Without one, it remembers
            you until you quit.
    """
    from carrace_gym.human.game import need_display, show_races  # needs the render extra

    if two_players and opponent:
        raise ValueError("Give an opponent or --two-players, not both.")
    you = Driver("you", human=True)
    drivers = drivers_of([you, opponent] if opponent else [you], race.env)
    if two_players:
        if race.reaction_delay or (race.key_hold or 1) > 1 or race.end_on_crash:
            raise ValueError(
                "Human limits and --end-on-crash would hold back only one of two players."
            )
        drivers = [Driver("Red", human=True), Driver("Blue", human=True)]
    if profile and not any(carried_by(driver.agent) for driver in drivers):
        raise ValueError("--profile is for an opponent that remembers you, such as rival.")
    races = live_races(drivers, seed, race.settings())
    player = Profile(profile)
    need_display("carrace watch --out race.html works without one.")
    race_log = RaceLog(record, as_json)

    def begin(make: Callable[[], LiveRace]) -> LiveRace:
        return player.recall(make())

    def finish(finished: LiveRace) -> None:
        race_log.enter(finished)
        player.remember(finished)

    show_races((functools.partial(begin, make) for make in races), finish)
    show(as_json, race_log.entries)
