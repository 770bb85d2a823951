"""Handing jobs to a Dask cluster."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from carrace_gym.runtime.extras import needs_extra

Job = TypeVar("Job")

_CONNECTING_SECONDS = 10


def ended_on_cluster(
    address: str, function: Callable[..., Any], jobs: Sequence[Job], *arguments: Any
) -> Generator[tuple[Job, Any], None, None]:
    """Each job with the future of `function(job, *arguments)`, as it ends.

    Dask gives the job of a worker that dies to another, which starts it afresh.
    """
    with needs_extra("cluster"):
        import distributed

    with distributed.Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False) as client:
        waiting = {client.submit(function, job, *arguments, pure=False): job for job in jobs}
        for future in distributed.as_completed(list(waiting), loop=client.loop):
            yield waiting.pop(future), future
            future.release()
