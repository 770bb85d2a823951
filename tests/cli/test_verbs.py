import contextlib
import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import imageio_ffmpeg
import pytest
from PIL import Image

import carrace_gym
from carrace_gym.cli import VERBS, main
from carrace_gym.io.run_folder import Run

SMALL = "--generations 3 --population 6 --races 1 --set curve_races=2 --set selection_races=2"


def assert_drawn(svg, *labels):
    text = Path(svg).read_text()
    assert [label for label in labels if label not in text] == []


def test_help_lists_each_verb_under_a_heading(carrace):
    panels = carrace("--help").split("╭─ ")[1:]
    listed = {each.split(" ─")[0]: re.findall(r"^│ (\w+)", each, re.MULTILINE) for each in panels}
    assert listed["Training and evolving"] == ["train", "evolve", "sweep", "benchmark"]
    assert [verb for verbs in listed.values() for verb in verbs] == VERBS
    assert len(VERBS) == 23


@pytest.mark.parametrize("verb", VERBS)
def test_each_verb_has_help_and_json(capsys, verb):
    assert main([verb, "--help"]) == 0
    assert "--json" in capsys.readouterr().out


def test_the_main_job(carrace):
    table = carrace("demo --quick --circuit oval")
    assert all(
        word in table for word in ("new evolved", "new learned", "circuit-ppo", "follower", "±")
    )
    carrace("train ppo --steps 64 --set n_envs=32 --set curve_races=2")
    result = carrace("compare a=runs/ppo b=runs/ppo/model.zip --races 20 --json")
    assert result["differences"][0]["lead"]["std"] == 0


def test_evaluate_prints_what_the_function_returns(carrace):
    printed = carrace("evaluate greedy --env CarRaceDuel-v0 --races 9 --seed 4 --seat 1 --json")
    result = carrace_gym.evaluate("greedy", "sensible", races=9, seed=4, seat=1)
    assert (printed["scores"], printed["seeds"]) == (result.scores.tolist(), result.seeds.tolist())
    assert str(result.score) in carrace("evaluate greedy sensible --races 9 --seed 4 --seat 1")
    alone, noisy = (
        carrace(f"evaluate greedy --env {e} --json") for e in ("CarRace-v0", "CarRaceNoisy-v0")
    )
    assert alone["scores"] != noisy["scores"]


def test_options_override_a_recipe_and_each_run_gets_its_own_folder(carrace):
    recipe = 'family = "mlp"\nseed = 4\nrules = "ring"\n[optimiser_settings]\nstep = 0.5\n'
    Path("r.toml").write_text(recipe, encoding="utf-8-sig", newline="\r\n")
    line = f"evolve --recipe r.toml --seed 5 {SMALL}"
    line += " --set family_settings.hidden=[2] --set optimiser=cma"
    first, second = (carrace(f"{line} --opponents solo self --json") for _ in range(2))
    assert [Path(each["agent"]).parent.name for each in (first, second)] == ["mlp", "mlp-2"]
    settings = first["settings"]
    assert (settings["seed"], settings["rules"], settings["opponents"]) == (
        5,
        "ring",
        ["solo", "self"],
    )
    assert settings["optimiser_settings"] == {"population": 6, "step": 0.5, "diagonal": None}
    assert carrace("agents runs/mlp --json")[0]["genes"] == 29 * 2 + 3 * 9


def test_compare_writes_its_files_but_never_over_others(carrace):
    carrace(f"evolve {SMALL}")
    line = "compare [red]x=greedy runs/tactical --races 9 --curves runs/tactical"
    line += " --html r.html --csv r.csv"
    assert "[red]x" in carrace(line)
    assert "Learning curves" in Path("r.html").read_text()
    Path("r.csv").write_text("mine")
    assert "exists already" in carrace(line, status=1)
    assert Path("r.csv").read_text() == "mine"
    assert len(carrace(f"{line} --overwrite --json")["curves"]) == 1

    alone = carrace("compare --curves runs/tactical --html curves.html --json")
    assert list(alone) == ["measure", "curves"]
    assert "Learning curves" in Path("curves.html").read_text()
    assert "champion" not in Path("curves.html").read_text()


