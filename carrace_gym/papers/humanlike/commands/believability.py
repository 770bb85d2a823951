"""carrace believability"""

from pathlib import Path

from carrace_gym.cli.options import AsJson
from carrace_gym.cli.output import show
from carrace_gym.papers.humanlike.believability import believability
from carrace_gym.reports.tables import Column, Table


def command(key: Path, /, *ratings: Path, as_json: AsJson = False) -> None:
    """Turn a study's ratings into the believability index.

    Args:
        key: The .key.json file that carrace study wrote.
        ratings: The raters' CSV files, or one into which they have been pasted.
    """
    result = believability(key, ratings)
    columns: dict[str, Column] = {
        "Driver": "{driver}",
        "Index": "{index:.3f}",
        "95% interval": lambda each: " to ".join(f"{end:.3f}" for end in each["interval"] or ()),
        "Ratings": "{ratings}",
    }
    note = (
        f"From 0 (a computer) to 1 (human). {result['raters']} rater(s), with confidence "
        f"{result['confidence']:.2f}: their mean experience, out of 1."
    )
    show(as_json, result, Table.of("Believability", result["drivers"], columns, note))
