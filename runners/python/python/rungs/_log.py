"""Converts a log and its read options for the native module."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from rungs._call import convert_source, encode_options, wrap_list_options


def convert_log(
    log: Any, options: Mapping[str, Any]
) -> tuple[str | Sequence[str] | Sequence[tuple[str, object]], str]:
    """Returns `log` as a path, several paths or named columns, and `options` as JSON."""
    encoded_options = encode_options(**wrap_list_options(options))
    is_list = isinstance(log, list | tuple) and len(log) > 0
    if is_list and all(isinstance(item, str | os.PathLike) for item in log):
        return [os.fsdecode(path) for path in log], encoded_options
    return convert_source(log), encoded_options
