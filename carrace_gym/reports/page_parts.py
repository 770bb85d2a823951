"""What the HTML reports are made of."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from carrace_gym.reports.clips import page_with_player
from carrace_gym.reports.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PHONE = "(max-width: 44rem)"  # as in report.css


def report_page(title: str, parts: Sequence[str], versions: Mapping[str, str]) -> str:
    made_with = ", ".join(f"{name} {version}" for name, version in versions.items())
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    return page_with_player(
        title, style, "\n".join([*parts, f"<p>Made with {escape(made_with)}.</p>"])
    )


def section(table: Table) -> str:
    return f"<h2>{escape(table.title)}</h2>{table.html()}"


def folded(table: Table) -> str:
    return f"<details><summary>{escape(table.title)}</summary>{table.html()}</details>"


def picture(title: str, draw: Callable[[bool], "Figure"]) -> str:
    """It is drawn twice, since a wide plot's labels would shrink to nothing on a phone."""

    def source(narrow: bool) -> str:
        image, figure = io.BytesIO(), draw(narrow)
        figure.savefig(image, format="png", dpi=192, metadata={"Software": None})
        return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()} 2x"

    return (
        f'<h2>{title}</h2><picture><source media="{_PHONE}" srcset="{source(True)}">'
        f'<img alt="{title}" srcset="{source(False)}"></picture>'
    )
