"""With --json, standard output holds nothing else."""

import contextlib
import contextvars
import json
import sys
from collections.abc import Iterator
from typing import TextIO

_STDOUT = contextvars.ContextVar[TextIO]("stdout")


@contextlib.contextmanager
def keeping_stdout_for_json() -> Iterator[None]:
    token = _STDOUT.set(sys.stdout)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        _STDOUT.reset(token)


def print_json(content: object) -> None:
    print(json.dumps(content, indent=2), file=_STDOUT.get(sys.stdout))
