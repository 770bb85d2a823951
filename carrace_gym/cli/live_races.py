"""What `play`, `watch` and `record` share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from carrace_gym.io.files import check_writable
from carrace_gym.reports.conditions import conditions_of, in_words
from carrace_gym.reports.tables import Record
from carrace_gym.rollout.live import LiveRace
from carrace_gym.rollout.recording import save_recording
from carrace_gym.rollout.scene import shown_score

FirstSeed = Annotated[
    int | None,
    Parameter(help="Of the first race, as for env.reset; each next one adds 1. By default random."),
]


class RaceLog:
    """Saves each race as it ends, if there is a folder for that."""

    def __init__(self, folder: Path | None, as_json: bool) -> None:
        if folder is not None:
            check_writable(folder)
        self._folder = folder
        self._as_json = as_json
        self.entries: list[Record] = []

    def enter(self, race: LiveRace) -> None:
        file = None if self._folder is None else str(save_recording(race, self._folder))
        names = [driver.name for driver in race.drivers]
        conditions = conditions_of(race.config)
        entry = {"seed": race.seed, "drivers": names, "scores": race.scores, "file": file}
        self.entries.append(entry | {"conditions": conditions})
        if not self._as_json:
            scores = ", ".join(
                f"{name} {shown_score(score)}"
                for name, score in zip(names, race.scores, strict=True)
            )
            saved = f" Saved {file}" if file else ""
            print(f"Seed {race.seed}, {in_words(conditions)}: {scores}.{saved}", flush=True)
