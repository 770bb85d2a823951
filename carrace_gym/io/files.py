"""Writing files so that nothing is lost."""

import contextlib
import itertools
import os
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path


def check_free(path: Path, overwrite: bool) -> None:
    """Call this before the work whose result is to go there."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give the name of a file.")
    if path.exists() and not overwrite:
        raise FileExistsError(
            f"{path} exists already. Choose another name, or ask to overwrite it."
        )
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        reason = error.strerror if folder.is_dir() else "it is not a folder"
        raise type(error)(f"{path} cannot be written in {folder}: {reason}.") from None


def check_outputs(overwrite: bool, *paths: Path | None) -> None:
    """`check_free` for each path that is given. No two may be the same file."""
    given = [path for path in paths if path is not None]
    for first, second in itertools.permutations(given, 2):
        if first.resolve().is_relative_to(second.resolve()):
            raise ValueError(f"Each output needs a file of its own, and two are in {second}.")
    for path in given:
        check_free(path, overwrite)


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write each file atomically, under its path within the folder."""
    for name, content in files.items():
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"The file {name!r} would lie outside {folder}.")
        with atomic(folder / name) as partial:
            partial.write_bytes(content)


def check_writable(folder: Path) -> None:
    """Make the folder, and fail now if a result could not be saved in it later."""
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
