from types import SimpleNamespace

import pytest

from carrace_gym import load_agent
from carrace_gym.evaluation import decision_time

CLOCK = SimpleNamespace(seconds=0.0)


def thinker(observation):
    CLOCK.seconds += 1
    return 0


@pytest.mark.parametrize("frame_skip", [1, 2, 4, 8])
def test_work_that_is_done_only_now_and_then_is_spread_over_the_steps(frame_skip, monkeypatch):
    monkeypatch.setattr(decision_time, "time", SimpleNamespace(perf_counter=lambda: CLOCK.seconds))
    cost = decision_time.decision_cost(load_agent(thinker, frame_skip=frame_skip), races=3)
    assert cost == pytest.approx(1 / frame_skip)
