"""A class's tournament, in which some entries fail."""

import csv
import json
from pathlib import Path

import psutil
import pytest

import carrace_gym
from carrace_gym import compare, evaluate, tournament
from carrace_gym.cli import main
from carrace_gym.evaluation.entries import named_entries
from carrace_gym.evaluation.tournament import checked_match_races
from tests.entries import COUNTING, GREEDY, SMOOTH, written
from tests.evaluation.test_comparing import Page

FAULTS = {
    "raises": ("def drive(seen):\n    return {}['<u>']", "KeyError: '<u>' (line 2)"),
    "nonsense": ("def drive(seen):\n    return 'left'", "not 'left'"),
    "exits": ("import sys\ndef drive(seen):\n    sys.exit(0)", "it called exit(0) (line 3)"),
    "dies": ("import os\ndef drive(seen):\n    os._exit(7)", "its process exited with status 7"),
    "hangs": ("def drive(seen):\n    while True: pass", "did not answer within 8 s"),
    "asks": ("name = input()\n" + GREEDY, "EOFError"),
    "family": (
        "import carrace_gym\nclass Wild(carrace_gym.Family):\n    @staticmethod\n"
        "    def drive(buffers, start, stop, genome):\n        buffers.action[0] = 9\n"
        "agent = carrace_gym.Controller(Wild())",
        "chose the action 9",
    ),
    "typo": ("def drive(seen)\n    return 7", "SyntaxError"),
    # It fails only from the second seat, and so only in the round robin.
    "late": (
        "def drive(seen):\n    assert seen.speed != 0 or seen.orientation == 0\n    return 7",
        "AssertionError",
    ),
}
GOOD = {"ann": GREEDY + "print('hello')", "bob": COUNTING, "cy": SMOOTH}
SHORT = {"max_episode_steps": 200}


@pytest.fixture(autouse=True)
def _with_entries(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in GOOD.items():
        written(f"entries/{name}.py", text)


def test_each_failure_is_named_and_the_rest_goes_on_as_if_alone(capfd):
    good = [f"entries/{name}.py" for name in GOOD]
    for name, (text, _) in FAULTS.items():
        written(f"entries/{name}.py", text)
    line = "compare entries/*.py --tournament --html r.html --csv r.csv --races 3 --time-limit 8"
    assert main([*line.split(), "--max-episode-steps", "200", "--json"]) == 0
    printed = json.loads(capfd.readouterr().out)
    assert not any(
        "carrace_gym.runtime.worker" in each.cmdline() for each in psutil.Process().children()
    )

    assert {Path(name).stem for name in printed["forfeits"]} == FAULTS.keys()
    for name, (_, error) in FAULTS.items():
        assert error in printed["forfeits"][f"entries/{name}.py"]
    for row in printed["agents"]:
        assert row["combined"] == vars(evaluate(row["name"], "combined", 3, **SHORT).score)
    alone = tournament(good, races=3, threads=1, **SHORT)
    assert printed["matches"] == json.loads(json.dumps(alone.summary()["matches"]))

    page = Page(Path("r.html").read_text())
    assert set(printed["forfeits"].values()) <= set(page.texts)
    assert "u" not in page.tags
    rows = list(csv.DictReader(Path("r.csv").read_text("utf-8-sig").splitlines()))
    assert {row["name"]: row["forfeit"] for row in rows if row["forfeit"]} == printed["forfeits"]


def test_an_entry_that_is_merely_too_slow_or_hangs_as_it_loads_forfeits():
    written("slow.py", "import time\ndef drive(seen):\n    time.sleep(0.05)\n    return 7")
    written("stuck.py", "import time\ntime.sleep(600)")
    result = compare({"slow": "slow.py", "stuck": "stuck.py", "ours": "greedy"}, 2, time_limit=2)
    assert result.forfeits == {
        "slow": "it spent on one race over 2 s",
        "stuck": "it did not answer within 2 s",
    }
    assert [standing.name for standing in result] == ["ours"]
    assert "it did not answer within 2 s" in str(result)


def test_files_meet_functions_and_random_entries_repeat_on_any_count_of_cores():
    dice = "import os, random\nos.chdir('entries')  # which must not mislead the next entry\n"
    written("dice.py", dice + "def drive(seen):\n    return random.choice([6, 7, 8])")
    agents = {"dice": "dice.py", "cy": "entries/cy.py", "mine": lambda seen: 7, "ppo": "ppo"}
    ticks = []
    one = tournament(agents, 4, threads=1, progress=ticks.append, **SHORT)
    assert one.matches == tournament(agents, 4, threads=2, **SHORT).matches
    assert (one.placings[0].name, sum(ticks)) == ("ppo", 6 * 2 * 4)


def test_a_large_class_gets_shorter_matches_unless_races_are_given():
    entries = named_entries({str(number): "entries/ann.py" for number in range(30)})
    assert [checked_match_races(entries, races) for races in (None, 100)] == [34, 100]
    assert checked_match_races(named_entries(dict.fromkeys("abcdef", "greedy")), None) == 500


def test_an_error_that_is_no_valid_text_spoils_no_file(tmp_path):
    (tmp_path / "odd.py").write_text("def drive(seen):\n    raise RuntimeError('\\udcff')")
    result = carrace_gym.compare([tmp_path / "odd.py", "greedy", "sensible"], 2, tournament=True)
    result.save_csv(tmp_path / "marks.csv")
    result.save_html(tmp_path / "class.html")
    for name in ("marks.csv", "class.html"):
        assert r"RuntimeError: \udcff" in (tmp_path / name).read_text(encoding="utf-8")
