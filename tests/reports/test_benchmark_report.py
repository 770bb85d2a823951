"""The report of a user's stored run, whose clip is of an older form, beside the baselines."""

import dataclasses
from pathlib import Path

import pytest

from carrace_gym import Benchmark, benchmark, load_agent
from carrace_gym.benchmarking.outcomes import read_outcome
from carrace_gym.benchmarking.storage import stored_outcomes
from carrace_gym.benchmarking.tasks import TASKS, suite_tasks
from carrace_gym.reports import plots
from tests.browser import CAR_PIXELS, at_both_sizes, browsing, fits_the_width

SAMPLE = Path(__file__).parents[1] / "samples" / "0.3" / "benchmark-run.json"


@pytest.fixture(scope="module")
def result():
    """Its clips are the sample's, but for a new one on circuits. One of its runs failed."""
    stored, tasks, runs = read_outcome(SAMPLE), suite_tasks("quick"), []
    clips = {"circuits-v0": TASKS["circuits-v0"].clip(load_agent("follower"), "mine")}
    for task in tasks:
        for budget in ("steps", "seconds"):
            own = {"task": task.name, "budget": budget, "clip": clips.get(task.name, stored.clip)}
            runs += [dataclasses.replace(stored, seed=seed, **own) for seed in range(3)]
    runs[0] = dataclasses.replace(runs[0], score=None, clip=None, error="KeyError: 'oops'")
    return Benchmark(runs + stored_outcomes(tasks), tasks)


@pytest.fixture(scope="module")
def report(result, tmp_path_factory):
    result.save(path := tmp_path_factory.mktemp("benchmark") / "report.html")
    return path.as_uri()


@at_both_sizes
def test_every_section_plays_with_the_users_method_first_and_names_no_winner(size, report):
    with browsing(size) as context:
        page = context.new_page()
        page.goto(report)
        sections = page.locator("details:has(.races)").all()
        assert len(sections) == 16
        for section in sections:
            section.evaluate("(each) => { each.open = true; }")
            own, baseline = (section.locator(".player").nth(index) for index in (0, 1))
            assert own.locator("li span").first.inner_text() == "mine"
            drawn = section.locator("canvas").evaluate_all(f"all => all.map({CAR_PIXELS})")
            assert len(drawn) == (
                9 if "circuits" in section.locator("summary").inner_text() else 11
            )
            assert min(counts[0] for counts in drawn) > 15
            assert set(section.locator(".result").all_text_contents()) == {""}
            for player in (own, baseline):
                player.locator(".controls button").dispatch_event("click")
            page.wait_for_function(
                "(sliders) => sliders.every(({value}) => value > 0 && value < 299)",
                arg=section.locator("input").element_handles()[:2],
            )
            assert not any(word in section.text_content() for word in ("NaN", "undefined"))
            assert fits_the_width(page)
            section.evaluate("(each) => { each.open = false; }")


@at_both_sizes
def test_the_top_says_where_the_users_method_stands_and_only_its_failures_show(size, report):
    with browsing(size) as context:
        page = context.new_page()
        page.goto(report)
        top = page.locator("h1 + p")
        assert top.inner_text().startswith(
            "Open division, at 1,024,000 env steps: mine is number 10 of 11"
        )
        assert top.inner_text().endswith("mine failed in 1 of its 24 runs.")
        assert page.locator("td[data-label=Why]").all_inner_texts() == ["KeyError: 'oops'"]
        marked = page.locator("tr.marked:visible td:first-child")
        assert marked.all_inner_texts() == ["mine", "mine"]
        assert page.locator("td[data-label='mine beats it']").count() == 20


def test_the_widest_ranking_is_readable_on_a_desktop(tmp_path):
    benchmark(suite="standard", budgets="seconds").save(tmp_path / "report.html")
    with browsing() as context:
        page = context.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        table = page.locator("div:has(> table td[data-label=Used])")
        assert table.evaluate("(each) => each.scrollWidth <= each.clientWidth")
        assert table.locator("td").first.bounding_box()["width"] > 150


def test_each_panel_of_a_phones_plot_has_its_axis(result):
    figure = plots.BENCHMARK_PLOTS["ranking"][1](list(result.rankings.values()), narrow=True)
    assert [bool(axes.get_xticklabels()) for axes in figure.axes] == [True, True]
