"""A benchmark as one HTML page that needs no other file."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from html import escape

from carrace_gym.reports import plots
from carrace_gym.reports.clips import excerpt, script_data
from carrace_gym.reports.page_parts import folded, picture, report_page, section
from carrace_gym.reports.rankings import YOURS, Contender, Ranking
from carrace_gym.reports.tables import Table
from carrace_gym.runtime.versions import versions

# A section's players are made when it is first opened, since there can be some hundreds in all.
# Each has its own listener, so that a clip which cannot be played stops no other.
_PLAYERS = """<script>for (const [index, clip] of %s.entries()) {
  const race = document.querySelectorAll(".races > div")[index];
  race.closest("details").addEventListener("toggle", () => new Player(race, clip), {once: true});
}
document.querySelector("details:has(.races)")?.toggleAttribute("open");</script>"""
_SCALE = """<p>IQM is the interquartile mean of a method's normalised scores. On the built-in tasks,
1 is the score of the default run of carrace train, which takes twenty times the steps. 0 is that of
a driver that has learned nothing, of any that is worse, and of a run that failed. Among the
baselines, the thesis's two controllers fail on circuits, where they cannot drive.</p>"""


def benchmark_report(
    rankings: Sequence[Ranking], claims: Mapping[str, str], failures: Sequence[Table]
) -> str:
    verdicts = [
        f'<p class="verdict">{escape(_verdict(ranking, each))}</p>'
        for ranking in rankings
        for each in ranking.yours or ranking.contenders[:1]
    ]
    parts = ["<h1>Benchmark</h1>", *verdicts, _SCALE, *map(section, failures)]
    for title, draw in plots.BENCHMARK_PLOTS.values():
        parts.append(picture(title, functools.partial(draw, rankings)))
    for ranking in rankings:
        yours = [each.name for each in ranking.yours]
        tables = [*ranking.tables(), ranking.seed_table()]
        first, *others = (replace(table, marked=yours) for table in tables)
        parts += [section(first), *map(folded, others)]
    rows = [[name, claim] for name, claim in claims.items()]
    tasks = Table("Tasks", ["Task", "The claim that it tests"], rows, numeric=False)
    parts += [section(tasks), *_replays(rankings)]
    return report_page("carrace-gym benchmark", parts, versions())


def _verdict(ranking: Ranking, own: Contender) -> str:
    best, place = ranking.contenders[0], ranking.contenders.index(own) + 1
    verdict = (
        f"{ranking.title}, {own.name} is number {place} of {len(ranking.contenders)}, with an IQM "
        f"of {own.iqm}."
    )
    if own is not best:
        verdict += f" {best.name} is first, with {best.iqm.value:.2f}."
    if own.failures:
        verdict += f" {own.name} failed in {own.failures} of its {own.scores.size} runs."
    return verdict


def _replays(rankings: Sequence[Ranking]) -> list[str]:
    parts = [
        "<h2>How they drive</h2><p>Each method's median agent at the start of one test race, with "
        "its score by then. Press Play to watch it.</p>"
    ]
    clips = []
    for ranking in rankings:
        for index, task in enumerate(ranking.tasks):
            races = ""
            for each in ranking.yours_first:
                if clip := each.clips[index]:
                    clips.append(excerpt(clip))
                    races += '<div class="marked"></div>' if each.kind == YOURS else "<div></div>"
            summary = f"<summary>{escape(ranking.title)}: {escape(task)}</summary>"
            if races:
                parts.append(f'<details>{summary}<div class="races">{races}</div></details>')
    return [*parts, _PLAYERS % script_data(clips)]
