"""Child processes that do not outlive their parent."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

# One thread each makes a result the same on any count of cores.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_LIFELINE = "lifeline.lock"


@contextlib.contextmanager
def scratch_for_children() -> Iterator[Path]:
    """A folder to share with children. They end when this block does, or this process."""
    with (
        tempfile.TemporaryDirectory(prefix="carrace-", ignore_cleanup_errors=True) as folder,
        filelock.FileLock(Path(folder, _LIFELINE)),
    ):
        yield Path(folder)


def start_child(module: str, scratch: Path, *arguments: str, **options: Any) -> Any:
    """Run a module that begins with `follow_parent`. `options` are those of `subprocess.Popen`."""
    command = [sys.executable, "-P", "-m", module, str(scratch), *arguments]
    return subprocess.Popen(command, env=os.environ | _ONE_THREAD, **options)


def follow_parent() -> Path:
    """In a child: end once the parent lets go of its lock. Returns the scratch folder.

    Waiting for a pipe to close would be simpler, but on Windows a thread that is blocked on stdin
    can deadlock the loading of scipy's libraries.
    """
    scratch = Path(sys.argv[1])

    def wait() -> None:
        with contextlib.suppress(OSError):
            filelock.FileLock(scratch / _LIFELINE).acquire(poll_interval=0.25)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
    return scratch


def ending(status: int) -> str:
    """How a process ended, from its exit status."""
    if status < 0:
        return f"was stopped: {signal.strsignal(-status)}"
    return f"exited with status {status}"
