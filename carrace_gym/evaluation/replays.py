"""One race, to watch in a notebook or a browser."""

import functools
import itertools
import os
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, Unpack

from carrace_gym.agents.interface import AgentLike
from carrace_gym.agents.loading import load_agent
from carrace_gym.evaluation.scores import EvaluationOptions, agent_name
from carrace_gym.reports.clips import clip_of
from carrace_gym.reports.conditions import default_opponent
from carrace_gym.reports.exports import save_text
from carrace_gym.reports.pages import page
from carrace_gym.rollout.live import Driver, LiveRace, lined_up
from carrace_gym.rollout.recording import Recording, load_recordings, names_recordings
from carrace_gym.rollout.scene import shown_score
from carrace_gym.sim.config import lists_options
from carrace_gym.validation.checks import real_number, whole_number
from carrace_gym.validation.settings import SettingsTable

# Who is in a race: an agent, agents by name, or a driver such as a person at the keys.
Competitor: TypeAlias = AgentLike | Mapping[str, AgentLike] | Driver


class Replay:
    """A finished race. It plays in a notebook, and `save` writes it as a page.

    Attributes:
        names: The drivers' names, with the red car's first. Names that are alike get numbers.
        scores: Their final scores, in the same order.
    """

    def __init__(self, race: LiveRace) -> None:
        self.scenes = list(race.scenes())
        self.names = race.names
        self.scores = race.scores

    def __repr__(self) -> str:
        pairs = zip(self.names, map(shown_score, self.scores), strict=True)
        return "Replay: " + ", ".join(map(" ".join, pairs))

    def _page(self, speed: float, plays: bool) -> str:
        clip = clip_of(self.scenes)
        return page("replay.html", title=repr(self), clip=clip, speed=speed, plays=plays)

    def _repr_html_(self) -> str:
        return page("notebook_replay.html", title=repr(self), page=self._page(1.0, plays=False))

    def save(
        self, path: str | os.PathLike[str], overwrite: bool = False, *, speed: float = 1.0
    ) -> None:
        """Write one page that works offline.

        Args:
            path: An .html file.
            overwrite: Whether to replace a file that is there.
            speed: At which it begins to play, as a multiple of the real one.
        """
        if not is_page(Path(path)):
            raise ValueError(f"A replay is saved as an .html file, not as {path}.")
        save_text(path, self._page(real_number("speed", speed, 0.1, 8), plays=True), overwrite)


def is_page(path: Path) -> bool:
    return path.suffix.lower() in (".html", ".htm")


def drivers_of(competitors: Sequence[Competitor], env: str | None) -> list[Driver]:
    """One who is alone meets the env's own opponent, if it has one."""
    drivers = []
    for each in competitors:
        if isinstance(each, Driver):
            drivers.append(each)
        else:
            named = each if isinstance(each, Mapping) else {agent_name(each): each}
            drivers += [Driver(str(name), load_agent(agent)) for name, agent in named.items()]
    if len(drivers) == 1 and (opponent := default_opponent(env)):
        drivers.append(Driver(agent_name(opponent), load_agent(opponent)))
    return drivers


def live_races(
    competitors: Sequence[Competitor], seed: int | None, options: SettingsTable
) -> Iterator[Callable[[], LiveRace]]:
    """For each seed from this one on, or from a random one, a function that begins its race."""
    config, drivers = lined_up(drivers_of(competitors, options.get("env")), options)
    first = secrets.randbelow(10**9) if seed is None else whole_number("seed", seed, 0)
    return (functools.partial(LiveRace, config, each, drivers) for each in itertools.count(first))


def races_to_watch(
    given: Sequence[Any], seed: int | None, options: SettingsTable, default_seed: int | None = None
) -> Iterator[Callable[[], LiveRace]]:
    """As `live_races`, but a recording, its file or a folder may stand in place of the drivers."""
    recordings = []
    for each in given:
        if isinstance(each, Recording):
            recordings.append(each)
        elif isinstance(each, str | os.PathLike) and names_recordings(os.fspath(each)):
            recordings += load_recordings([each])
    if not recordings:
        return live_races(given, default_seed if seed is None else seed, options)
    if len(given) > 1 or seed is not None or options:
        raise ValueError("A recording has its own drivers and settings: give it alone.")
    return (recording.replay for recording in recordings)


@lists_options
def replay(
    *drivers: AgentLike | Mapping[str, AgentLike] | Recording,
    seed: int | None = None,
    **options: Unpack[EvaluationOptions],
) -> Replay:
    """Run one race, to watch it: `replay("champion", "evolved")`. It needs no extra.

    Args:
        drivers: One to eight agents, of any kind that `load_agent` takes, or a dict from names to
            them. With a larger `num_cars`, the opponents fill the other seats in turn. Or else a
            recording, its file, or a folder whose first one is taken.
        seed: As for `env.reset`, so any of `evaluate`'s `seeds` shows that race. By default 0.
        options: The fields of `RaceConfig`, a whole one as `config`, or an id as `env`.

    Returns:
        A `Replay`, which shows itself in a notebook and has `save("race.html")`.
    """
    if not drivers:
        raise ValueError("Give at least one agent, or a recording.")
    begin = next(races_to_watch(drivers, seed, options, default_seed=0))
    return Replay(begin())
