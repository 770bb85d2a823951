"""One line that says how to get a missing optional dependency."""

import contextlib
from collections.abc import Iterator


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports that the extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{error.name} is not installed: it comes with carrace-gym's {extra!r} extra, "
            f'so run pip install ".[{extra}]" in the carrace-gym folder.'
        ) from None
