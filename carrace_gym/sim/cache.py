"""Keeping compiled code on disk, safely.

numba's own cache has three faults here. It misses edits to a callee in another file. It numbers a
function's variants, so two processes that compile different ones at once can exchange them. And it
names a record type by a count within the process, so cached code can be linked to another's.
"""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

_PACKAGE = Path(__file__).parent.parent
_KERNEL_SOURCES = ("sim/**/*.py", "agents/**/*.py", "expressions.py")


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@functools.cache
def _source_digest() -> str:
    files = sorted(file for pattern in _KERNEL_SOURCES for file in _PACKAGE.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


numba.types.Record.mangling_args = property(lambda record: (f"Record{_digest(record.name)}", ()))


class _Variants(IndexDataCacheFile):  # type: ignore[misc]
    """A file for each variant, named by all that went into it."""

    def __init__(self, folder: str, function: str, stamp: object) -> None:
        super().__init__(folder, function, stamp)
        self._function = function
        self._current = f"{function}.{_digest(stamp, _source_digest(), numba.__version__)}"

    def load(self, key: object) -> Any:
        with contextlib.suppress(OSError):
            return self._load_data(f"{self._current}.{_digest(key)}.nbc")

    def save(self, key: object, data: object) -> None:
        for file in Path(self._cache_path).glob(f"{self._function}.*.nbc"):
            if not file.name.startswith(self._current):
                file.unlink(missing_ok=True)
        self._save_data(f"{self._current}.{_digest(key)}.nbc", data)


def attach_cache(compiled: Any, function: Callable[..., Any]) -> None:
    # numba raises where no directory is writable; then each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        cache = FunctionCache(function)
        stamp = cache._cache_file._source_stamp
        cache._cache_file = _Variants(cache.cache_path, cache._impl.filename_base, stamp)
        compiled._cache = cache
