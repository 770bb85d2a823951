import csv
import io
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import stats

import carrace_gym
from carrace_gym import RaceConfig, compare, evaluate, load_agent, tournament
from carrace_gym.evaluation.scores import first_race
from carrace_gym.io.run_folder import Run
from carrace_gym.reports.curves import learning_curves
from carrace_gym.rollout.schedule import Schedule

AWKWARD = ["=1+1", '<script>alert("x")</script>', r"_$\bad$ [bold]é"]


def test_more_races_extend_fewer_and_another_seed_gives_others():
    few, many = evaluate("sensible", races=10), evaluate("sensible", races=9000)
    assert np.array_equal(few.scores, many.scores[:10])
    assert np.array_equal(few.seeds, evaluate("greedy", "combined", races=10).seeds)
    assert not set(many.seeds) & set(evaluate("sensible", races=100, seed=1).seeds)


def test_a_python_driver_scores_as_its_compiled_twin_and_progress_adds_up():
    def sensible(seen):
        return 3 * (0 if seen.speed > 14 else 1 if seen.speed > 7 else 2) + 2 * int(
            seen.waypoint_angle <= 0
        )

    for agent in (sensible, "sensible"):
        ticks = []
        result = evaluate(agent, "combined", races=7, progress=ticks.append)
        assert np.array_equal(result.scores, evaluate("sensible", "combined", races=7).scores)
        assert sum(ticks) == 7