def test_record_watch_and_export(carrace, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    Path("track.csv").write_text("X;Y\n250,5;180\n100;100\n")
    line = (
        "record ppo auc --out races --races 2 --seed 5 --waypoints track.csv --max-episode-steps 30"
    )
    made = carrace(f"{line} --json")
    assert [(race["seed"], race["scores"][0]) for race in made] == [(5, 1), (6, 1)]
    watched = carrace(f"watch {made[1]['file']} --out a.gif --diagram a.svg --json")
    assert watched[0]["scores"] == made[1]["scores"]
    with Image.open("a.gif") as gif:
        assert (gif.n_frames, gif.size, gif.info["duration"]) == (31, (640, 720), 50)
    assert "1 : 0" in Path("a.svg").read_text()
    carrace("watch races --out a.mp4 --speed 2")
    assert imageio_ffmpeg.count_frames_and_secs("a.mp4")[0] == 31
    assert "exists already" in carrace("watch races --out a.mp4", status=1)
    assert "give it alone" in carrace("watch races --rules ring --out b.gif", status=1)
    assert carrace("export races --dataset cli-v0 --json")["steps"] == 60


def test_balance_prints_tables_and_draws(carrace):
    text = carrace("balance adc:learning_rate=0.3 auc --races 50 --plot b.svg")
    assert all(
        words in text for words in ("win gap", "What auc ends a race with", "lose: blocking")
    )
    assert_drawn("b.svg", "against auc, 50 races", "score gap", "what auc ends a race with")
    summary = carrace("balance sensible greedy --races 50 --json")
    assert summary["won"] == carrace_gym.balance("sensible", "greedy", 50).summary()["won"]


def test_imitate_comes_close_to_the_habits_of_recordings(carrace):
    carrace("record humanlike --out races --races 3 --seed 0")
    fitted = carrace("imitate races --json")
    shown = carrace("habits runs/imitation races h1h --target races --plot h.svg --json")
    assert_drawn("h.svg", f"h1h: {shown['h1h']['score']:.1f} points", "Histo2")
    assert shown["runs/imitation"]["errors"] == fitted["errors"]
    assert shown["races"]["errors"] == [0, 0]
    assert sum(fitted["errors"]) < sum(shown["h1h"]["errors"]) / 10
    assert "Histo2" in carrace("habits human-1 greedy --races 2")


def test_a_front_is_listed_plotted_and_picked_from(carrace):
    assert "carrace front" in carrace(
        f"evolve tanh --optimiser nsga2 --objectives score histo2 {SMALL}"
    )
    members = carrace("front runs/tanh --plot f.svg --json")["runs/tanh"]
    assert_drawn("f.svg", "histo2", "score")
    for choice, member in (("human", members[-1]), ("best", members[0]), ("99.5", members[0])):
        line = f"front runs/tanh --pick {choice} --out a.json --overwrite --json"
        assert carrace(line)["runs/tanh"] == [member]
    assert carrace("agents a.json --json")[0]["made"]["method"] == "nsga2"


def test_a_study_is_written_once_and_its_ratings_are_read(carrace):
    carrace("study mine=greedy h1l --clips 3")
    key = json.loads(Path("study.key.json").read_text())
    Path("r.csv").write_text("".join(f"{key['study']},x,5,1,{clip},2\n" for clip in key["clips"]))
    assert "0.750" in carrace("believability study.key.json r.csv")
    assert "exists already" in carrace("study greedy h1l", status=1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate sensibel", "Did you mean 'sensible'"),
        ("evaluate greedy --races 0", "races must be"),
        ("compare greedy greedy", "Two agents"),
        ("compare greedy --tournament", "at least two"),
        ("evolve --set populaton=3", "Unknown evolution setting"),
        ("watch greedy --out a.avi", "Allowed: .html, .htm, .gif, .mp4"),
        ("play greedy --two-players", "not both"),
        ("evolve --set races", "KEY=VALUE"),
        ("evolve --recipe none.toml", "none.toml"),
        ("evolve --resume nowhere", "not a run's folder"),
        ("train --resume x --steps 5", "give only --resume"),
    ],
)
def test_mistakes_get_one_line(carrace, line, message):
    assert message in carrace(line, status=1).splitlines()[-1]
    assert not Path("runs").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_process_resumes_to_the_same_agent(carrace, stop):
    line = f"evolve {SMALL.replace('generations 3', 'generations 600')}"
    program = (
        "import signal, sys, carrace_gym.runs.loop as runs; runs.CHECKPOINT_SECONDS = 0.01; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); "
        "from carrace_gym.cli import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", program, *line.split(), "--out", "stopped"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not Run("stopped").history():
            time.sleep(0.005)
        # Python drops a Ctrl-C that lands in a finaliser, and a user would press it again.
        while process.poll() is None:
            process.send_signal(stop)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(1)
        errors = process.communicate()[1]
    assert not Path("stopped/agent.json").exists()
    assert stop == signal.SIGKILL or "carrace evolve --resume stopped" in errors
    carrace("evolve --resume stopped")
    carrace(f"{line} --out whole")
    assert Path("stopped/agent.json").read_bytes() == Path("whole/agent.json").read_bytes()


def test_the_verbs_on_circuits(carrace):
    carrace("circuits generated-4 --out mine.csv --plot mine.svg")
    assert_drawn("mine.svg", "generated-4")
    (listed,) = carrace("circuits mine.csv --agents follower --races 3 --json")
    printed = carrace("evaluate follower --circuit generated-4 --races 3 --json")
    assert listed["scores"]["follower"] == printed["score"]
    assert "Race it with no circuit" in carrace("evaluate ppo --circuit oval", status=1)
    carrace("train --circuit oval --steps 200 --set n_envs=16 --set curve_races=2 --out learned")
    carrace(f"evolve --circuit oval {SMALL} --out bred")
    table = carrace(
        "compare learned bred --circuit oval --races 4 --curves learned bred --html r.html"
    )
    assert all(word in table for word in ("v follower", "Mean score", "on oval", "Round robin"))
    carrace(
        "watch fast follower --circuit mine.csv --max-episode-steps 9 --out a.gif "
        "--diagram a.svg --record kept"
    )
    assert_drawn("a.svg", "fast: ", "follower: ")
    Path("mine.csv").unlink()
    assert carrace("watch kept --out b.gif --json")[0]["drivers"] == ["fast", "follower"]
    assert Path("a.gif").read_bytes() == Path("b.gif").read_bytes()


@pytest.mark.parametrize("options", ["", "--actions continuous --frame-skip 2 --rangefinders 3"])
def test_the_advice_after_a_run_on_one_circuit_has_a_yardstick_on_each_circuit(carrace, options):
    line = "train --circuit oval --steps 200 --set n_envs=16 --set curve_races=2 --out learned"
    printed = carrace(f"{line} {options}")
    for circuit in ("oval", "generated-1000..1019"):
        alone = carrace(f"evaluate follower --circuit {circuit} --races 2 {options} --json")
        assert f"follower scores {alone['score']['mean']:.1f}." in printed


def test_from_fronts_to_a_pool_and_an_ensemble(carrace):
    objectives = "--circuit oval bean --objectives progress min:wall_collisions max:driving_changes"
    for seed in (0, 1):
        carrace(
            f"evolve tree {objectives} {SMALL.replace('6', '30')} --seed {seed} --out run-{seed}"
        )
    assert Run("run-0").history()[-1]["hypervolume"] > 0
    carrace("front run-0 run-1 --merge both.json --plot both.svg")
    assert_drawn("both.svg", "wall_collisions", "driving_changes")
    pool = carrace("pool both.json --count 3 --keep 0 --out pool --json")
    assert len({carrace_gym.load_agent(file).genome.tobytes() for file in pool}) == 3
    assert "exists already" in carrace("pool both.json --count 1 --keep 0 --out pool", status=1)
    carrace("pool both.json --count 1 --keep 0 --out pool --overwrite")
    assert [file.name for file in Path("pool").iterdir()] == ["driver-1.json"]
    printed = carrace("analyse both.json --circuit oval --races 3 --plot use.svg --traces t.svg")
    assert_drawn("use.svg", "times named", "correlation with steer")
    assert_drawn("t.svg", "both.json: ")
    assert all(word in printed for word in ("wall_collisions", "waypoint_angle", "steer = "))
    refusal = carrace("ensemble both.json --circuit oval --test-circuit bean --out p.json", 1)
    assert "evolved on bean, so it is not held out" in refusal
    circuits = "--circuit oval --test-circuit eight --races 8 --beside follower"
    rows = carrace(f"ensemble both.json --count 2 --keep 0 {circuits} --out picker.json --json")
    assert [row["name"] for row in rows][2:5] == [
        "random pick",
        "follower",
        "best pick in hindsight",
    ]


def test_imitating_recordings_of_a_circuit(carrace):
    carrace("record follower:pace=0.75:slack=0.08 --circuit bean --races 1 --seed 0 --out mine")
    printed = carrace("imitate mine --generations 3 --json")
    assert carrace_gym.load_agent(printed["agent"]).family.name == "elman"
    again = carrace_gym.imitate(carrace_gym.load_recordings("mine"), "again", {"generations": 3})
    assert again.results.items() <= printed.items()
    assert f"Its progress is {printed['score']['mean']:.2f}" in str(again)
    assert again.agent.genome.tolist() == carrace_gym.load_agent(printed["agent"]).genome.tolist()


@pytest.mark.parametrize("verb", ["evaluate", "analyse", "balance"])
def test_an_opponent_is_given_by_place(carrace, verb):
    line = f"{verb} greedy {{}} --races 3 --json"
    assert carrace(line.format("combined")) != carrace(line.format("sensible"))


def test_compare_takes_a_track_and_a_length(carrace):
    race = "--waypoints track-2 --max-episode-steps 200 --races 3 --json"
    (row,) = carrace(f"compare ppo {race}")["agents"]
    assert row["solo"] == carrace(f"evaluate ppo {race}")["score"]


def test_agents_lists_the_main_ones_and_with_all_the_rest(carrace):
    main_ones, every = (
        [each["name"] for each in carrace(f"agents {k} --json")] for k in ("", "--all")
    )
    assert len(main_ones) == 13
    assert set(main_ones) < set(every) == set(carrace_gym.agent_names())
    assert f"--all lists all {len(every)}" in carrace("agents")
