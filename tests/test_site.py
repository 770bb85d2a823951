"""The site that `make docs` builds, opened from disk."""

import pytest
from playwright.sync_api import expect

from baselines.publish import ROOT
from tests.browser import PHONE, browsing, fits_the_width

SITE = ROOT / "site"
pytestmark = pytest.mark.skipif(not SITE.exists(), reason="needs make docs")


def test_search_finds_a_name_of_the_api():
    with browsing() as context:
        page = context.new_page()
        page.goto((SITE / "index.html").as_uri())
        page.locator("input[name=query]").press_sequentially("merge_fronts")
        found = page.locator(".md-search-result__link[href*='api.html']")
        expect(found.first).to_be_visible(timeout=60_000)


def test_the_results_fit_a_phone():
    with browsing(PHONE) as context:
        page = context.new_page()
        for name in ("index", "circuits", "papers"):
            page.goto((SITE / "results" / f"{name}.html").as_uri())
            assert fits_the_width(page), name
