"""The ratings here are made up, to test the arithmetic."""

import json
import re
import time
from pathlib import Path

import numpy as np
import pytest

from carrace_gym import RaceConfig, load_agent
from carrace_gym.papers.humanlike.believability import believability
from carrace_gym.papers.humanlike.study import KEY, make_study
from carrace_gym.rollout.recording import load_recordings, save_recording
from tests.browser import CAR_PIXELS, PHONE, at_both_sizes, browsing, fits_the_width, in_firefox
from tests.rollout.test_recordings import raced

HEADER = "study,rater,experience,pair,clip,rating\n"
RATINGS = "s,ann,5,1,a,1\ns,ann,5,1,b,4\ns,bo,1,1,a,5\ns,bo,1,1,c,3\n"


@pytest.fixture
def study(tmp_path):
    for seed in (1, 2):
        save_recording(raced(RaceConfig(max_episode_steps=200 + seed), None, seed), tmp_path)
    drivers = {
        "secret-person": load_recordings([tmp_path]),
        "secret-agent": load_agent("humanlike"),
    }
    page, key = make_study(drivers, pairs=2)
    (tmp_path / "study.html").write_text(page)
    (tmp_path / "key.json").write_text(key)
    return page, json.loads(key)


def test_the_page_is_offline_and_does_not_reveal_who_drives(study):
    page, key = study
    assert not re.search('secret|humanlike|keys"|http|src=', page)
    clips = json.loads(re.search(r"const DATA = (.*);", page)[1])["clips"]
    assert list(clips) == sorted(key["clips"])
    assert {len(each["cars"][0]["x"]) for each in clips.values()} == {202}
    starts = {"secret-person": [], "secret-agent": []}
    for clip, each in clips.items():
        starts[key["clips"][clip]["driver"]].append((each["cars"][0]["x"][0], each["waypoints"][0]))
    assert sorted(starts["secret-person"]) == sorted(starts["secret-agent"])


def watch(page, seconds=11):
    for _ in range(4 * seconds):
        page.clock.fast_forward(250)


@at_both_sizes
def test_a_visit_in_a_browser_gives_a_file_that_we_can_read(study, tmp_path, size):
    with browsing(size) as context:
        context.clock.install()
        page = context.new_page()
        page.goto((tmp_path / "study.html").as_uri())
        page.get_by_role("button", name="Begin").click()
        assert page.locator("#welcome").is_visible()  # it insists on an answer
        page.get_by_label("Once a week").check()
        page.get_by_role("button", name="Begin").click()
        for _ in range(2):
            assert fits_the_width(page)
            for canvas in page.locator("canvas").all():
                box = canvas.bounding_box()
                assert 0 < box["y"] < box["y"] + box["height"] < size["height"]
            page.clock.fast_forward(60_000)  # as in a tab that nobody looks at
            watch(page, 1)
            assert page.locator("#left").get_by_label("Human", exact=True).is_disabled()
            assert page.get_by_role("button", name="Next").is_disabled()
            watch(page)
            assert page.locator("canvas").first.evaluate(CAR_PIXELS)[0] > 15
            page.locator("#left").get_by_label("Human", exact=True).check()
            page.locator("#right").get_by_label("Probably a computer").check()
            page.get_by_role("button", name="Next").click()
        page.reload()  # loses nothing
        with page.expect_download() as download:
            page.get_by_text("Save the ratings").click()
        download.value.save_as(tmp_path / "ratings.csv")
        assert (
            len(set(page.evaluate("Array.from({length: 40}, () => newVisit().order.join())"))) > 5
        )
    rows = [line.split(",") for line in (tmp_path / "ratings.csv").read_text().split()[1:]]
    assert [row[5] for row in rows] == list("1414")
    assert sorted(row[4] for row in rows) == sorted(study[1]["clips"])
    result = believability(tmp_path / "key.json", [tmp_path / "ratings.csv"])
    assert (result["raters"], result["confidence"]) == (1, 0.8)


