"""Every verb that races takes the env's options and a user's own code, and says what it raced."""

import csv
import dataclasses
import json
from pathlib import Path

import pytest

import carrace_gym
from carrace_gym import RaceConfig, evaluate, load_recordings, run_evolution
from carrace_gym.cli import main
from carrace_gym.cli.options import RaceFlags
from carrace_gym.io.run_folder import Run
from carrace_gym.runs import loop
from tests.cli.test_verbs import SMALL
from tests.entries import GREEDY, written
from tests.evolve.test_evolution import SMALL as SMALL_SETTINGS
from tests.evolve.test_evolution import stop_at

RACING_VERBS = "evaluate compare balance habits analyse circuits ensemble play watch record study"
RACING_VERBS += " evolve train imitate demo"
OPTIONS = (
    "--rules ring --waypoints track-2 --noise angle_std=0.5 --no-next-waypoint-visible "
    "--reaction-delay 2 "
    "--key-hold 3 --seat 1 --max-episode-steps 300"
)
RACE = {"rules": "ring", "waypoints": "track-2", "noise": {"angle_std": 0.5}, "seat": 1}
RACE |= {
    "next_waypoint_visible": False,
    "reaction_delay": 2,
    "key_hold": 3,
    "max_episode_steps": 300,
}
WORDS = (
    "rules ring, waypoints track-2, noise angle_std=0.5, next waypoint hidden, reaction delay 2, "
    "key hold 3, 300 steps, seat 1"
)
TINY_TRAINING = "--steps 64 --set n_envs=16 --set curve_races=2"


@pytest.mark.parametrize("verb", RACING_VERBS.split())
def test_each_verb_that_races_lists_every_option_of_a_race(verb, capsys):
    names = {field.name for field in dataclasses.fields(RaceFlags)}
    assert names - {"env"} == RaceConfig().options().keys()
    main([verb, "--help"])
    shown = "".join(capsys.readouterr().out.replace("│", "").split())
    assert all(f"--{name.replace('_', '-')}"[:16] in shown for name in (*names, "plugin"))


def test_the_options_reach_the_races_of_a_users_file_and_are_reported(carrace):
    written("alice.py", GREEDY + "print('hello')")
    true, duel = (evaluate("greedy", rival, races=4, **RACE) for rival in (None, "sensible"))
    assert true.score.mean != evaluate("greedy", races=4).score.mean

    def run(line):
        assert WORDS in " ".join(carrace(f"{line} --races 4 {OPTIONS}").split())
        return carrace(f"{line} --races 4 {OPTIONS} --json")

    evaluated, compared = run("evaluate alice.py"), run("compare alice.py --csv r.csv --overwrite")
    analysed, habits = run("analyse alice.py"), run("habits alice.py")["alice.py"]
    assert evaluated["score"] == compared["agents"][0]["solo"] == vars(true.score)
    assert analysed["measures"]["progress"]["mean"] == true.score.mean
    assert habits["score"] == pytest.approx(true.score.mean * 1000 / 300)
    balanced = run("balance alice.py sensible")
    assert balanced["opponent_score"] != vars(duel.opponent_score)  # it has the limits too
    for printed in (compared, analysed, habits, balanced):
        assert printed["conditions"] == evaluated["conditions"]
    (row,) = csv.DictReader(Path("r.csv").read_text("utf-8-sig").splitlines())
    assert (row["waypoints"], row["max_episode_steps"], row["key_hold"]) == ("track-2", "300", "3")

    line = f"record alice.py sensible --races 1 --seed {duel.seeds[0]} --out kept {OPTIONS} --json"
    assert carrace(line)[0]["scores"] == [duel.scores[0], duel.opponent_scores[0]]
    assert load_recordings("kept")[0].config == RaceConfig(**RACE)
    carrace(f"study alice.py greedy {OPTIONS}")
    assert json.loads(Path("study.key.json").read_text())["conditions"] == evaluated["conditions"]
    assert carrace("agents alice.py --json")[0]["family"] == "Python"


