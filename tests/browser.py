"""A real browser, for the tests of pages."""

import contextlib
import shutil

import pytest
from playwright.sync_api import sync_playwright

PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 800}
at_both_sizes = pytest.mark.parametrize("size", [PHONE, DESKTOP], ids=["phone", "desktop"])

# How many pixels of a canvas have each car's colour.
CAR_PIXELS = """canvas => {
  const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const counts = Player.COLOURS.map(() => 0);
  const codes = Player.COLOURS.map((each) => parseInt(each.slice(1), 16));
  for (let at = 0; at < data.length; at += 4) {
    const car = codes.indexOf(data[at] << 16 | data[at + 1] << 8 | data[at + 2]);
    if (car >= 0) counts[car]++;
  }
  return counts;
}"""


@contextlib.contextmanager
def browsing(size=DESKTOP, program="chromium"):
    """Yields a context, whose pages must raise no error and ask no host for anything."""
    if not (path := shutil.which(program)):
        pytest.skip(f"needs {program}")
    with sync_playwright() as playwright:
        if program == "chromium":
            browser = playwright.chromium.launch(executable_path=path)
        else:  # this channel drives an ordinary Firefox, by WebDriver BiDi
            browser = playwright.firefox.launch(channel="moz-firefox", executable_path=path)
        problems = []
        # Firefox's long-term release cannot emulate media features.
        media = ("color_scheme", "reduced_motion", "forced_colors", "contrast")
        context = browser.new_context(viewport=size, **dict.fromkeys(media, "null"))
        context.on("weberror", lambda error: problems.append(error.error))
        context.route("http*://**", lambda route: (problems.append(route.request), route.abort()))
        yield context
        browser.close()
    assert problems == []


def fits_the_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