def test_raters_who_share_a_browser_keep_apart_and_lose_nothing(study, tmp_path):
    def begin(page):
        page.get_by_label("Never").check()
        page.get_by_role("button", name="Begin").click()
        return page.evaluate("visit.rater")

    def rate(page, label):
        page.bring_to_front()
        watch(page)
        for side in ("#left", "#right"):
            page.locator(side).get_by_label(label, exact=True).check()
        page.get_by_role("button", name="Next", exact=True).click()

    with browsing() as context:
        context.clock.install()
        address = (tmp_path / "study.html").as_uri()
        first, second = context.new_page(), context.new_page()
        first.goto(address)
        ann = begin(first)
        rate(first, "Human")
        watch(first)
        first.locator("#left").get_by_label("I don't know").check()
        first.reload()
        assert first.locator("#left").get_by_label("I don't know").is_checked()

        second.goto(address)  # another person, in another tab
        bo = begin(second)
        rate(second, "A computer")
        rate(first, "Human")
        assert not first.locator("textarea").is_visible()
        first.get_by_text("Next person").click()  # with nothing saved
        cy = begin(first)
        rate(first, "Probably human")

        with first.expect_popup() as opened:  # a copy of the tab takes the visit over
            first.evaluate("window.open(location.href)")
        first.locator("#welcome").wait_for()
        rate(opened.value, "Probably human")

        second.goto(f"{address}#all")
        with second.expect_download() as download:
            second.get_by_text("Save everyone's ratings").click()
        download.value.save_as(tmp_path / "all.csv")
    rows = [line.split(",") for line in (tmp_path / "all.csv").read_text().split()[1:]]
    given = {rater: "".join(row[5] for row in rows if row[1] == rater) for rater in (ann, bo, cy)}
    assert (list(given.values()), len(rows)) == (["1111", "55", "2222"], 10)
    assert believability(tmp_path / "key.json", [tmp_path / "all.csv"])["raters"] == 3


def test_a_rater_finds_their_answers_after_any_button_or_a_closed_tab(study, tmp_path):
    def opened():
        page = context.new_page()
        page.goto((tmp_path / "study.html").as_uri())
        return page

    def click(name):
        page.get_by_role("button", name=name, exact=True).click()

    def rate(label):
        page.evaluate("players.forEach((each) => each.seek(each.last))")
        for side in ("#left", "#right"):
            page.locator(side).get_by_label(label, exact=True).check()
        click("Next")

    with browsing(PHONE) as context:
        page = opened()
        assert page.locator("#earlier").is_hidden()
        page.get_by_label("Never").check()
        click("Begin")
        rate("Human")
        click("I am someone else")
        assert "1 of 2 pairs rated." in page.locator("#earlier").inner_text()
        page.reload()
        click("Carry on")
        page.close()
        page = opened()
        click("Carry on")
        rate("A computer")
        click("Next person")
        assert fits_the_width(page)
        click("Open to save")
        with page.expect_download() as download:
            click("Save the ratings")
        download.value.save_as(tmp_path / "ratings.csv")
        click("Next person")
        assert "2 of 2 pairs rated." in page.locator("#earlier li").inner_text()
    rows = [line.split(",") for line in (tmp_path / "ratings.csv").read_text().split()[1:]]
    assert [row[5] for row in rows] == list("1155")
    assert believability(tmp_path / "key.json", [tmp_path / "ratings.csv"])["raters"] == 1


def test_the_page_never_says_what_became_of_a_download(study, tmp_path):
    with browsing(PHONE) as context:
        page = context.browser.new_context(accept_downloads=False).new_page()
        address = (tmp_path / "study.html").as_uri()
        page.goto(address)
        page.evaluate("begin({...newVisit(), experience: 1, ratings: [1, 2, 3, 4]})")
        for button in ("Save the ratings", "Save everyone's ratings"):
            with page.expect_download() as download:
                page.get_by_text(button).click()
            assert download.value.failure()
            asked = f"check that {download.value.suggested_filename} is among your downloads"
            assert asked in page.locator("body").inner_text()
            page.goto(f"{address}#all")
        page.get_by_text("Back to the study").click()
        page.get_by_text("Next person").click()
        assert page.locator("#earlier li p").inner_text().endswith("2 of 2 pairs rated.")


