import json
import shlex

import pytest

from carrace_gym.cli import main
from carrace_gym.runtime import plugins


@pytest.fixture
def carrace(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives its output, its JSON, or its error."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        monkeypatch.setattr(plugins, "_PLUGINS", {})  # as in a new process
        found, printed = main(shlex.split(line)), capsys.readouterr()
        assert found == status, printed.err
        return (
            printed.err if status else json.loads(printed.out) if "--json" in line else printed.out
        )

    return run
