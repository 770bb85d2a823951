from tests.agents.conftest import observations as observations
