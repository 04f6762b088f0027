"""Snapshot tests of a component, for pytest or any other test runner."""

import difflib
import os
import pathlib
from collections.abc import Mapping
from typing import Any

from rungs._call import Path, encode_options, run_interruptibly
from rungs._conform import get_class_ladder
from rungs._external import Components, encode_components
from rungs._native import Job

__all__ = ["assert_snapshot", "record_transcript"]

_UPDATE_VARIABLE = "RUNGS_UPDATE_SNAPSHOTS"


def record_transcript(
    component: Components, *, settings: Mapping[str, Any] | None = None, ladder: str | None = None
) -> str:
    """Runs `component` on one fixed world, and formats its task, requests, evidence and verdict.

    The text has no digests and rounds its numbers, so it is the same on every machine. `ladder` is
    as in `rungs.conform`.
    """
    definitions = encode_components(component)
    job = Job("{}", definitions)
    options = encode_options(settings=settings, ladder=ladder or get_class_ladder(definitions))
    return run_interruptibly(lambda: job.record_transcript(options), job.stop) + "\n"


def assert_snapshot(
    component: Components,
    path: Path,
    *,
    settings: Mapping[str, Any] | None = None,
    ladder: str | None = None,
) -> None:
    """Asserts that the transcript of `component` equals the contents of the file `path`.

    If the environment variable RUNGS_UPDATE_SNAPSHOTS is 1, writes the file instead.
    """
    __tracebackhide__ = True
    actual, file = (
        record_transcript(component, settings=settings, ladder=ladder),
        pathlib.Path(path),
    )
    if os.environ.get(_UPDATE_VARIABLE) == "1":
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(actual, encoding="utf-8")
    expected = file.read_text(encoding="utf-8") if file.exists() else ""
    if actual != expected:
        changes = difflib.unified_diff(
            expected.splitlines(keepends=True), actual.splitlines(keepends=True), "stored", "actual"
        )
        raise AssertionError(
            f"the transcript differs from {file}; accept it with {_UPDATE_VARIABLE}=1\n"
            + "".join(changes)
        )
