"""Write the committed results, and the code's defaults, into the docs.

Each goes between `<!-- table NAME -->` or `<!-- defaults NAME -->`, and `<!-- end -->`.
"""

import dataclasses
import functools
import inspect
import json
import re
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from baselines import RESULTS
from baselines.benchmark.tables import benchmark_tables, pictured
from baselines.defaults import default_tables, with_defaults
from carrace_gym.envs.registration import REWARD_THRESHOLDS
from carrace_gym.experiments.catalogue import EXPERIMENTS, experiment_named
from carrace_gym.experiments.experiment import (
    RESULT,
    Result,
    claim_table,
    markdown,
)
from carrace_gym.experiments.fastest_laps import lap_table
from carrace_gym.experiments.simulator import driving_table
from carrace_gym.experiments.timing.tables import speed_table
from carrace_gym.reports import plots
from carrace_gym.reports.plots.style import tidy
from carrace_gym.reports.tables import Table

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def result(name: str) -> Result:
    content = RESULT.read(RESULTS / f"{name}.json")
    if content["quick"]:
        raise ValueError(f"The result of {name} is of the quick form, which is not for publishing.")
    return content["result"]


def _real_circuits() -> dict[str, str]:
    real = json.loads((RESULTS / "real.json").read_text())
    return {
        "real": markdown(driving_table(real["driving"])),
        "fastest-laps": markdown(lap_table(result("fastest-laps") | real["laps"])),
        "real-speed": markdown(speed_table([real["speed"]]).columns((0, 1, 2, 4))),
    }


def cliff_table(rows: list[Result]) -> Table:
    """The ten worst of rows that come worst first. Each thing appears once, where it is worst."""
    worst: dict[str, Result] = {}
    for row in rows:
        worst.setdefault(row["what"], row)
    columns = {"What": "{what}", "Where": "{where}", "Against": "{against}"}
    columns["Times as long"] = "{times_as_long:,.0f}"
    return Table.of("", list(worst.values())[:10], columns)


def _cliffs() -> dict[str, Table]:
    return {"cliffs": cliff_table(json.loads((RESULTS / "cliffs.json").read_text()))}


def _pixel_results() -> dict[str, Result]:
    names = ("field", "oval")
    return {name: json.loads((RESULTS / f"pixels-{name}.json").read_text()) for name in names}


def _pixel_table() -> dict[str, Table]:
    rows = [
        [name, f"{own['steps']:,}", f"{own['seconds'] / 60:.1f}", *own["tested"].values()]
        for name, own in _pixel_results().items()
    ]
    header = ["Race", "Steps", "CPU minutes", "The CNN's score", "A script's", "Its fewest laps"]
    return {"pixels": Table("", header, rows)}


def _pixel_plot() -> Figure:
    figure = Figure(figsize=(9, 3), layout="constrained")
    for axes, (name, own) in zip(figure.subplots(1, 2), _pixel_results().items(), strict=True):
        axes.plot(*([point[k] for point in own["curve"]] for k in ("steps", "score")), marker=".")
        axes.set(title=name, xlabel="steps, of four frames each", ylabel="score in training races")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        tidy(axes)
    return figure


def _headlines() -> dict[str, Table]:
    """The README's share of two tables."""
    league, speed = (
        experiment_named(name).tables(result(name))[name] for name in ("league", "speed")
    )
    agents = [row for row in league.rows if row[0] in ("champion", "evolved", "ppo", "greedy")]
    return {
        "league-headlines": dataclasses.replace(league, rows=agents),
        "speed-headlines": dataclasses.replace(
            speed,
            rows=[*speed.rows[:3], *(r for r in speed.rows if r[0].endswith("64 by 64 pixels"))],
        ).columns((0, 1, 2, 3)),
    }


def _threshold_table() -> dict[str, Table]:
    rows = [[f"`{env_id}`", f"{value:g}"] for env_id, value in REWARD_THRESHOLDS.items()]
    return {"thresholds": Table("", ["Id", "Reward threshold"], rows)}


