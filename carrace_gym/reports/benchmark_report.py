"""A benchmark as one HTML page that needs no other file."""

import functools
from collections.abc import Mapping, Sequence
from html import escape

from carrace_gym.reports import plots
from carrace_gym.reports.clips import script_data
from carrace_gym.reports.page_parts import folded, picture, report_page, section
from carrace_gym.reports.rankings import YOURS, Ranking
from carrace_gym.reports.tables import Table
from carrace_gym.runtime.versions import versions

# A section's players are made when it is first opened, since there can be some hundreds in all.
_PLAYERS = """<script>for (const [index, clips] of %s.entries()) {
  const races = document.querySelectorAll(".races")[index];
  races.parentElement.addEventListener("toggle", () => {
    for (const clip of clips) new Player(races.appendChild(document.createElement("div")), clip);
  }, { once: true });
}</script>"""


def benchmark_report(
    rankings: Sequence[Ranking], claims: Mapping[str, str], failures: Sequence[Table]
) -> str:
    parts = ["<h1>Benchmark</h1>", *(f"<p>{escape(_verdict(each))}</p>" for each in rankings)]
    parts.append(
        "<p>A normalised score is 0 for a driver that has learned nothing, and 1 for the default "
        "run of carrace train, which takes twenty times the steps. In the plot of each task, a "
        "score below -0.1 is drawn at the edge.</p>"
    )
    for title, draw in plots.BENCHMARK_PLOTS.values():
        parts.append(picture(title, functools.partial(draw, rankings)))
    for ranking in rankings:
        first, *others = ranking.tables()
        parts += [section(first), *map(folded, [*others, ranking.seed_table()])]
    rows = [[name, claim] for name, claim in claims.items()]
    tasks = Table("Tasks", ["Task", "The claim that it tests"], rows, numeric=False)
    parts += [*map(section, [*failures, tasks]), *_replays(rankings)]
    return report_page("carrace-gym benchmark", parts, versions())


def _verdict(ranking: Ranking) -> str:
    best, count = ranking.contenders[0], len(ranking.contenders)
    places = [
        f" {each.name} is number {place} of {count}, with {each.iqm}."
        for place, each in enumerate(ranking.contenders, 1)
        if each.kind == YOURS and each is not best
    ]
    return f"{ranking.title}, {best.name} has the highest IQM: {best.iqm}." + "".join(places)


def _replays(rankings: Sequence[Ranking]) -> list[str]:
    parts, groups = (
        ["<h2>How they drive</h2><p>Each method's median agent, in one test race.</p>"],
        [],
    )
    for ranking in rankings:
        for index, task in enumerate(ranking.tasks):
            title = escape(f"{ranking.title}: {task}")
            parts.append(f'<details><summary>{title}</summary><div class="races"></div></details>')
            groups.append([clip for each in ranking.contenders if (clip := each.clips[index])])
    return [*parts, _PLAYERS % script_data(groups)]
