"""Write the committed results into the docs, between `<!-- table NAME -->` and `<!-- end -->`."""

import dataclasses
import functools
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from baselines.difficulty import RATES, STAND_INS, TUNED_ON
from baselines.experiments import PARTS
from baselines.published import ORIGINAL_SCORES, TABLE_4_7, TABLE_5_5, WIN_GAPS
from carrace_gym.arena.statistics import Estimate, estimate
from carrace_gym.arena.tables import Table, match_table, placing_table, score_table, shown

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def result(name: str) -> Any:
    return json.loads((ROOT / "baselines" / "results" / f"{name}.json").read_text())


def _first_columns(table: Table, count: int) -> Table:
    return Table("", table.header[:count], [row[:count] for row in table.rows])


def league() -> Table:
    table = _first_columns(score_table(result("league")), 5)
    planner = [row for row in score_table(result("planner")).rows if row[0] == "planner"]
    rows = sorted([*table.rows, planner[0][:5]], key=lambda row: -float(row[4].split()[0]))
    return dataclasses.replace(table, rows=rows)


def costs() -> Table:
    table = score_table(result("league"))
    return Table(
        "", ["Agent", "µs a decision", "Pareto rank"], [[r[0], *r[5:]] for r in table.rows]
    )


def champion_matches() -> Table:
    table = match_table(result("league"))
    rows = [row for row in table.rows if "champion" in row[:2]]
    return dataclasses.replace(table, rows=rows + match_table(result("planner")).rows)


def curves() -> Table:
    rows = [
        [
            curve["label"],
            f"{curve['steps'][-1] / 1e6:,.0f}",
            f"{curve['seconds'][-1]:.0f}",
            str(Estimate(curve["mean"][-1], curve["margin"][-1], None, len(curve["seeds"]))),
        ]
        for curve in sorted(result("curves"), key=lambda curve: -curve["mean"][-1])
    ]
    return Table("", ["Method", "M steps", "Seconds", "CompetitionScore at the end"], rows)


def parts() -> Table:
    header = ["Parts", "Solo", "thesis", "v sensible", "thesis", "v combined", "thesis"]
    rows = [
        [
            bits,
            *(
                cell
                for o, t in zip(ours, TABLE_4_7[bits], strict=True)
                for cell in (shown(o), f"{t:.2f}")
            ),
        ]
        for bits, ours in result("parts").items()
    ]
    return Table("", header, rows)


def part_effects() -> Table:
    ours = np.array([[each["mean"] for each in row] for row in result("parts").values()])
    both = np.stack([ours, list(TABLE_4_7.values())], axis=-1).reshape(len(ours), -1)
    rows = []
    for index, part in enumerate(PARTS):
        on = np.array([bits[index] == "1" for bits in TABLE_4_7])
        rows.append([part, *(f"{gain:+.2f}" for gain in both[on].mean(0) - both[~on].mean(0))])
    return Table("", ["Part", *parts().header[1:]], rows)


def original() -> Table:
    rows = [
        [agent, opponent or "", shown(ours["score"]), f"{mean:.2f}"]
        + ([shown(ours["opponent_score"]), f"{other_mean:.2f}"] if opponent else ["", ""])
        for ours, (agent, opponent, mean, _, other_mean, _) in zip(
            result("original"), ORIGINAL_SCORES, strict=True
        )
    ]
    return Table("", ["Car 0", "Car 1", "Car 0 here", "original", "Car 1 here", "original"], rows)


def speed() -> Table:
    rows = [
        [
            row["ours"],
            f"{row['steps_per_second'] / 1e6:.2f}",
            row["yardstick"],
            f"{row['ratio']:.1f}x",
        ]
        for row in result("speed")["speeds"]
    ]
    return Table("", ["Ours", "M steps/s", "Against", "Ratio"], rows)


def footprint() -> Table:
    rows = [
        [name, f"{value:,.{2 if value < 100 else 0}f}"]
        for name, value in result("speed")["costs"].items()
    ]
    return Table("", ["Cost", "Measured"], rows)


def _by_stand_in(first: str, rows: list[list[str]]) -> Table:
    return Table("", [first, *STAND_INS], rows)


def adaptive_wins() -> Table:
    rows = [
        [
            agent,
            *(
                f"{each['won']:.0%} / {each['drawn']:.0%} / {each['lost']:.0%}"
                for each in series.values()
            ),
        ]
        for agent, series in result("adaptive").items()
    ]
    return _by_stand_in("Won / drawn / lost", rows)


