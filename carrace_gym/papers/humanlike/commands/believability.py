"""carrace believability"""

from pathlib import Path

from carrace_gym.cli.options import AsJson
from carrace_gym.cli.output import show
from carrace_gym.papers.humanlike.believability import believability
from carrace_gym.reports.tables import Table


def command(key: Path, /, *ratings: Path, as_json: AsJson = False) -> None:
    """Turn a study's ratings into the believability index.

    Args:
        key: The .key.json file that carrace study wrote.
        ratings: The raters' CSV files, or one into which they have been pasted.
    """
    result = believability(key, ratings)
    rows = [
        [
            each["driver"],
            "" if each["index"] is None else f"{each['index']:.3f}",
            "{:.3f} to {:.3f}".format(*each["interval"]) if each["interval"] else "",
            str(each["ratings"]),
        ]
        for each in result["drivers"]
    ]
    note = (
        f"From 0 (a computer) to 1 (human). {result['raters']} rater(s), with confidence "
        f"{result['confidence']:.2f}: their mean experience, out of 1."
    )
    header = ["Driver", "Index", "95% interval", "Ratings"]
    show(as_json, result, Table("Believability", header, rows, note))
