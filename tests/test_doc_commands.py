"""The docs' `carrace` commands, run page by page as written, but with tiny runs and few races."""

import glob
import itertools
import json
import re
import shlex
from pathlib import Path

import imageio_ffmpeg
import pytest
from PIL import Image

from baselines.publish import PAGES
from carrace_gym.cli import main, make_app
from carrace_gym.evolve.front import Front
from carrace_gym.human import game
from carrace_gym.runs.settings import RunSettings
from carrace_gym.runtime import plugins
from tests.entries import GREEDY, written
from tests.functions import users

MOST = {
    "generations": 2,
    "races": 1,
    "selection_races": 2,
    "curve_races": 2,
    "steps": 1,
    "n_envs": 32,
}
OUTPUTS = ("--out", "--html", "--csv", "--plot", "--diagram", "--traces", "--merge", "--record")
FEW_RACES = ("compare", "evaluate", "balance", "habits", "analyse", "ensemble", "circuits")
# These need a cluster, hours or people. Other tests run them; here they are only parsed.
PARSED_ONLY = re.compile(r"--scheduler|reproduce \w|believability|benchmark")
PLUGIN = "import carrace_gym\ncarrace_gym.add_objective('calm_points', lambda s: s.habits.score)"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if line.startswith("carrace ")]


def assert_has_content(path):
    if path.is_dir():
        files = [*path.rglob("*.json"), *path.rglob("*.race")]
        assert {json.loads(file.read_text())["format"][:11] for file in files} == {"carrace-gym"}
    elif path.suffix in (".png", ".gif"):
        with Image.open(path) as picture:
            assert len(picture.convert("L").getcolors()) > 20
    elif path.suffix == ".mp4":
        assert imageio_ffmpeg.count_frames_and_secs(path)[0] > 1
    else:
        marks = {".json": '"format"', ".csv": ",", ".html": "</html>", ".svg": "</svg>"}
        assert marks[path.suffix] in path.read_text(encoding="utf-8")


def expanded(word):
    return sorted(glob.glob(word)) or [word]  # noqa: PTH207 (as a shell does, it skips hidden files)


@pytest.fixture
def _in_miniature(tmp_path, monkeypatch):
    check_task, unlike = RunSettings.__post_init__, Front.unlike

    def shrink(task):
        for name in MOST.keys() & vars(task).keys():
            object.__setattr__(task, name, min(getattr(task, name), MOST[name]))
        check_task(task)

    def two_races(races, on_finish, fps=None):
        for make in itertools.islice(races, 2):
            race = make()
            while not race.finished:
                race.step([7, 7])
            on_finish(race)

    monkeypatch.setattr(RunSettings, "__post_init__", shrink)
    monkeypatch.setattr(Front, "unlike", lambda front, count, keep: unlike(front, 1, keep))
    monkeypatch.setattr(game, "show_races", two_races)
    monkeypatch.setattr(plugins, "_PLUGINS", {})
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("_in_miniature")
@pytest.mark.parametrize(
    "page", list(filter(commands, PAGES)), ids=lambda page: "/".join(page.parts[-2:])
)
def test_the_commands_run(page, capsys):
    Path("Monza.csv").write_text("".join(blocks(page, "text")))
    Path("steps.toml").write_text("".join(blocks(page, "toml")).replace("[0, 1, 2]", "[0]"))
    for name in ("ann", "bo"):
        written(f"entries/{name}.py", GREEDY)
    written("alice.py", GREEDY)
    written("mine.py", Path(users.__file__).read_text() + PLUGIN)
    for line in commands(page):
        _, verb, *words = shlex.split(line, comments=True)
        words = [each for word in words for each in expanded(word)]
        if PARSED_ONLY.search(line):
            make_app().parse_args([verb, *words], exit_on_error=False)
            continue
        if "--races" in words:
            words[words.index("--races") + 1] = "4"
        elif verb in FEW_RACES:
            words += ["--races", "4"]
        words += ["--max-episode-steps", "30"] * (verb == "watch" and "--out" in words)
        status, printed = main([verb, *words]), capsys.readouterr()
        assert status == 0, (line, printed.err)
        outputs = [Path(word) for option, word in itertools.pairwise(words) if option in OUTPUTS]
        assert printed.out.strip() or outputs, line
        for path in outputs:
            assert_has_content(path)
