import os

import pytest
from hypothesis import settings

from carrace_gym.agents.families.table import EVOLVABLE, FAMILIES
from carrace_gym.evolve.metrics import METRICS
from carrace_gym.evolve.optimisers.table import OPTIMISERS
from carrace_gym.learn.settings import LEARNERS

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["OMP_NUM_THREADS"] = "1"  # the tests run side by side, and idle threads spin

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _forget_what_a_test_adds():
    tables = [
        (table, dict(table)) for table in (FAMILIES, EVOLVABLE, OPTIMISERS, METRICS, LEARNERS)
    ]
    yield
    for table, before in tables:
        table.clear()
        table.update(before)