def _added_seeds_table() -> dict[str, Table]:
    """The claims that the seeds which were added after a first look do not bear out alone."""

    def without(first: int, runs: Result) -> Result:
        return {label: own[first:] for label, own in runs.items()}

    objectives, noise = result("objectives"), result("noise")
    added = {
        "objectives": objectives | {"alone": without(10, objectives["alone"])},
        "noise": noise | {"fronts": {k: without(6, own) for k, own in noise["fronts"].items()}},
        "diversity": without(3, result("diversity")),
        "indices": without(5, result("indices")),
    }
    rows = [
        [f"`{name}`", whole.what, whole.ours, whole.verdict, late.ours, late.verdict]
        for name, runs in added.items()
        for whole, late in zip(
            experiment_named(name).claims(result(name)),
            experiment_named(name).claims(runs),
            strict=True,
        )
        if whole.verdict != late.verdict
    ]
    header = ["Experiment", "What", "All seeds", "Verdict", "The added seeds", "Their verdict"]
    return {"added-seeds": Table("", header, rows, numeric=False)}


@functools.cache
def _blocks() -> dict[str, str]:
    tables = default_tables() | _headlines() | benchmark_tables() | _pixel_table()
    tables |= _threshold_table() | _added_seeds_table() | _cliffs()
    blocks = {name: markdown(table) for name, table in tables.items()}
    verdicts: dict[str, list[str]] = defaultdict(list)
    for name in EXPERIMENTS:
        experiment = experiment_named(name)
        found = result(name)
        blocks |= {key: markdown(table) for key, table in experiment.tables(found).items()}
        if claims := experiment.claims(found):
            # A paper's page has the name of its folder, and all of that folder's claims.
            paper = Path(inspect.getfile(type(experiment))).parent.name
            lead = f"`carrace reproduce {name}`. {experiment.__doc__}"
            verdicts[f"claims-{paper}"] += [lead, markdown(claim_table(claims))]
    blocks |= {key: "\n\n".join(parts) for key, parts in verdicts.items()}
    blocks |= _real_circuits()  # one of whose tables has more rows than its experiment's
    listing = [
        [f"`{each.name}`", each.paper.split(",")[0], str(each.__doc__)]
        for each in map(experiment_named, EXPERIMENTS)
    ]
    blocks["experiments"] = markdown(
        Table("", ["Name", "After", "Experiment"], listing, numeric=False)
    )
    return blocks


def with_tables(page: str) -> str:
    def filled(match: re.Match[str]) -> str:
        return f"<!-- table {match[1]} -->\n\n{_blocks()[match[1]]}\n\n<!-- end -->"

    def defaulted(match: re.Match[str]) -> str:
        return match[1] + with_defaults(match[2], match[3])

    page = re.sub(r"(<!-- defaults (\w+) -->)(.*?<!-- end -->)", defaulted, page, flags=re.DOTALL)
    return re.sub(r"<!-- table ([\w-]+) -->.*?<!-- end -->", filled, page, flags=re.DOTALL)


def result_pages() -> dict[Path, str]:
    """For each experiment that has any, the tables that are too long for the docs."""
    docs, pages = "".join(page.read_text(encoding="utf-8") for page in PAGES), {}
    for name in EXPERIMENTS:
        experiment = experiment_named(name)
        tables = experiment.tables(result(name))
        parts = [
            f"## {key}\n\n{_blocks()[key]}" for key in tables if f"table {key} -->" not in docs
        ]
        if parts:
            lead = (
                f"{experiment.__doc__} From `carrace reproduce {name}`: [{name}.json]({name}.json)."
            )
            pages[RESULTS / f"{name}.md"] = "\n\n".join([f"# {name}", lead, *parts]) + "\n"
    return pages


def write_docs() -> None:
    """The tables, and those of the experiments' figures that some page shows."""
    texts = {page: with_tables(page.read_text(encoding="utf-8")) for page in PAGES}
    for page, text in (texts | result_pages()).items():
        page.write_text(text, encoding="utf-8")
    figures = {f"benchmark-{name}": figure for name, figure in pictured().figures().items()}
    figures["pixel-curves"] = _pixel_plot()
    for name in EXPERIMENTS:
        experiment = experiment_named(name)
        figures |= experiment.plots(result(name))
    for title, figure in figures.items():
        if any(f"pictures/{title}.png" in text for text in texts.values()):
            plots.write_plot(figure, ROOT / "docs" / "pictures" / f"{title}.png", dpi=90)
