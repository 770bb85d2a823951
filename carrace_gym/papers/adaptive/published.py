"""The thesis's tables that ours are set beside. `published.toml` says what each holds."""

import tomllib
from pathlib import Path

_TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
TIED_MEANS: int = _TABLES["tied_means"]
WIN_GAPS: dict[str, list[list[float]]] = _TABLES["win_gaps"]
TABLE_5_5: dict[str, list[list[float]]] = _TABLES["table_5_5"]
