"""The child's side of a `Worker`: a process that makes the calls which its parent orders."""

import contextlib
import ctypes
import faulthandler
import os
import pickle
import pkgutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import cloudpickle
import filelock

from carrace_gym.runtime.reads import Reads, watch_reads

# The files in a worker's folder, and then those in a call's. Only the parent and child know them.
SETUP, LIFELINE = "setup.pickle", "lifeline.lock"
ORDER, REPLY, LOG, STUCK = "order.pickle", "reply.pickle", "output.log", "stuck.log"
_WATCHING_SECONDS = 0.25
_PR_SET_PDEATHSIG = 1  # of Linux's prctl: the signal that a process gets when its parent ends


def module_path() -> list[str]:
    """`sys.path`, for a process with another working folder."""
    return [str(Path(entry).absolute()) for entry in sys.path]


@dataclass(frozen=True)
class Setup:
    """What kind of process makes the calls.

    Attributes:
        prepare: "module:function", which is called before any call. Forks share the cost of it.
        notes_reads: Whether a reply tells which files were read, from before `prepare` on.
        stays: Whether one process makes call after call, in the parent's working folder and with
            no log. Otherwise each call has a new process and an empty working folder.
        path: Where the calls find modules.
    """

    prepare: str | None = None
    notes_reads: bool = False
    stays: bool = False
    path: list[str] = field(default_factory=module_path)


def end_when_stuck(seconds: float, progress: Callable[[], object]) -> None:
    """In a call with its own process: end it once `progress()` has stayed the same for so long."""
    # faulthandler also ends code that never lets another thread run, and writes where it was.
    file = os.open(Path(tempfile.gettempdir(), STUCK), os.O_WRONLY)
    faulthandler.dump_traceback_later(seconds, file=file, exit=True)

    def watch() -> None:
        while True:
            before = progress()
            time.sleep(_WATCHING_SECONDS)
            if progress() != before:
                faulthandler.dump_traceback_later(seconds, file=file, exit=True)

    threading.Thread(target=watch, daemon=True).start()


def _end_with_parent(lifeline: Path) -> NoReturn:
    """The parent holds this lock for as long as it lives.

    Waiting for a pipe to close would be simpler, but on Windows a thread that is blocked on stdin
    can deadlock the loading of scipy's libraries.
    """
    with contextlib.suppress(OSError):
        filelock.FileLock(lifeline).acquire(poll_interval=_WATCHING_SECONDS)
    os._exit(1)


def _call(folder: Path, reads: Reads) -> None:
    value = error = None
    try:
        value = pickle.loads((folder / ORDER).read_bytes())()
    except Exception as raised:
        traceback.print_exc()
        error = raised
    (folder / REPLY).write_bytes(cloudpickle.dumps((value, error, reads)))


def _call_and_end(folder: Path, reads: Reads) -> NoReturn:
    tempfile.tempdir = str(folder)
    os.chdir(tempfile.mkdtemp())
    log = os.open(folder / LOG, os.O_WRONLY | os.O_APPEND)
    streams: Any = sys.stdout, sys.stderr
    for stream in streams:
        os.dup2(log, stream.fileno())
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    _call(folder, reads)
    sys.stdout.flush()
    os._exit(0)  # whatever threads the call has left


def _serve(home: Path, forks: bool) -> None:
    """Each line of input names a call's folder, and is answered with the call's exit status."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_parent, args=[home / LIFELINE], daemon=True).start()
    orders, statuses = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    setup: Setup = pickle.loads((home / SETUP).read_bytes())
    reads = watch_reads(home) if setup.notes_reads else {}
    if setup.prepare:
        pkgutil.resolve_name(setup.prepare)()
    os.dup2(nowhere, 2)  # until now it led to the first call's log
    sys.path[:0] = setup.path
    del sys.argv[1:]  # a user's file may parse them
    server = os.getpid()
    for line in orders:
        folder = home / line.strip()
        status = 0
        if setup.stays:
            _call(folder, reads)
        elif not forks:
            _call_and_end(folder, reads)
        elif fork := os.fork():
            status = os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
        else:
            statuses.close()
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            if os.getppid() != server:  # it has ended already
                return
            _call_and_end(folder, reads)
        print(status, file=statuses, flush=True)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), forks=sys.argv[2] == "fork")
