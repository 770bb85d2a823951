"""The versions that a result was made with."""

import importlib.metadata
import platform

_LIBRARIES = ("carrace-gym", "gymnasium", "numpy", "numba")


def versions(*more: str) -> dict[str, str]:
    found = {name: importlib.metadata.version(name) for name in (*_LIBRARIES, *more)}
    return {"python": platform.python_version(), "machine": platform.machine(), **found}