def closeness() -> Table:
    rows = [
        [f"{agent}, within {gap}"]
        + [
            f"{100 * ours['within'][gap]:.1f} ({100 * theirs[gap]:.1f})"
            for ours, theirs in zip(result("adaptive")[agent].values(), columns, strict=True)
        ]
        for agent, columns in TABLE_5_5.items()
        for gap in range(len(columns[0]))
    ]
    return _by_stand_in("% of races (thesis)", rows)


def rate_sweep(table: str) -> Table:
    rows = [
        [f"{rate:.1f}"]
        + [
            f"{own:.1f} : {other:.1f}, {100 * (won - lost):+.0f} ({theirs:+.0f})"
            for (own, other, _, _, won, lost), theirs in zip(ours, published, strict=True)
        ]
        for rate, ours, published in zip(
            RATES, result("rates")[table], WIN_GAPS[table], strict=True
        )
    ]
    return _by_stand_in("Rate", rows)


def rival() -> Table:
    rows = [
        [
            player + ("" if player in TUNED_ON else " *"),
            f"{each['score']['mean']:.1f} : {each['opponent_score']['mean']:.1f}",
            *(
                f"{s:.1%}"
                for s in (each["within"][4], each["won_of_decided"], each["drawn"], each["idle"][0])
            ),
        ]
        for player, each in result("rival").items()
    ]
    return Table("", ["Player", "Points", "Within 4", "Won, of decided", "Drawn", "Idle"], rows)


def curriculum() -> Table:
    rows = [
        [opponent, str(estimate(scores)), ", ".join(f"{score:.1f}" for score in scores)]
        for opponent, scores in result("curriculum").items()
    ]
    return Table("", ["Opponent, reward", "CompetitionScore", "The three seeds"], rows)


def habits() -> Table:
    rows = [
        [name, f"{each['score']:.1f}", *(f"{error:,.0f}" for error in each["errors"])]
        for name, each in result("habits").items()
    ]
    return Table("", ["Driver", "Score", "Histo1 error", "Histo2 error"], rows)


def noise() -> Table:
    def cells(runs: dict[str, Any], noise: str) -> list[str]:
        own, plain = ([run["hypervolume"] for run in runs[name]] for name in (noise, "none"))
        p = scipy.stats.mannwhitneyu(own, plain).pvalue
        return [str(estimate(own)), "" if noise == "none" else f"{p:.3f}"]

    fronts = result("noise")
    rows = [
        [noise, *cells(fronts["histo1"], noise), *cells(fronts["histo2"], noise)]
        for noise in fronts["histo1"]
    ]
    return Table("", ["Noise", "Histo1 front", "p", "Histo2 front", "p"], rows)


def tracks() -> Table:
    rows = [
        [
            name,
            *(
                f"{s['mean']:.1f}; {one['mean'] / 1e3:.0f}k, {two['mean'] / 1e3:.0f}k"
                for s, one, two in cells
            ),
        ]
        for name, cells in result("tracks").items()
    ]
    return Table("", ["Driver", "Track 1 (training)", *(f"Track {n}" for n in range(2, 6))], rows)


TABLES: dict[str, Callable[[], Table]] = {
    "league": league,
    "costs": costs,
    "ring": lambda: _first_columns(score_table(result("ring")), 4),
    "placings": lambda: placing_table(result("league")),
    "champion": champion_matches,
    "curves": curves,
    "parts": parts,
    "part-effects": part_effects,
    "original": original,
    "adaptive-wins": adaptive_wins,
    "closeness": closeness,
    **{f"rates-{table[-1]}": functools.partial(rate_sweep, table) for table in WIN_GAPS},
    "rival": rival,
    "habits": habits,
    "noise": noise,
    "tracks": tracks,
    "curriculum": curriculum,
    "speed": speed,
    "footprint": footprint,
}


def with_tables(page: str) -> str:
    def markdown(match: re.Match[str]) -> str:
        table = TABLES[match[1]]()
        lines = [table.header, ["---", *["--:"] * (len(table.header) - 1)], *table.rows]
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return f"<!-- table {match[1]} -->\n\n{grid}\n\n<!-- end -->"

    return re.sub(r"<!-- table ([\w-]+) -->.*?<!-- end -->", markdown, page, flags=re.DOTALL)


def write_tables() -> None:
    for page in PAGES:
        page.write_text(with_tables(page.read_text(encoding="utf-8")), encoding="utf-8")
