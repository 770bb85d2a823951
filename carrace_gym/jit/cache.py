"""Keeping compiled code on disk, in a folder that is named by a hash of the kernels' sources.

numba's own cache misses edits to a callee in another file. It numbers a function's variants, so
two processes that compile different ones at once can exchange them. And it runs whatever a damaged
file holds. Only the package's own functions use this one.

numba has no public way to change its cache. So these private parts are used: the attribute `_cache`
of a compiled function; `FunctionCache`, with its `_load_overload`, `_save_overload`, `_py_func` and
`_impl`; a code generator's `magic_tuple`, which names the processor; and `serialize.dumps`.
"""

import contextlib
import functools
import hashlib
import logging
import pickle
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import FunctionCache

from carrace_gym.io.files import atomic

_PACKAGE = Path(__file__).parent.parent
_KERNEL_PACKAGES = ("jit", "sim", "agents", "papers")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@functools.cache
def _sources_digest(own_folder: Path) -> str:
    files = {file for name in _KERNEL_PACKAGES for file in (_PACKAGE / name).rglob("*.py")}
    files.update(own_folder.glob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:16]


@functools.cache  # once in a process
def _announce_compiling() -> None:
    logging.getLogger("carrace_gym").warning(
        "carrace-gym is compiling for this machine. That takes seconds, and the result is kept."
    )


def copy_of(function: Any) -> Any:
    """For `name_uniquely`, since pickle finds the original by its name."""
    copy = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__qualname__ = function.__qualname__
    return copy


def name_uniquely(function: Callable[..., Any]) -> None:
    """Give the code that is next compiled of it a symbol that no other code has.

    numba makes a symbol from the name and from counts within the process. So code that two
    processes cached could otherwise share a symbol, and one be linked in the other's place.
    """
    function.__qualname__ = f"{uuid.uuid4().hex}.{function.__name__}"


class _Cache(FunctionCache):  # type: ignore[misc]
    """A file for each variant of a function, named by all that went into it."""

    def _file(self, signature: object, codegen: Any) -> Path:
        stamp = self._impl.locator.get_source_stamp()
        variant = digest(signature, codegen.magic_tuple(), stamp, numba.__version__)
        sources = _sources_digest(Path(self._py_func.__code__.co_filename).parent)
        return Path(
            self.cache_path, f"kernels-{sources}", f"{self._impl.filename_base}.{variant}.nbc"
        )

    def _load_overload(self, signature: object, context: Any) -> Any:
        """None, which makes numba compile anew, unless the file is there and whole."""
        with contextlib.suppress(OSError):
            stored = self._file(signature, context.codegen()).read_bytes()
            checksum, data = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(data).digest() == checksum:
                return self._impl.rebuild(context, pickle.loads(data))
        _announce_compiling()
        name_uniquely(self._py_func)
        return None

    def _save_overload(self, signature: object, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        file = self._file(signature, compiled.codegen)
        data = serialize.dumps(self._impl.reduce(compiled))
        for outdated in set(Path(self.cache_path).glob("kernels-*")) - {file.parent}:
            shutil.rmtree(outdated, ignore_errors=True)
        # A full disk only costs the next process some time.
        with contextlib.suppress(OSError), atomic(file) as partial:
            partial.write_bytes(hashlib.sha256(data).digest() + data)


def attach_cache(compiled: Any, function: Callable[..., Any]) -> None:
    # numba raises where no directory is writable; then each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        compiled._cache = _Cache(function)
