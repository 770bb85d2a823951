"""Sharing short pieces of compiled work among threads."""

import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from carrace_gym.validation.checks import whole_number


def checked_threads(threads: int | None) -> int:
    """The count of threads to use. None means one a core."""
    if threads is not None:
        return whole_number("threads", threads, 1, 1024)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class ThreadTeam:
    """The calling thread and some helpers, which sleep between calls and so never spin."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._helpers = ThreadPoolExecutor(max(count - 1, 1))
        self._process = os.getpid()

    def __reduce__(self) -> tuple[type["ThreadTeam"], tuple[int]]:
        return ThreadTeam, (self.count,)

    def share(self, work: Callable[[int, int], object], items: int) -> None:
        """Call `work(first, stop)` for even parts of `range(items)`, side by side."""
        parts = min(self.count, items)
        if parts == 1:
            work(0, items)
            return
        if self._process != os.getpid():  # threads do not survive a fork
            self._helpers = ThreadPoolExecutor(self.count - 1)
            self._process = os.getpid()
        own, *others = itertools.pairwise(items * part // parts for part in range(parts + 1))
        handed_out = [self._helpers.submit(work, *span) for span in others]
        work(*own)
        for span, future in zip(others, handed_out, strict=True):
            # A helper whose core is busy may not have begun, and is then not waited for.
            if future.cancel():
                work(*span)
            else:
                future.result()