@pytest.mark.parametrize("bad", [{"races": 0}, {"seed": -1}, {"threads": 0}, {"races": 2.5}])
def test_evaluate_refuses_bad_numbers(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be a whole number"):
        evaluate("greedy", **bad)


def test_the_competition_score_is_the_mean_of_the_three_settings():
    standings = compare(["greedy", "sensible"], races=50)
    assert [standing.name for standing in standings] == ["sensible", "greedy"]
    means = [evaluate("greedy", o, races=50).scores.mean() for o in (None, "sensible", "combined")]
    assert standings[1].competition_score.mean == pytest.approx(np.mean(means))
    with pytest.raises(ValueError, match="Two agents are called"):
        compare(["greedy", "greedy"])


def test_a_tournament_plays_both_seats_and_finds_no_winner_between_twins():
    played = tournament({"a": "sensible", "b": "sensible", "slow": "random"}, races=60)
    twins, rout = played.match("a", "b"), played.match("slow", "a")
    assert (twins.winner, twins.lead.mean, twins.wins) == (None, 0, twins.losses)
    assert (rout.winner, rout.wins + rout.draws + rout.losses) == ("a", 120)
    leads = [
        (r := evaluate("sensible", "random", 60, seat=s)).scores - r.opponent_scores for s in (0, 1)
    ]
    assert played.match("slow", "a").lead.mean == pytest.approx(np.mean(leads))
    rows = [(each.name, each.wins, each.draws, each.losses) for each in played.placings]
    assert rows == [("a", 1, 1, 0), ("b", 1, 1, 0), ("slow", 0, 0, 2)]
    assert played.placings[0].points_for == pytest.approx(
        twins.first_score.mean + rout.first_score.mean
    )
    assert played.placings[0].rating == pytest.approx(played.placings[1].rating)
    assert played.placings[1].rating > played.placings[2].rating + 400


def test_a_trace_is_the_first_evaluated_race():
    traced = first_race(load_agent("sensible"), seed=2, rules="ring")
    assert traced.scores[-1, 0] == evaluate("sensible", seed=2, rules="ring").scores[0]
    gaps = np.linalg.norm(traced.cars[1:, 0, 0, :2] - traced.waypoints[:-1, 0], axis=1)
    assert np.array_equal(gaps <= 20, np.diff(traced.scores[:, 0]))


def write_run(folder, scores, **settings):
    run = Run(folder)
    run.begin(
        "train",
        {
            "settings": {"algorithm": "ppo", "hidden": [8], "env": "CarRace-v0", "rules": "ring"}
            | settings,
            "versions": {},
        },
    )
    points = [
        {"steps": 10 * n, "seconds": n + s, "solo": s, "sensible": 0, "combined": 2 * s}
        for n, s in enumerate(scores)
    ]
    run.save_history(points)
    return folder


def test_curves_of_one_method_are_labelled_by_what_differs(tmp_path):
    runs = [
        write_run(tmp_path / str(g), [0, 1], seed=0, model={"gamma": g, "n": 1}) for g in (0.5, 0.9)
    ]
    labels = [curve.label for curve in learning_curves(runs)]
    assert labels == ["PPO, 8-neuron MLP, gamma=0.5", "PPO, 8-neuron MLP, gamma=0.9"]


def test_curves_from_before_and_after_an_edit_are_told_apart(tmp_path):
    runs = [
        write_run(
            tmp_path / name, [0, 1], seed=0, reward={"function": "mine", "behaviour": [found]}
        )
        for name, found in (("before", 1.5), ("after", 2.5))
    ]
    labels = [curve.label for curve in learning_curves(runs)]
    assert labels == ["PPO, 8-neuron MLP, as in before", "PPO, 8-neuron MLP, as in after"]


def test_curves_group_runs_that_differ_only_in_seed(tmp_path):
    runs = [write_run(tmp_path / str(seed), [0, 3 + seed], seed=seed) for seed in range(3)]
    other = write_run(tmp_path / "other", [1, 2], seed=0, algorithm="dqn")
    ppo, dqn = learning_curves([*runs, other])
    assert (ppo.label, ppo.seeds, ppo.steps, ppo.seconds) == (
        "PPO, 8-neuron MLP",
        [0, 1, 2],
        [0, 10],
        [0, 5],
    )
    assert (ppo.mean, dqn.margin) == ([0, 4], [None, None])
    assert ppo.margin[1] == pytest.approx(4.303 / 3**0.5, abs=1e-3)  # Student's t for 2 degrees
    with pytest.raises(ValueError, match="not two samples"):
        learning_curves([runs[0], runs[0]])
    with pytest.raises(ValueError, match="different games"):
        learning_curves([runs[0], write_run(tmp_path / "cec", [1], seed=0, rules="cec2007")])


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "srcset", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def test_names_stay_text_in_the_report_and_the_csv(tmp_path):
    agents = dict(zip(AWKWARD, map(load_agent, ("sensible", "greedy", "random")), strict=True))
    result = compare(agents, races=40, tournament=True)
    result.save_html(tmp_path / "r.html", curves=[write_run(tmp_path / "run", [1, 2], seed=0)])
    result.save_csv(tmp_path / "r.csv")
    page, in_a_notebook = Page((tmp_path / "r.html").read_text()), Page(result._repr_html_())
    assert "script" not in in_a_notebook.tags
    assert all(name in in_a_notebook.texts and name in str(result) for name in AWKWARD)
    assert page.tags.count("script") == 2  # the player, and the races for it
    assert set(AWKWARD) <= set(page.texts)
    assert [link[:22] for link in page.links] == ["data:image/png;base64,"] * 4
    rows = list(csv.DictReader(io.StringIO((tmp_path / "r.csv").read_text("utf-8-sig"))))
    assert [row["name"] for row in rows] == ["'=1+1", *AWKWARD[1:]]
    assert float(rows[0]["solo_mean"]) == carrace_gym.evaluate("sensible", races=40).scores.mean()


def test_intervals_on_a_pool_are_by_circuit():
    race = {"circuit": "generated-0..9", "races": 300, "wall_penalty": 0}
    result = evaluate("follower", **race)
    means = [result.scores[result.circuits == index].mean() for index in range(10)]
    by_circuit = stats.t.ppf(0.975, 9) * stats.sem(means)
    assert result.score.margin == pytest.approx(by_circuit, rel=0.2)
    assert by_circuit > 4 * 1.96 * stats.sem(result.scores)
    progress = carrace_gym.behaviour("follower", **race)["progress"]
    compared = compare(["follower", "careful"], tournament=True, **race)
    assert progress.margin == compared[0].results["solo"].score.margin == result.score.margin
    for lead in (
        compared.summary()["differences"][0]["lead"],
        vars(compared.tournament.matches[0].lead),
    ):
        assert lead["margin"] > 3 * 1.96 * lead["std"] / 300**0.5
    assert "by circuit" in " ".join(str(compared).split())


@pytest.mark.parametrize("handicap", [{"reaction_delay": 6}, {"noise": {"angle_std": 2.0}}])
def test_a_match_puts_noise_and_limits_on_both_cars(handicap):
    twins = tournament({"a": "ppo", "b": "ppo"}, races=50, **handicap).matches[0]
    assert twins.lead.mean == 0
    assert (
        twins.first_score.mean
        < tournament({"a": "ppo", "b": "ppo"}, 50).matches[0].first_score.mean
    )
    gap = carrace_gym.balance("ppo", "ppo", 400, **handicap).summary()["score_gap"]
    assert abs(gap["mean"]) < 2 * gap["margin"]


def test_an_unbeaten_series_leaves_its_win_gap_some_doubt():
    gap = carrace_gym.balance("champion", "random", 100).summary()["win_gap"]
    assert gap["mean"] == 1
    assert gap["margin"] == pytest.approx(2 * (1 - stats.binomtest(100, 100).proportion_ci().low))


def test_results_print_as_tables_that_say_who_was_trained_otherwise():
    def words(result):
        return " ".join(str(result).split())

    compared = compare(["neural", "ppo", "greedy"], races=5)
    assert compared.provenance.trained_otherwise == {
        "neural": "rules ring, opponents solo sensible self"
    }
    assert f"ppo {compared[0].results['solo'].score}" in words(compared)
    assert "5 races a score, seed 0, rules cec2007, 1,000 steps" in words(compared)
    under_ring = words(evaluate("neural", "ppo", 5, rules="ring", key_hold=2))
    assert "rules ring, key hold 2, 1,000 steps" in under_ring
    assert "ppo (rules cec2007, key hold 1)" in under_ring
    assert "Rating" in tournament(["ppo", "greedy"], 5)._repr_html_()


def test_ctrl_c_ends_the_races_that_are_under_way():
    """One block drives greedy and is soon done; the other drives the planner."""

    def interrupt(_races):
        raise KeyboardInterrupt

    agents = [load_agent("greedy")] * 32 + [load_agent("planner:rounds=4")] * 32
    config = RaceConfig(max_episode_steps=100_000)
    (rollout,) = Schedule(agents, [None] * 64, np.arange(64, dtype=np.uint64), config).started()
    with pytest.raises(KeyboardInterrupt):
        rollout.run(2, interrupt)
    assert rollout.steps[-1] < config.steps
