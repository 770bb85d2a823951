"""The site that `make docs` builds, opened from disk."""

import re
import tomllib

import pytest
from playwright.sync_api import expect

from baselines.publish import ROOT
from carrace_gym import CircuitObs, Obs
from tests.browser import PHONE, browsing, fits_the_width

SITE = ROOT / "site"
pytestmark = pytest.mark.skipif(not SITE.exists(), reason="needs make docs")


def test_the_search_puts_the_right_page_first():
    firsts = {
        "SB3": "guides/stable-baselines3",
        "reward": "guides/your-own-reward",
        "pixels": "guides/pixels",
        "gym.make": "envs/index",
        "merge_fronts": "reference/api",
    }
    with browsing() as context:
        page = context.new_page()
        page.goto((SITE / "index.html").as_uri())
        for query, first in firsts.items():
            page.locator("input[name=q]").fill(query)
            with page.expect_navigation():
                page.keyboard.press("Enter")
            found = page.locator("ul.search a").first
            expect(found).to_be_visible(timeout=30_000)
            assert found.get_attribute("href").startswith(f"{first}.html"), query


def test_the_widest_pages_fit_a_phone():
    with browsing(PHONE) as context:
        page = context.new_page()
        for name in ("index", "results/scores", "papers/index", "envs/options", "reference/api"):
            page.goto((SITE / f"{name}.html").as_uri())
            assert fits_the_width(page), name


def test_the_widest_tables_fit_a_desktop():
    with browsing() as context:
        page = context.new_page()
        for name in ("results/scores", "results/benchmark", "repository/baselines/results/rates"):
            page.goto((SITE / f"{name}.html").as_uri())
            hidden = "all => all.map((each) => each.scrollWidth - each.clientWidth)"
            assert max(page.locator(".table-wrapper").evaluate_all(hidden)) == 0, name


def html_of(name):
    return (SITE / f"{name}.html").read_text(encoding="utf-8")


def test_the_api_lists_each_entry_and_takes_no_docstring_for_a_type():
    api = html_of("reference/api")
    for entry in (*Obs, *CircuitObs):
        assert f'id="carrace_gym.{type(entry).__name__}.{entry.name}"' in api
    assert ">Type<" not in api


def test_the_circuits_page_names_its_entries():
    written = re.findall(r'"pre">([A-Z_]+)<', html_of("envs/CarRaceCircuit-v2"))
    for entry, name in zip(CircuitObs, written, strict=True):
        assert entry.name.endswith(name)


def test_the_first_page_has_every_extra():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    listed = ",".join(re.findall(r"\.\[([\w,]+)\]", html_of("index"))).split(",")
    assert {*listed, "dev"} == set(project["optional-dependencies"])


def test_a_phone_shows_the_figures_at_their_size_and_keeps_a_tables_first_column():
    with browsing(PHONE) as context:
        page = context.new_page()
        page.goto((SITE / "results/benchmark.html").as_uri())
        scales = "all => all.map((each) => each.width / each.naturalWidth)"
        assert min(page.locator("article img").evaluate_all(scales)) > 0.9
        table = page.locator(".table-wrapper", has_text="±").last
        assert table.evaluate("(each) => { each.scrollLeft = 300; return each.scrollLeft; }") == 300
        assert table.locator("td").first.bounding_box()["x"] > 0