def test_firefox_keeps_the_answers_of_a_closed_tab_and_saves_them(study, tmp_path):
    def in_a_new_tab(*selectors, rating):
        tab = send("browsingContext.create", type="tab")["context"]
        address = (tmp_path / "study.html").as_uri()
        send("browsingContext.navigate", context=tab, url=address, wait="complete")
        script = [f'find("{each}").click()' for each in selectors]
        script.append("players.forEach((each) => each.seek(each.last))")
        script += [f"find(\"#{side} [value='{rating}']\").click()" for side in ("left", "right")]
        script += ['find("#next").click()', 'if (!find("#thanks").hidden) find("#save").click()']
        options = {"target": {"context": tab}, "awaitPromise": False, "userActivation": True}
        send("script.evaluate", expression=";".join(script), **options)
        return tab

    with in_firefox(tmp_path) as send:
        first = in_a_new_tab("#experience input", "#welcome > button", rating=2)
        send("browsingContext.close", context=first)
        in_a_new_tab("#earlier button", rating=4)
        for _ in range(300):  # until the download is there
            time.sleep(0 if any(map(Path.read_text, tmp_path.glob("*.csv"))) else 0.1)
    (saved,) = tmp_path.glob("ratings-*.csv")
    assert [line[-1] for line in saved.read_text().split()[1:]] == list("2244")


@pytest.mark.parametrize("raters", [2, 5, 20])
def test_the_interval_covers_the_true_index_however_few_the_raters(index_of, raters):
    """Each rater has a bent of their own, and the true index is 0.6."""
    random, intervals = np.random.default_rng(0), []
    for _ in range(300):
        rows = [
            f"s,r{rater},{level},1,{clip},{5 - random.binomial(4, bent)}\n"
            for rater in range(raters)
            for level, bent in [(random.integers(1, 6), random.beta(3, 2))]
            for clip in "bc"
        ]
        intervals.append(index_of("".join(rows))["drivers"][0]["interval"])
    low, high = np.transpose([each for each in intervals if each])
    assert np.mean((low <= 0.6) & (high >= 0.6)) >= 0.95
    assert raters < 20 or np.mean(high - low) < 0.4


@pytest.fixture
def index_of(tmp_path):
    clips = {
        "a": {"driver": "one"},
        "b": {"driver": "two"},
        "c": {"driver": "two"},
        "d": {"driver": "none"},
    }
    (tmp_path / "key.json").write_text(KEY.text({"study": "s", "clips": clips}))

    def read(text):
        (tmp_path / "ratings.csv").write_text(text)
        return believability(tmp_path / "key.json", [tmp_path / "ratings.csv"])

    return read


@pytest.mark.parametrize(
    "text",
    [
        HEADER + RATINGS,
        RATINGS,
        "\ufeffMy study;;\n\n"
        + (HEADER + RATINGS).upper().replace(",", ";").replace(";5\n", ";5,0\n"),
        (HEADER + RATINGS) * 2,
    ],
)
def test_the_index_is_weighted_by_experience_however_the_file_was_saved(index_of, text):
    result = index_of(text)
    assert (result["raters"], result["confidence"]) == (2, 0.6)
    assert [(row["driver"], row["index"], row["ratings"]) for row in result["drivers"]] == [
        ("one", (5 * 1 + 1 * 0) / 6, 2),
        ("two", (5 * 0.25 + 1 * 0.5) / 6, 2),
        ("none", None, 0),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("s,cy,3,1,a,6", "rating must be 1, 2, 3, 4 or 5"),
        ("s,cy,2.5,1,a,1", "experience must be"),
        ("s,cy,3,1,a,", "rating is ''"),
        ("s,cy,3,1,z,1", "the key has no clip 'z'"),
        ("t,cy,3,1,a,1", "it is from the study 't'"),
        ("s,ann,5,1,a,2", "it contradicts"),
    ],
)
def test_a_bad_row_is_named(index_of, row, message):
    with pytest.raises(ValueError, match=f"line 6: {message}"):
        index_of(HEADER + RATINGS + row)