def test_on_a_circuit_the_reports_say_so(carrace):
    printed = carrace("evaluate follower --circuit bean --races 2 --json")
    assert (printed["env"], printed["circuit"]) == ("CarRaceCircuit-v2", ["bean"])
    carrace("compare follower --env CarRaceCircuit-v0 --races 2 --csv r.csv")
    (row,) = csv.DictReader(Path("r.csv").read_text("utf-8-sig").splitlines())
    assert (row["circuit"], row["max_episode_steps"]) == ("bean", "700")
    assert "on oval, 700 steps" in carrace(
        "balance follower fast --circuit oval --races 4 --plot b.png"
    )
    (listed,) = carrace("circuits oval --agents follower --races 2 --noise 0.1 --json")
    assert listed["scores"]["follower"] == vars(
        evaluate("follower", None, 2, circuit="oval", noise=0.1).score
    )


@pytest.mark.parametrize("options", ["", "--circuit oval", "--env CarRaceDuel-v0"])
def test_train_and_evolve_have_one_default_task(carrace, options):
    evolved = carrace(f"evolve {SMALL} {options} --json")["settings"]
    trained = carrace(f"train {TINY_TRAINING} {options} --json")["settings"]
    task = [field.name for field in dataclasses.fields(RaceFlags)] + ["opponents"]
    assert [evolved[name] for name in task] == [trained[name] for name in task]
    if "Duel" not in options:
        assert carrace(f"compare runs/* {options} --races 2 --json")["trained_otherwise"] == {}


def test_the_hint_after_a_run_races_the_users_agent_under_its_conditions(carrace):
    hint = carrace(f"evolve {SMALL} {OPTIONS} --out neural").partition("To race it: carrace ")[2]
    printed = carrace(f"{hint} --races 3 --json")
    assert printed["agents"][0]["solo"] == vars(evaluate(Path("neural"), races=3, **RACE).score)
    assert printed["trained_otherwise"] == {}
    assert "both a built-in agent and a path" in carrace("compare neural", status=1)
    assert len(carrace("compare --races 1 --max-episode-steps 5 --json")["agents"]) == 11


def test_a_resumed_run_keeps_the_files_that_it_began_with(carrace, monkeypatch):
    written("track.csv", "x,y\n350,50\n50,200\n")
    carrace_gym.save_agent(carrace_gym.load_agent("greedy"), "rival.json")
    settings = SMALL_SETTINGS | {"waypoints": "track.csv", "opponents": ["rival.json"]}
    whole = run_evolution("whole", settings)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        run_evolution("broken", settings, report=stop_at(0.2))
    written("track.csv", "x,y\n1,1\n")
    Path("rival.json").unlink()
    monkeypatch.chdir("whole")
    assert carrace("evolve --resume ../broken --json")["settings"] == whole.made["settings"]
    assert Path("../broken/agent.json").read_bytes() == Path("agent.json").read_bytes()


def test_no_data_file_runs_the_code_that_it_names(carrace):
    written("alice.py", GREEDY + "open('ran', 'w').close()")
    short = f"{SMALL} --max-episode-steps 20 --objectives score histo1"
    carrace(f"evolve {short} --opponents alice.py --out run")
    assert Run("run").describe()["settings"]["opponents"] == ["alice.py"]
    for file in ("run/agent.json", "ran"):
        Path(file).unlink()
    written("recipe.toml", 'opponents = ["alice.py:drive"]')
    lines = [
        "evolve --resume run",
        f"evolve --recipe recipe.toml {short}",
        "front run --merge m.json",
    ]
    for line in lines:
        assert "never runs code" in carrace(line, status=1)
        assert not Path("ran").exists()
    for line in lines:
        carrace(f"{line} --plugin alice.py")
    Path("run/agent.json").unlink()
    written("alice.py", "def drive(seen):\n    return 4")
    assert "name the run's copy" in carrace("evolve --resume run --plugin alice.py", status=1)
