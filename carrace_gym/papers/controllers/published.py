"""Other people's results, which ours are set beside. `published.toml` has the thesis's tables."""

import tomllib
from pathlib import Path

# Car 0, car 1, and the mean and deviation of each one's score, over 20,000 races of Togelius and
# Lucas's simulator for the IEEE CEC 2007 competition.
ORIGINAL_SCORES = [
    ("greedy", None, 12.644, 4.145, 0, 0),
    ("sensible", None, 13.905, 5.547, 0, 0),
    ("greedy", "greedy", 10.385, 1.922, 10.380, 1.898),
    ("greedy", "sensible", 9.939, 1.939, 11.758, 2.029),
    ("greedy", "combined", 9.961, 3.588, 12.061, 4.233),
    ("sensible", "greedy", 11.758, 2.048, 9.919, 1.953),
    ("sensible", "sensible", 10.503, 2.277, 10.512, 2.289),
    ("sensible", "combined", 10.525, 4.452, 11.941, 4.934),
    ("combined", "greedy", 12.028, 4.263, 9.887, 3.613),
    ("combined", "sensible", 12.059, 4.859, 10.638, 4.412),
    ("combined", "combined", 10.004, 6.106, 10.015, 6.112),
]

_TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
TABLE_4_2: dict[str, float] = _TABLES["table_4_2"]
TABLE_4_4: dict[str, list[float]] = _TABLES["table_4_4"]
PRINTED_GENES: dict[str, float] = _TABLES["printed_genes"]
TABLE_4_7: dict[str, list[float]] = _TABLES["table_4_7"]
