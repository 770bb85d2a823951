"""One line that says how to get a missing optional dependency."""

import contextlib
import importlib
from collections.abc import Iterator

_MAIN_MODULES = {
    "learn": "stable_baselines3",
    "evolve": "pymoo",
    "render": "matplotlib",
    "pettingzoo": "pettingzoo",
}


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


def check_extra(extra: str, module: str | None = None) -> None:
    """Fail now, and not hours into the work."""
    with needs_extra(extra):
        importlib.import_module(module or _MAIN_MODULES[extra])
