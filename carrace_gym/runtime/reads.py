"""Which files a process has really read or imported, and what they held at the time."""

import contextlib
import hashlib
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any, TypeAlias

# A digest for each path, or None if nothing was there. A folder's path ends with a separator, and
# its digest is of the names in it.
Reads: TypeAlias = dict[str, str | None]

_ONLY_WRITES = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
_SYSTEM = ("/proc/", "/sys/", "/dev/")  # these change at every look
# Python and numba make these from sources, which are noted in their place.
_CACHE, _KERNELS = "__pycache__", (".nbc", ".nbi")


def digest_of(path: str) -> str | None:
    with contextlib.suppress(OSError, ValueError):
        if path.endswith(os.sep):
            names = sorted({each.name for each in Path(path).iterdir()} - {_CACHE})
            return hashlib.sha256(ascii(names).encode()).hexdigest()[:16]
        if Path(path).is_file():  # reading a pipe would empty it
            with Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return None


def watch_reads(scratch: Path) -> Reads:
    """A table that grows for the rest of this process's life. It leaves out what is in `scratch`.

    Python does not tell of what another program reads, or a library that opens files from C.
    """
    reads: Reads = {}
    ignored = (*_SYSTEM, f"{scratch.resolve()}{os.sep}")

    def note(given: object, ending: str = "") -> None:
        if not isinstance(given, str | bytes | os.PathLike):
            return
        path = Path(os.fsdecode(given)).absolute()
        if os.pardir in path.parts:  # it may lead through a working folder that will be gone
            path = path.resolve()
        if path.suffix == ".pyc" and path.parent.name == _CACHE:
            with contextlib.suppress(ValueError):
                path = Path(importlib.util.source_from_cache(path))
        name = f"{path}{ending}"
        if name in reads or _CACHE in path.parts or path.suffix in _KERNELS:
            return
        if not f"{os.path.realpath(path)}{os.sep}".startswith(ignored):
            reads[name] = None  # or taking the digest would be noted in its turn
            reads[name] = digest_of(name)

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not arguments[2] & _ONLY_WRITES:
            note(arguments[0])
        elif event == "import":  # it names the file only of an extension module
            note(arguments[1])
        elif event in ("ctypes.dlopen", "sqlite3.connect"):
            note(arguments[0])
        elif event in ("os.listdir", "os.scandir"):
            # Python lists every folder in which it looks for a module, whatever else is in it.
            caller = sys._getframe(1).f_globals.get("__name__", "")
            if not caller.startswith(("importlib", "_frozen_importlib")):
                note(arguments[0], os.sep)

    for module in list(sys.modules.values()):
        note(getattr(module, "__file__", None))
    sys.addaudithook(hear)
    return reads
