"""Helpers for native calls: encoding options, decoding results and handling Ctrl-C."""

import json
import os
import queue
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from rungs._native import InputError

Path: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Iterable[str]
T = TypeVar("T")

# Options that the native module takes as lists, but that are usually given as a single name.
_LIST_OPTIONS = frozenset(
    [
        "observation",
        "action",
        "reward",
        "next_observation",
        "episode",
        "done",
        "time",
        "ignore",
        "discrete",
        "continuous",
        "late",
        "header",
        "missing",
        "context",
        "id",
        "remove",
        "measures",
        "models",
    ]
)


class Result(dict[str, Any]):
    """A dict of JSON values whose `repr` is a text summary. `dict(result)` prints the values."""

    def __init__(self, values: Mapping[str, Any], text: str) -> None:
        super().__init__(values)
        self._text = text

    def __repr__(self) -> str:
        return self._text


def decode_result(response: tuple[str, str]) -> Result:
    return Result(json.loads(response[0]), response[1])


def convert_source(source: Any) -> str | Sequence[tuple[str, object]]:
    """Converts `source` to a path or to named columns."""
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    # Importing NumPy any earlier would slow every start of the `rungs` command.
    from rungs._table import convert_table

    return convert_table(source)


def wrap_list_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Returns `options` with each single value of a list option wrapped in a list."""
    return {
        name: [value] if name in _LIST_OPTIONS and isinstance(value, str | os.PathLike) else value
        for name, value in options.items()
    }


def encode_options(**options: object) -> str:
    """Encodes `options` as JSON, omitting None values so that their defaults apply."""
    specified = {name: value for name, value in options.items() if value is not None}
    for name, value in specified.items():
        try:
            json.dumps(value, allow_nan=False, default=_convert_to_json)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name}: {error}") from None
    return json.dumps(specified, default=_convert_to_json)


def _convert_to_json(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    return dict(value) if isinstance(value, Mapping) else list(value)


def run_interruptibly(work: Callable[[], T], stop: Callable[[], None] | None = None) -> T:
    """Runs `work` on another thread, so that the calling thread can handle Ctrl-C.

    On Ctrl-C, calls `stop` and waits for `work` to return, or for a second Ctrl-C. If `stop` is
    None, `work` continues in the background and its result is discarded.
    """
    outcome: queue.SimpleQueue[T | BaseException] = queue.SimpleQueue()

    def run_worker() -> None:
        try:
            outcome.put(work())
        except BaseException as error:
            outcome.put(error)

    def wait_for_outcome() -> T | BaseException:
        # On Windows, a wait without a timeout cannot be interrupted by Ctrl-C.
        while True:
            try:
                return outcome.get(timeout=0.1)
            except queue.Empty:
                continue

    threading.Thread(target=run_worker, daemon=True).start()
    try:
        value = wait_for_outcome()
    except BaseException:
        if stop:
            stop()
            wait_for_outcome()
        raise
    if isinstance(value, BaseException):
        raise value
    return value
