"""A run's folder: its settings, seed, versions, history, checkpoint and result."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import filelock

from carrace_gym.io.files import check_free, write_files, write_text
from carrace_gym.io.formats import Format

RUN = Format("run", version=3, fields=("kind", "settings", "versions"))
HISTORY = Format("history", version=1, fields=("points",))

_LOCK = ".lock"
_LOCK_SECONDS = 1.0  # long enough for a process that only looks in to let go


@contextlib.contextmanager
def working_in(folder: Path) -> Iterator[None]:
    """Keeps a second process from writing to the folder at the same time."""
    try:
        with filelock.FileLock(folder / _LOCK, timeout=_LOCK_SECONDS):
            yield
    except filelock.Timeout:
        raise ValueError(f"Another process is working in {folder}.") from None


class Run:
    """Every file in it is written atomically. `agent_file` appears last, when the run is done."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser()
        self.agent_file = self.folder / "agent.json"
        self.checkpoint_file = self.folder / "checkpoint.npz"
        self._description = self.folder / "run.json"
        self._history = self.folder / "history.json"

    def describe(self) -> dict[str, Any]:
        """The run's kind ("evolve" or "train"), settings and versions."""
        if not self._description.is_file():
            raise FileNotFoundError(f"{self.folder} is not a run's folder: it has no run.json.")
        return RUN.read(self._description)

    def settings(self, kind: str) -> dict[str, Any]:
        description = self.describe()
        if description["kind"] != kind:
            raise ValueError(f"{self.folder} is a run of {description['kind']!r}, not {kind!r}.")
        return cast(dict[str, Any], description["settings"])

    @property
    def is_finished(self) -> bool:
        """One whose agent is Python code has no `agent_file`, and says so in its history."""
        if self.agent_file.exists():
            return True
        return self._history.exists() and "finished" in HISTORY.read(self._history)

    def inputs(self) -> Any:
        """The place of its copy of each file that its settings name. Format 1 kept none."""
        return self.describe().get("inputs", {})

    def check_new(self) -> None:
        """Fail now if a new run could not begin here."""
        if not self.folder.exists():
            check_free(self._description, overwrite=False)
        elif not self.folder.is_dir() or any(each.name != _LOCK for each in self.folder.iterdir()):
            raise FileExistsError(
                f"{self.folder} exists already. Choose another folder, or resume the run in it."
            )

    def begin(
        self, kind: str, made: Mapping[str, object], files: Mapping[str, bytes] | None = None
    ) -> None:
        """`made` has the settings, the versions and any inputs. `files` go into the folder."""
        self.check_new()
        self.folder.mkdir(parents=True, exist_ok=True)
        with working_in(self.folder):
            self.check_new()  # another process may have come first
            write_files(self.folder, files or {})
            content = {
                name: made[name] for name in ("settings", "versions", "inputs") if name in made
            }
            write_text(self._description, RUN.text({"kind": kind, **content}))

    def history(self) -> list[dict[str, float]]:
        """The learning curve so far."""
        return HISTORY.read(self._history)["points"] if self._history.exists() else []

    def save_history(self, points: Sequence[Mapping[str, float]], **more: object) -> None:
        write_text(self._history, HISTORY.text({"points": list(points), **more}))
