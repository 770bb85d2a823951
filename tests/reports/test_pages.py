import json
import re

import gymnasium as gym
import numpy as np
import pytest
from matplotlib.text import Text

import carrace_gym
from carrace_gym import figures, replay
from carrace_gym.cli import main
from carrace_gym.reports import plots
from carrace_gym.reports.curves import learning_curves
from carrace_gym.rollout.live import Driver, LiveRace, lined_up
from tests.browser import (
    CAR_PIXELS,
    PHONE,
    PHONE_ON_ITS_SIDE,
    at_both_sizes,
    browsing,
    fits_the_width,
)
from tests.evaluation.test_comparing import write_run

ODD_NAME = "</script><b>A & B</b>"


def straight_on(seen):
    return 7


def clip_in(path):
    return json.loads(re.search(r'"#race"\), (.*), \{"speed"', path.read_text(encoding="utf-8"))[1])


def test_a_replay_has_the_positions_of_the_envs_race(tmp_path):
    replay("ppo", env="CarRaceDuel-v0", seed=3, max_episode_steps=200).save(tmp_path / "r.html")
    env, agent, places = gym.make("CarRaceDuel-v0"), carrace_gym.load_agent("ppo"), []
    obs, _ = env.reset(seed=3)
    for _ in range(201):
        places.append(env.unwrapped.cars[:, :2])
        obs = env.step(agent.predict(obs)[0])[0]
    changes = [[car["x"], car["y"]] for car in clip_in(tmp_path / "r.html")["cars"]]
    assert np.cumsum(changes, axis=2).transpose(2, 0, 1) / 10 == pytest.approx(
        np.array(places), abs=0.051
    )


