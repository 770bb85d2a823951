"""A real browser, for the tests of pages."""

import contextlib
import json
import shutil
import subprocess

import pytest
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 800}
PHONE_ON_ITS_SIDE = {"width": 568, "height": 320}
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
def browsing(size=DESKTOP):
    """Yields a context, whose pages must raise or log no error, and ask no host for anything."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        browser, problems = playwright.chromium.launch(executable_path=chromium), []
        context = browser.new_context(viewport=size)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("console", lambda line: line.type == "error" and problems.append(line.text))
        context.route("http*://**", lambda route: (problems.append(route.request), route.abort()))
        yield context
        browser.close()
    assert problems == []


@contextlib.contextmanager
def in_firefox(folder):
    """Yields a function that sends a WebDriver BiDi command. Downloads go into the folder.

    Playwright drives only its own build of Firefox, and geckodriver is not packaged for ARM.
    """
    if not (program := shutil.which("firefox-esr")):
        pytest.skip("needs firefox-esr")
    (profile := folder / "profile").mkdir()
    prefs = {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in prefs.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--remote-debugging-port=0", "--profile", profile]

    def send(method, **params):
        socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(socket.recv(timeout=60))
        assert "exception" not in reply["result"].get("type", ""), reply
        return reply["result"]

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as firefox:
        try:
            address = next(line.split()[-1] for line in firefox.stderr if "ws://" in line)
            with connect(f"{address}/session", proxy=None) as socket:
                send("session.new", capabilities={})
                yield send
        finally:
            firefox.terminate()


def fits_the_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
