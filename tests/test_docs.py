import re

import pytest
from stable_baselines3 import PPO

from baselines.publish import PAGES, with_tables

EXAMPLES = {
    page.name: blocks
    for page in PAGES
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    learn = PPO.learn
    monkeypatch.setattr(PPO, "learn", lambda model, steps: learn(model, min(steps, 2000)))
    exec(compile("\n".join(EXAMPLES[page]), page, "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_match_the_committed_results_and_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    assert with_tables(text) == text
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists()
