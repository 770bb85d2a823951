"""carrace play"""

from pathlib import Path

from carrace_gym.cli.output import AsJson, print_json
from carrace_gym.cli.racing import CourseOptions, Logbook
from carrace_gym.human.live import Driver


def command(
    opponent: str | None = None,
    *,
    two_players: bool = False,
    record: Path | None = None,
    options: CourseOptions | None = None,
    as_json: AsJson = False,
) -> None:
    """Drive a car with the arrow keys. P pauses, R restarts and Esc quits.

    Parameters
    ----------
    opponent
        Any agent. Try rival, which adapts to you. By default you drive alone.
    two_players
        Race another person: red has W, A, S and D, and blue the arrow keys.
    record
        A folder in which to save each race as it ends.
    """
    from carrace_gym.human.game import need_display, show_races  # needs the render extra

    options = options or CourseOptions()
    if two_players and opponent:
        raise ValueError("A race has two cars: give an opponent or --two-players, not both.")
    drivers = [Driver("you", human=True), *options.against(opponent)]
    if two_players:
        drivers = [Driver("Red", human=True), Driver("Blue", human=True)]
    races = options.races(drivers)
    need_display("carrace watch --out race.gif works without one.")
    logbook = Logbook(record, as_json)
    show_races(races, logbook.enter)
    if as_json:
        print_json(logbook.entries)
