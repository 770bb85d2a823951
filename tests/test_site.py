"""The site that `make docs` builds, opened from disk."""

import pytest
from playwright.sync_api import expect

from baselines.publish import ROOT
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
