"""No work is lost, no record is false, and what cannot be done is refused before it begins."""

import resource
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from carrace_gym.cli.running import folder_for
from carrace_gym.io.run_folder import Run
from tests.cli.test_verbs import SMALL


@pytest.mark.parametrize("name", ["a.mp4", "a.gif"])
def test_a_full_disk_is_reported_and_leaves_the_old_video(carrace, name):
    line = f"watch greedy --seed 0 --max-episode-steps 60 --out {name} --overwrite"
    carrace(line)
    before = Path(name).read_bytes()
    failed = subprocess.run(
        [sys.executable, "-m", "carrace_gym", *line.split()],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)),
        capture_output=True,
        text=True,
    )
    assert (failed.returncode, "Wrote" in failed.stderr) == (1, False)
    assert failed.stderr.splitlines()[-1].startswith("carrace: ")
    assert (Path(name).read_bytes(), list(Path().iterdir())) == (before, [Path(name)])


@pytest.mark.parametrize(
    "line",
    [
        "ensemble none.json --out f/e.json",
        "compare nobody --html f/r.html",
        "balance nobody nobody --plot f/deeper/b.png",
        "front none.json --merge f/m.json",
        "study nobody --out f/study.html",
        "evolve --out f/run",
    ],
)
def test_an_output_that_cannot_be_written_is_the_first_thing_found(carrace, line):
    Path("f").write_text("a file")
    assert "it is not a folder" in carrace(line, status=1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("circuits oval --out same.png --plot ./same.png", "a file of its own"),
        ("compare greedy --csv same --html same", "a file of its own"),
        ("evolve --population 10000 --races 100000", "at most 2,000,000 races"),
        ("evolve --objectives score histo1 --set selection_races=100000", "at most 2,000,000"),
        ("train --set n_envs=500000", "from 1 to 65536"),
        ("train --set n_envs=60000 --set model.n_steps=9000", "at most 10,000,000"),
        ("train dqn --set model.buffer_size=1000000000", "from 1 to 10000000"),
        ("compare --tournament --races 10000000", "races must be"),
        ("habits greedy --races 10000000", "races must be"),
        ("evolve --target human-2", "needs an objective that uses it"),
        ("habits human-1 --rules bogus", "Unknown rules"),
        ("habits human-1 --rules ring", "--rules does not apply"),
        ("circuits oval --key-hold 2", "--key-hold does not apply"),
        ("compare greedy --measure solo", "give --curves"),
        ("front none.json --keep 0.5", "give that too"),
        ("evaluate greedy --noise lots", "--noise is written"),
    ],
)
def test_what_is_too_large_or_would_be_ignored_is_refused(carrace, line, message):
    assert message in carrace(line, status=1)
    assert not list(Path().iterdir())


def test_recordings_that_nothing_would_use_are_refused(carrace):
    carrace("record greedy --races 1 --out mine")
    assert "need an objective that uses them" in carrace(f"evolve {SMALL} --recordings mine", 1)
    assert "does not apply" in carrace("habits mine --rules ring", status=1)


def test_runs_that_start_together_get_a_folder_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with folder_for(None, "neural") as first, folder_for(None, "neural") as second:
        assert (first.name, second.name) == ("neural", "neural-2")


def test_of_runs_that_start_together_in_one_folder_only_one_begins(tmp_path):
    for attempt in range(30):
        run, begun, ready = Run(tmp_path / str(attempt)), [], threading.Barrier(4)

        def begin(seed, run=run, begun=begun, ready=ready):
            ready.wait()
            try:
                run.begin("evolve", {"settings": {"seed": seed}, "versions": {}})
            except (FileExistsError, ValueError):
                return
            begun.append(seed)

        threads = [threading.Thread(target=begin, args=(seed,)) for seed in range(4)]
        for action in ("start", "join"):
            for thread in threads:
                getattr(thread, action)()
        assert begun == [run.settings("evolve")["seed"]]
