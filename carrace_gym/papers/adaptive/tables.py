"""The tables of a series between two agents, from `Balance.summary`."""

from collections.abc import Sequence

from carrace_gym.papers.claims import scaled
from carrace_gym.reports.conditions import Provenance
from carrace_gym.reports.tables import Record, Table, shown
from carrace_gym.sim.field.race import CRAWL_DISTANCE, CRAWL_SPEED

CLOSE = 4  # points: the thesis takes a player to enjoy a race that ends within this
WIDEST_GAP = 5  # that the thesis tabulates


def balance_tables(summary: Record, names: Sequence[str], provenance: Provenance) -> list[Table]:
    win_gap = scaled(summary["win_gap"], 100)
    sides = [
        ["Score", shown(summary["score"]), shown(summary["opponent_score"])],
        ["Won", f"{summary['won']:.1%}", f"{summary['lost']:.1%}"],
    ]
    note = (
        f"{provenance} Score gap {shown(summary['score_gap'])}; win gap {win_gap} percentage "
        f"points; {summary['drawn']:.1%} drawn."
    )
    if summary["series"] > 1:
        note += f" The races are in series of {summary['series']}."
    if not provenance.conditions["circuit"]:
        sides.append(["Crawling", *(f"{share:.1%}" for share in summary["crawl"])])
        note += (
            f" Crawling: steps slower than {CRAWL_SPEED:g} and over {CRAWL_DISTANCE:g} pixels from "
            "both waypoints."
        )
    places = {bar["gap"]: f"{bar['mean_place']:.2f}" for bar in summary["distribution"]}
    gaps = [
        [str(gap), f"{share:.1%}", places.get(gap, ""), places.get(-gap, "")]
        for gap, share in enumerate(summary["within"])
    ]
    header = ["Gap", "Races within it", "Place of +gap", "Place of -gap"]
    spread = "A gap's place is where in the series it falls on average: 0.5 if evenly spread."
    tables = [
        Table("Balance", ["", *names], sides, note),
        Table("Score gaps", header, gaps, spread),
    ]
    for name, genes in zip(names, summary["final_genes"], strict=True):
        if genes:
            rows = [[gene, f"{mean:.2f}"] for gene, mean in genes.items()]
            tables.append(Table(f"What {name} ends a race with", ["", "Mean"], rows))
    return tables