def test_a_recording_gives_the_page_that_watch_wrote(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = "watch racer follower --circuit oval --laps 1 --out a.html --record races"
    assert main(line.split()) == 0
    (file,) = (tmp_path / "races").iterdir()
    for source in (file, "races", carrace_gym.load_recording(file)):
        replay(source).save("b.html", overwrite=True)
        assert clip_in(tmp_path / "b.html") == clip_in(tmp_path / "a.html")
    with pytest.raises(FileExistsError):
        replay(file).save("a.html")
    with pytest.raises(ValueError, match=r"as an \.html file"):
        replay(file).save("a.gif")
    with pytest.raises(ValueError, match="give it alone"):
        replay(file, seed=1)


def test_it_plays_pauses_scrubs_and_changes_speed_in_a_notebook():
    shown = replay({ODD_NAME: "ppo", "other": "greedy"})
    with browsing(PHONE) as context:
        page = context.new_page()
        page.clock.install(time=0)
        page.set_content(shown._repr_html_())
        page.clock.pause_at(100)
        frame = page.frame_locator("iframe")
        assert frame.locator("li span").all_inner_texts() == [ODD_NAME, "other"]
        assert frame.locator("li b").all_inner_texts() == list(map(str, shown.scores))

        def step_after(milliseconds):
            page.clock.run_for(milliseconds)
            return int(frame.get_by_label("Step").input_value())

        frame.get_by_role("button", name="Play").click()
        assert step_after(1000) == pytest.approx(20, abs=1)
        frame.get_by_label("Speed").select_option("4")
        assert step_after(500) == pytest.approx(60, abs=3)
        frame.get_by_role("button", name="Pause").click()
        assert step_after(0) == step_after(500)
        frame.get_by_label("Step").fill("0")
        assert frame.locator("li b").all_inner_texts() == ["0", "0"]
        assert fits_the_width(page)


@at_both_sizes
def test_no_car_is_ever_off_the_edge(size, tmp_path):
    races = [
        replay(straight_on, "champion", max_episode_steps=300),  # which leaves the field for good
        replay("follower", "follower:pace=0.3", circuit="generated-3:scale=3", ghost_cars=True),
        replay("sensible", "combined", num_cars=8, max_episode_steps=1),
    ]
    with browsing(size) as context:
        page = context.new_page()
        for race in races:
            race.save(tmp_path / "race.html", overwrite=True)
            page.goto((tmp_path / "race.html").as_uri())
            page.keyboard.press("0")  # all cars, and not only the first
            for step in np.linspace(0, page.evaluate("player.last"), 6).astype(int):
                page.get_by_label("Step").fill(str(step))
                counts = page.locator("canvas").evaluate(CAR_PIXELS)
                # The map's dots have under 30 pixels, so on a circuit they do not pass for cars.
                assert min(counts[: len(race.names)]) > (40 if race is races[1] else 15)
            assert fits_the_width(page)


@at_both_sizes
def test_the_report_leads_with_the_result_and_hides_no_figure(size, tmp_path):
    result = carrace_gym.compare(
        {ODD_NAME: "greedy", "best": "ppo", "lost": straight_on}, 10, tournament=True
    )
    result.save_html(tmp_path / "r.html", curves=[write_run(tmp_path / "run", [1, 2], seed=0)])
    with browsing(size) as context:
        page = context.new_page()
        page.goto((tmp_path / "r.html").as_uri())
        assert page.locator("h1").inner_text() == "best scores highest"
        assert fits_the_width(page)
        for heading in ("CompetitionScore", "Rating"):
            assert page.locator("dt", has_text=heading).count() == 1
            for cell in page.locator(f"td[data-label={heading}]").all():
                box = cell.bounding_box()
                assert 0 < box["x"] < box["x"] + box["width"] < size["width"]
        scales = page.locator("img").evaluate_all(
            "all => all.map((each) => each.width / each.naturalWidth)"
        )
        assert len(scales) == 2
        assert min(scales) > 0.9
        assert page.locator(".races li span").all_inner_texts() == ["best", ODD_NAME, "lost"]
        page.locator(".races canvas").last.scroll_into_view_if_needed()
        assert page.locator(".races canvas").last.evaluate(CAR_PIXELS)[0] > 15


def test_equal_agents_are_too_close_to_call(tmp_path):
    carrace_gym.compare({"one": "greedy", "other": "greedy"}, 5).save_html(tmp_path / "r.html")
    assert "<h1>one and other are too close to call" in (tmp_path / "r.html").read_text("utf-8")


def test_a_plot_of_a_path_holds_all_of_it():
    (axes,) = figures.traces([straight_on], max_episode_steps=100).axes
    points = np.concatenate(axes.collections[0].get_segments())
    assert np.abs(points).max() > 1000
    assert all(axes.viewLim.containsx(x) and axes.viewLim.containsy(y) for x, y in points)


STANDINGS = """() => [...document.querySelectorAll("li button")]
  .sort((one, other) => one.getBoundingClientRect().top - other.getBoundingClientRect().top)
  .map((row) => [...row.querySelectorAll(":not(i)")].map((each) => each.textContent))"""
BOXES = """() => [".view", ".board", ".controls"]
  .map((each) => document.querySelector(each).getBoundingClientRect().toJSON())"""


@at_both_sizes
def test_the_standings_of_eight_are_the_simulators_at_any_moment_and_say_why(size, tmp_path):
    options = {"circuit": "eight", "num_cars": 8, "laps": 2, "env": "CarRaceCircuit-v1"}
    replay("fast", "follower", "ramming", **options).save(tmp_path / "race.html")
    drivers = [
        Driver(name, carrace_gym.load_agent(name)) for name in ("fast", "follower", "ramming")
    ]
    config, seated = lined_up(drivers, options)
    race, places = LiveRace(config, 0, seated), set()
    assert len(set(race.names)) == 8
    with browsing(size) as context:
        context.clock.install()
        page = context.new_page()
        page.goto((tmp_path / "race.html").as_uri())
        boxes = page.evaluate(BOXES)
        assert max(box["bottom"] for box in boxes) <= size["height"]
        while not race.finished:
            race.step()
            if race.steps % 60 and not race.finished:
                continue
            page.get_by_label("Step").fill(str(race.steps))
            truth = {name: race.rollout.standings(car) for car, name in enumerate(race.names)}
            rows = page.evaluate(STANDINGS)
            for rank, (place, name, _, behind, penalty, score) in enumerate(rows, 1):
                own = {key: values[0] for key, values in truth[name].items()}
                assert int(place) == rank
                assert race.finished or rank == own["place"]
                assert re.fullmatch("" if own["place"] == 1 else r"[\d.]+ m", behind)
                assert float(score) == pytest.approx(own["score"], abs=0.051)
                lost = own["progress"] - own["score"]
                assert float(penalty[1:] or 0) == pytest.approx(lost, abs=0.051)
            page.keyboard.press("3")
            second, third = rows[1][1], rows[2][1]
            unit, rule = ("points", "are by score") if race.finished else ("m", "in road order")
            reason = page.locator(".reason").inner_text()
            assert re.match(rf"{third} is 3rd, [\d.]+ {unit} behind {second}\. Its score", reason)
            assert rule in page.locator(".rules").inner_text()
            contacts = truth[third]["wall_contacts"][0]
            assert (f"{contacts} wall contact" in reason) == (contacts > 0)
            assert page.evaluate(BOXES) == boxes
            places.add(third)
        assert len(places) > 1
        assert rows[0][2] == "2/2"
        assert "ends with its first finisher" in page.locator(".rules").inner_text()
        by_score = [race.names[car] for car in np.argsort(race.scores)[::-1]]
        assert [row[1] for row in rows] == by_score
        (first,) = (name for name, own in truth.items() if own["place"][0] == 1)
        result = page.get_by_role("status").first.inner_text()
        assert re.fullmatch(f"{by_score[0]} wins with .*; {first} was first on the road", result)


@at_both_sizes
def test_a_tap_follows_a_car_round_a_large_circuit_and_keys_need_no_focus(size, tmp_path):
    race = {"circuit": "generated-3:scale=6:width=12", "max_episode_steps": 1500}
    replay("follower", "follower:pace=0.5", **race).save(tmp_path / "race.html")
    with browsing(size) as context:
        context.clock.install()
        page = context.new_page()
        page.goto((tmp_path / "race.html").as_uri())
        canvas, slider = page.locator("canvas"), page.get_by_label("Step")
        page.keyboard.press("Space")
        assert page.get_by_role("button", name="Play").is_visible()
        for key, step in (("End", 1500), ("ArrowLeft", 1480), ("Home", 0), ("Shift+ArrowRight", 1)):
            page.keyboard.press(key)
            assert slider.input_value() == str(step)
        x, y = page.evaluate(
            """() => { const {picture} = player, [x, y] = picture.placeOf(player.cars[1]);
            const at = picture.toCanvas.transformPoint({x, y}); return [at.x, at.y]; }"""
        )
        canvas.click(position={"x": x, "y": y})
        for step in range(300, 1501, 400):
            slider.fill(str(step))
            first, followed = canvas.evaluate(CAR_PIXELS)[:2]
            assert first < 30 < 100 < followed  # the first is only a dot on the map
        page.get_by_role("button", name="follower:pace=0.5").click()
        page.keyboard.press("Space")  # which must not press that button again
        assert page.evaluate("[player.followed, player.playing]") == [None, True]


@pytest.fixture(scope="module")
def large_race(tmp_path_factory):
    path = tmp_path_factory.mktemp("replay") / "race.html"
    race = {"circuit": "generated-3:scale=3", "num_cars": 8, "max_episode_steps": 400}
    replay("follower", "follower:pace=0.5", **race).save(path)
    return path.as_uri()


def test_a_first_tap_keeps_following_and_the_hint_says_what_the_arrows_do(large_race):
    with browsing() as context:
        page = context.new_page()
        page.goto(large_race)
        for followed in (0, None):
            page.locator("li button").first.click()
            assert page.evaluate("player.followed") == followed
        assert "← →: skip a second" in page.locator(".shortcuts").inner_text()


def test_a_phone_on_its_side_shows_the_picture_the_names_and_the_controls(large_race):
    with browsing(PHONE_ON_ITS_SIDE) as context:
        page = context.new_page()
        page.goto(large_race)
        assert page.locator("canvas").bounding_box()["height"] > 200
        assert page.locator("li span").first.bounding_box()["width"] > 80
        assert max(box["bottom"] for box in page.evaluate(BOXES)) <= PHONE_ON_ITS_SIDE["height"]


@at_both_sizes
def test_long_names_are_shown_whole(size, tmp_path):
    names = [f"runs/a_sweep_of_many_settings/learning_rate=0.004,seed={seed}" for seed in (1, 2)]
    race = replay(dict.fromkeys(names, "follower"), circuit="oval", max_episode_steps=20)
    race.save(tmp_path / "race.html")
    with browsing(size) as context:
        page = context.new_page()
        page.goto((tmp_path / "race.html").as_uri())
        assert page.locator("li span").all_inner_texts() == names
        assert page.locator("li span, li button").evaluate_all(
            "all => all.every((each) => each.scrollWidth <= each.clientWidth"
            " && each.scrollHeight <= each.clientHeight)"
        )
        assert fits_the_width(page)


# Whether the map's corner is the same when the cars are not drawn, with one put in its middle.
MAP_IS_ON_TOP = """() => {
  const {picture, canvas, cars} = player, side = Math.min(canvas.width, canvas.height) / 4;
  const corner = () => {
    player.seek(100);
    return canvas.getContext("2d").getImageData(canvas.width - side, 0, side, side).data.join();
  };
  corner();
  const toGround = picture.toCanvas.inverse();
  const middle = toGround.transformPoint({x: canvas.width - side / 2, y: side / 2});
  [cars[1].x[100], cars[1].y[100]] = [middle.x, middle.y];
  const withCars = corner();
  picture.drawCar = () => {};
  return withCars === corner();
}"""


def test_no_car_is_drawn_over_the_map(large_race):
    with browsing() as context:
        page = context.new_page()
        page.goto(large_race)
        assert page.evaluate(MAP_IS_ON_TOP)


def test_a_report_names_a_run_as_its_tables_do_and_explains_only_what_it_shows(tmp_path):
    settings = {"family": "mlp", "family_settings": {"hidden": [4]}, "generations": 1, "races": 1}
    settings |= {"curve_points": 1, "curve_races": 1, "selection_races": 1}
    agent = carrace_gym.run_evolution(tmp_path / "run", settings)
    result = carrace_gym.compare({"mine": agent, "twin": "sensible", "alike": "sensible"}, 2)
    (curve,) = learning_curves([tmp_path / "run"], names=result._names)
    assert curve.label == "mine: pruning ES, 4-neuron MLP"
    assert "interval" not in plots.curve_plot([curve], "solo").get_supylabel()
    result.save_html(tmp_path / "r.html")
    assert "Rating" not in (tmp_path / "r.html").read_text("utf-8")
    figure = plots.pareto_plot(result.summary())
    figure.draw_without_rendering()
    boxes = [Text.get_window_extent(each) for each in figure.axes[0].texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1, 1, 1]
