"""What an experiment is, and what running one leaves behind."""

import dataclasses
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from carrace_gym.experiments.runner import Runner
from carrace_gym.io.files import write_text
from carrace_gym.io.formats import Format, as_stored
from carrace_gym.reports import plots
from carrace_gym.reports.tables import Column, Record, Table
from carrace_gym.runtime.versions import versions
from carrace_gym.stats.estimates import estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Plots = dict[str, "Figure"]
Result: TypeAlias = dict[str, Any]  # what an experiment has measured, or a part of that, as in JSON
RESULT = Format("result", 1, ("experiment", "quick", "result"))

AGREES, DIFFERS, UNSURE = "Agrees", "Differs", "Not enough evidence"


@dataclasses.dataclass(frozen=True)
class Claim:
    """What a paper has published, beside our result."""

    source: str  # its table or section
    what: str
    published: str
    ours: str
    test: str  # what agrees
    verdict: str
    cause: str = "the cause is unknown"  # if it differs. Give one only if it has been tested.

    def because(self, cause: str) -> "Claim":
        return dataclasses.replace(self, cause=cause)

    def row(self) -> list[str]:
        verdict = f"{DIFFERS}: {self.cause}" if self.verdict == DIFFERS else self.verdict
        return [self.source, self.what, self.published, self.ours, self.test, verdict]


class Experiment(ABC):
    """Subclass it, with a docstring of one line, and list it in `catalogue.EXPERIMENTS`.

    `measure` gives plain data. The tables, plots and claims come from that data alone.
    """

    paper: ClassVar[str] = "This project"
    extras: ClassVar[tuple[str, ...]] = ()  # that it needs, beside render
    edition: ClassVar[int] = 1  # rises when it comes to measure something else

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    def measure(self, runner: Runner) -> Result: ...

    @abstractmethod
    def tables(self, result: Result) -> dict[str, Table]: ...

    def plots(self, result: Result) -> Plots:
        return {}

    def claims(self, result: Result) -> list[Claim]:
        return []

    def run(self, runner: Runner, folder: Path) -> Record:
        """Write its result, a page of its tables, and its plots into the folder."""
        began = time.perf_counter()
        result = as_stored(self.measure(runner))
        content = {
            "experiment": self.name,
            "edition": self.edition,
            "quick": runner.quick,
            "versions": versions(),
            "seconds": round(time.perf_counter() - began, 1),
            "result": result,
        }
        # The result comes first, so that nothing that follows can lose it.
        write_text(folder / "result.json", RESULT.text(content))
        tables = self.tables(result)
        if claims := self.claims(result):
            tables["beside the paper"] = claim_table(claims)
        parts = [f"# {self.name}", f"{self.__doc__} {self.paper}."]
        if runner.quick:
            parts.append("**The quick form: these numbers only show that it runs.**")
        parts += [f"## {name}\n\n{markdown(table)}" for name, table in tables.items()]
        for name, figure in self.plots(result).items():
            plots.write_plot(figure, folder / f"{name}.png", dpi=90)
            parts.append(f"![{name}]({name}.png)")
        write_text(folder / "README.md", "\n\n".join(parts) + "\n")
        return content


def markdown(table: Table) -> str:
    rule = ["---", *["--:" if table.numeric else "---"] * (len(table.header) - 1)]
    return "\n".join(f"| {' | '.join(line)} |" for line in (table.header, rule, *table.rows))


def claim_table(claims: list[Claim]) -> Table:
    rows = [claim.row() for claim in claims]
    return Table(
        "", ["Source", "What", "Published", "Ours", "Agrees if", "Verdict"], rows, numeric=False
    )


def table_of(heading: str, records: Mapping[str, Record], columns: Mapping[str, Column]) -> Table:
    """A row for each record, which begins with its name, under `heading`."""
    named = ({"name": name, **record} for name, record in records.items())
    return Table.of("", named, {heading: "{name}", **columns})


def grid(
    header: list[str], rows: Mapping[str, Iterable[Any]], cell: Callable[[Any], str] = str
) -> Table:
    """A row for each name, with a cell for each of its values."""
    return Table("", header, [[name, *map(cell, values)] for name, values in rows.items()])


def over_seeds(scores: Sequence[float], least: float | None) -> tuple[str, str]:
    """Two cells: the mean of some runs' scores with its interval, and each of them."""
    return str(estimate(scores, least=least)), ", ".join(f"{score:.1f}" for score in scores)
