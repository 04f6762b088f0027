import json
import subprocess
import sysconfig
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_directory():
    """Returns the external test data directory. Tests that use it fail if it is missing."""
    directory = Path(__file__).parents[4] / "shared" / "data"
    assert directory.is_dir(), "needs ../shared/data"
    return directory


@pytest.fixture(autouse=True)
def unset_alfworld_data(monkeypatch):
    monkeypatch.delenv("ALFWORLD_DATA", raising=False)


@pytest.fixture
def run_command():
    """Returns a function that runs the installed `rungs` command and parses its `--json` output."""

    def run_with_json(*arguments):
        program = Path(sysconfig.get_path("scripts"), "rungs")
        return json.loads(subprocess.check_output([program, *map(str, arguments), "--json"]))

    return run_with_json
