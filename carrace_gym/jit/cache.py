"""Keeping compiled code on disk, safely.

numba's own cache has four faults here. It misses edits to a callee in another file. It numbers a
function's variants, so two processes that compile different ones at once can exchange them. And it
names a record type by a count within the process, so cached code can be linked to another's.
It also runs whatever a damaged file holds.
"""

import contextlib
import functools
import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

_PACKAGE = Path(__file__).parent.parent
_KERNEL_SOURCES = ("sim/**/*.py", "agents/**/*.py", "expressions.py")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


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

    def _file(self, key: object) -> Path:
        return Path(self._cache_path, f"{self._current}.{_digest(key)}.nbc")

    def load(self, key: object) -> Any:
        """None, which makes numba compile anew, unless the file is there and whole."""
        try:
            stored = self._file(key).read_bytes()
        except OSError:
            return None
        checksum, data = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        return pickle.loads(data) if hashlib.sha256(data).digest() == checksum else None

    def save(self, key: object, data: object) -> None:
        for file in Path(self._cache_path).glob(f"{self._function}.*.nbc"):
            if not file.name.startswith(self._current):
                file.unlink(missing_ok=True)
        pickled = self._dump(data)
        with self._open_for_write(self._file(key)) as file:
            file.write(hashlib.sha256(pickled).digest() + pickled)


class _Cache(FunctionCache):  # type: ignore[misc]
    def save_overload(self, signature: object, data: object) -> None:
        with contextlib.suppress(OSError):  # a full disk only costs the next process some time
            super().save_overload(signature, data)


def attach_cache(compiled: Any, function: Callable[..., Any]) -> None:
    # numba raises where no directory is writable; then each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        cache = _Cache(function)
        stamp = cache._cache_file._source_stamp
        cache._cache_file = _Variants(cache.cache_path, cache._impl.filename_base, stamp)
        compiled._cache = cache
