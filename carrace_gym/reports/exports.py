"""Results as CSV and LaTeX, in which a name stays text whatever it holds."""

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from carrace_gym.io.files import check_free, write_text
from carrace_gym.reports.tables import Record, Table

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SIGNS = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ→≤≥\\"
_COMMANDS = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega "
    "to leq geq backslash"
)
_WRITTEN = (
    {sign: rf"$\{command}$" for sign, command in zip(_SIGNS, _COMMANDS.split(), strict=True)}
    | {sign: rf"\{sign}" for sign in "#$%&_{}"}
    | {sign: f"${sign}$" for sign in "<>|"}
    | {sign: rf"\{sign}{{}}" for sign in "^~"}
)
# All but the Latin letters, signs and dashes that pdflatex knows with no package.
_UNKNOWN = re.compile(r"[^ -~\u00a1-\u017e\u2013\u2014]|[«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų]")
_TABLE = r"""\begin{table*}
\caption{%s}
\centering\small\begin{adjustbox}{max width=\linewidth}\begin{tabular}{l%s}
\toprule
%s\midrule
%s\bottomrule
\end{tabular}\end{adjustbox}
\end{table*}
"""


def _escaped(text: str) -> str:
    written = text.translate(str.maketrans(_WRITTEN))
    return _UNKNOWN.sub(lambda sign: f"[U+{ord(sign[0]):04X}]", written)


def _line(cells: list[str]) -> str:
    # Without the braces, the line before would take a leading [ or * for its own option.
    return "{}" + " & ".join(map(_escaped, cells)) + " \\\\\n"


def latex(table: Table) -> str:
    """For pdflatex, with the packages booktabs and adjustbox."""
    caption = _escaped(f"{table.title}. {table.note}")
    columns = "r" * (len(table.header) - 1)
    return _TABLE % (caption, columns, _line(table.header), "".join(map(_line, table.rows)))


def _for_spreadsheets(cell: object) -> object:
    """The apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS):
        return "'" + cell
    return cell


def csv_text(columns: Sequence[str], records: Iterable[Record]) -> str:
    """A cell is empty where a record has no value."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    for record in records:
        writer.writerow(_for_spreadsheets(record.get(name)) for name in columns)
    return text.getvalue()


def save_text(path: str | os.PathLike[str], text: str, overwrite: bool) -> None:
    check_free(Path(path), overwrite)
    write_text(Path(path), text)
