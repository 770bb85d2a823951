"""What the pages and the bundled files say of how a result came about."""

import pytest

from baselines import train_champion, train_duelist, train_racer
from baselines.publish import ROOT, result, with_tables
from carrace_gym import compare, evaluate, load_agent
from carrace_gym.stats.estimates import estimate


@pytest.mark.parametrize(
    ("name", "stage"),
    [
        ("champion", train_champion.LAST_STAGE),
        ("duelist", train_duelist.LAST_STAGE),
        ("racer", train_racer.LAST_STAGE),
    ],
)
def test_a_bundled_agents_record_is_that_of_its_scripts_last_stage(name, stage):
    agent = load_agent(name)
    assert agent.family.name == "mlp"
    assert stage["model"].items() <= agent.made["settings"]["model"].items()
    assert stage["steps"] <= agent.made["steps"] < 1.01 * stage["steps"]


def test_the_papers_page_shows_that_histo1_is_unsettled_on_the_added_seeds():
    runs = result("noise")["fronts"]["histo1"]
    plain, noisy = (own[6:] for own in runs.values() if len(own) == 16)
    gain = estimate(
        [b["hypervolume"] - a["hypervolume"] for a, b in zip(plain, noisy, strict=True)]
    )
    row = f"| {gain} | Not enough evidence |"
    assert row in with_tables("<!-- table added-seeds --><!-- end -->")
    assert row in (ROOT / "docs/papers/index.md").read_text(encoding="utf-8")


def test_a_users_own_tables_say_when_a_script_helps_a_network():
    race = {"races": 2, "circuit": "oval", "max_episode_steps": 5}
    helped = load_agent("racer", family="rescued")
    results = evaluate(helped, **race), compare([helped, "follower"], **race)
    assert all("Helped by a script: " in each.tables()[0].note for each in results)
    assert not evaluate("racer", **race).provenance.helped
