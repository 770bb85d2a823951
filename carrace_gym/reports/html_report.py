"""A comparison as one HTML page that needs no other file."""

import base64
import io
from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

from carrace_gym.reports import comparison_tables, plots
from carrace_gym.reports.comparison_tables import Summary
from carrace_gym.reports.curves import Curve
from carrace_gym.reports.tables import Table
from carrace_gym.rollout.trajectories import Trajectories

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2230; background: white;
       max-width: 66rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin: 2.2rem 0 .4rem } p { color: #566078; margin: .3rem 0 .8rem }
div { overflow-x: auto } img { max-width: 100% } summary { cursor: pointer; margin-top: 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .8rem; text-align: right; white-space: nowrap }
th:first-child, td:first-child, .words th { text-align: left }
.words td { text-align: left; white-space: normal; vertical-align: top }
th { border-bottom: 2px solid #1c2230 } tbody tr:nth-child(even) { background: #f1f3f7 }
"""


def _section(table: Table) -> str:
    return f"<h2>{escape(table.title)}</h2>{table.html()}"


def _folded(table: Table) -> str:
    return f"<details><summary>{escape(table.title)}</summary>{table.html()}</details>"


def _picture(figure: "Figure", description: str) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150, metadata={"Software": None})
    data, width = base64.b64encode(image.getvalue()).decode(), round(figure.get_figwidth() * 96)
    return f'<p><img alt="{description}" width="{width}" src="data:image/png;base64,{data}"></p>'


def html_report(
    summary: Summary,
    traces: Mapping[str, Trajectories],
    curves: Sequence[Curve] = (),
    measure: str = "competition",
) -> str:
    parts = [_section(comparison_tables.forfeit_table(summary))] if summary["forfeits"] else []
    if summary["agents"]:
        parts += [*_results(summary, curves, measure), *_trajectories(traces)]
    made_with = ", ".join(f"{name} {version}" for name, version in summary["versions"].items())
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>carrace-gym comparison</title><style>{_STYLE}</style></head><body>\n"
        "<h1>carrace-gym comparison</h1>\n" + "\n".join(parts) + f"\n<p>{escape(made_with)}</p>"
        "</body></html>\n"
    )


def _results(summary: Summary, curves: Sequence[Curve], measure: str) -> list[str]:
    parts = [_section(comparison_tables.score_table(summary))]
    if summary["differences"]:
        parts.append(_folded(comparison_tables.difference_table(summary)))
    parts.append(_picture(plots.pareto_plot(summary), "Score against cost"))
    if summary.get("matches"):
        parts.append(_section(comparison_tables.placing_table(summary)))
        parts.append(_folded(comparison_tables.match_table(summary)))
        parts.append(_picture(plots.matrix_plot(summary), "Head-to-head matrix"))
    if curves:
        parts.append("<h2>Learning curves</h2>")
        parts.append(_picture(plots.curve_plot(curves, measure), "Learning curves"))
    return parts


def _trajectories(traces: Mapping[str, Trajectories]) -> list[str]:
    steps = len(next(iter(traces.values())).actions)
    return [
        f"<h2>Trajectories</h2><p>The first {steps} steps of the first solo race, with the score. "
        "Blue is forward, and red is reverse.</p>",
        _picture(plots.trace_plot(traces), "Trajectories"),
    ]
