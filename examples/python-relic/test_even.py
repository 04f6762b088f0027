from pathlib import Path

from even import Even

import rungs
from rungs.testing import assert_snapshot

DIRECTORY = Path(__file__).parent


def test_passes_conformance():
    rungs.conform(Even)


def test_transcript_matches_snapshot():
    assert_snapshot(Even, DIRECTORY / "even.snap")


def test_admits_as_often_as_built_in():
    rungs.register(DIRECTORY / "even.toml", components=Even)
    [rung] = rungs.run(DIRECTORY / "even.toml", components=Even)["rungs"]
    assert (rung["outcome"], rung["exploratory"]) == ("passed", False)
