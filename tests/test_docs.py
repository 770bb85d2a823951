import re

import pytest
from stable_baselines3 import PPO

import carrace_gym
from baselines.publish import PAGES, ROOT, result_pages, with_tables
from carrace_gym.sim.presets import ENVS, MULTI_OBJECTIVE_ENV

EXAMPLES = {
    page.relative_to(ROOT).as_posix(): blocks
    for page in PAGES
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    learn = PPO.learn
    monkeypatch.setattr(PPO, "learn", lambda model, steps: learn(model, min(steps, 2000)))
    train = carrace_gym.run_training

    def train_briefly(folder, settings):
        return train(folder, settings | {"steps": min(settings["steps"], 20_000)})

    monkeypatch.setattr(carrace_gym, "run_training", train_briefly)
    exec(compile("\n".join(EXAMPLES[page]), page, "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_match_the_committed_results_and_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    assert with_tables(text) == text
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists()


def test_the_result_pages_match_the_committed_results():
    for path, text in result_pages().items():
        assert path.read_text(encoding="utf-8") == text


def test_the_guides_hold_no_results():
    text = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/guides/*.md"))
    assert text
    assert not re.search("<!-- table|thesis", text)


def test_each_env_id_has_a_page_in_gymnasiums_order():
    headings = ["Description", "Action space", "Observation space", "Rewards", "Starting state"]
    headings += ["Episode end", "Arguments", "Version history"]
    for env_id in [*ENVS, MULTI_OBJECTIVE_ENV]:
        name, _, version = env_id.rpartition("-")
        (page,) = ROOT.glob(f"docs/envs/{name}-v*.md")
        text = page.read_text(encoding="utf-8")
        assert re.findall(r"^## (.*)", text, re.MULTILINE) == headings
        assert text.splitlines()[2].startswith("![")
        assert f"\n- {version}: " in text
