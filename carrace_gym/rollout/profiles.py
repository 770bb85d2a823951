"""What adaptive opponents remember of one player, from race to race."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np

from carrace_gym.agents.controller import Controller
from carrace_gym.agents.interface import Agent
from carrace_gym.io.files import check_writable, write_text
from carrace_gym.io.formats import Format
from carrace_gym.rollout.live import LiveRace
from carrace_gym.validation.checks import between, checked

PROFILE = Format("profile", 1, ("opponents",))
_Memories = dict[str, dict[str, Annotated[float, between(-1e6, 1e6)]]]


def carried_by(agent: Agent | None) -> dict[str, int]:
    """The slots of its memory that go from race to race, by name."""
    return agent.family.carried if isinstance(agent, Controller) else {}


class Profile:
    """Each kind of opponent has a memory for each ground. With a `path`, they are kept there."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self.opponents: dict[str, dict[str, float]] = {}
        if path is None:
            return
        if path.exists():
            stored = PROFILE.read(path)["opponents"]
            try:
                self.opponents = checked("opponents", stored, _Memories)
            except ValueError:
                reason = (
                    "each of its opponents must be a table of numbers, up to a million in size."
                )
                raise PROFILE.refusal(path, reason) from None
        check_writable(path.parent)

    def _adaptive_cars(self, race: LiveRace) -> Iterator[tuple[int, str, dict[str, int]]]:
        """Each one's index, its key in `opponents`, and the slots of its memory that it carries."""
        for car, driver in enumerate(race.drivers):
            if isinstance(driver.agent, Controller) and driver.agent.family.carried:
                family = driver.agent.family
                yield car, f"{family.name}, {race.config.ground.name}", family.carried

    def recall(self, race: LiveRace) -> LiveRace:
        """Give the opponents of a race that has not begun what they know of the player."""
        for car, key, slots in self._adaptive_cars(race):
            values = [self.opponents.get(key, {}).get(name, 0.0) for name in slots]
            race.rollout.set_memory(car, list(slots.values()), np.array([values]))
        return race

    def remember(self, race: LiveRace) -> None:
        for car, key, slots in self._adaptive_cars(race):
            memory = race.rollout.memory[car, 0]
            self.opponents[key] = {name: round(float(memory[at]), 4) for name, at in slots.items()}
        if self._path:
            write_text(self._path, PROFILE.text({"opponents": self.opponents}))
