"""The child's side of `jobs`: a process that makes each call in a fork of itself.

Where there is no fork, it makes one call and ends. Either way a call finds a process that has been
prepared and has done nothing else.
"""

import faulthandler
import os
import pickle
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from carrace_gym.runtime.processes import follow_parent
from carrace_gym.runtime.reads import Reads, watch_reads

# The files in a call's folder, which only the parent and this process know.
ORDER, REPLY, LOG, STUCK = "order.pickle", "reply.pickle", "output.log", "stuck.log"
_WATCHING_SECONDS = 0.25


def end_when_stuck(seconds: float, progress: Callable[[], object]) -> None:
    """Within a call: end its process once `progress()` has stayed the same for so long."""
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


def _call_in(folder: Path, reads: Reads) -> NoReturn:
    try:
        tempfile.tempdir = str(folder)
        os.chdir(tempfile.mkdtemp())
        log = os.open(folder / LOG, os.O_WRONLY)
        streams: Any = sys.stdout, sys.stderr
        for stream in streams:
            os.dup2(log, stream.fileno())
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
        value = error = None
        try:
            value = pickle.loads((folder / ORDER).read_bytes())()
        except Exception as raised:
            traceback.print_exc()
            error = raised
        (folder / REPLY).write_bytes(pickle.dumps((value, error, reads)))
        sys.stdout.flush()
        os._exit(0)  # whatever threads the call has left
    finally:
        os._exit(1)


def _serve() -> None:
    """Each line of input names a call's folder, and is answered with the call's exit status."""
    scratch = follow_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    orders, statuses = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    for stream in range(2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    reads = watch_reads(scratch)
    if prepare := pickle.loads((scratch / ORDER).read_bytes()):
        prepare()
    for line in orders:
        folder = scratch / line.strip()
        if sys.argv[2] != "fork":
            _call_in(folder, reads)
        if not (fork := os.fork()):
            statuses.close()
            follow_parent()
            _call_in(folder, reads)
        print(os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1]), file=statuses, flush=True)


if __name__ == "__main__":
    _serve()
