"""Flattens the elements of a Gymnasium space to named columns of numbers."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from rungs._native import InputError
from rungs._values import ValuePath, format_column_name

MAX_COLUMN_COUNT = 1024
# The relative error by which a float may exceed its bounds. It covers single precision.
_BOUND_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Column:
    """One scalar of a space, with its inclusive bounds."""

    name: str
    low: Any
    high: Any
    is_integer: bool
    is_ordered: bool

    def list_values(self, max_count: int) -> range | None:
        """Returns the values of an integer column, unless there are more than `max_count`."""
        is_finite = self.is_integer and self.high - self.low < max_count
        return range(self.low, self.high + 1) if is_finite else None


def _iter_arrays(space: Space[Any], path: ValuePath = ()) -> Iterator[tuple[ValuePath, Space[Any]]]:
    if isinstance(space, spaces.Dict):
        for key, member in space.spaces.items():
            yield from _iter_arrays(member, (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, member in enumerate(space.spaces):
            yield from _iter_arrays(member, (*path, index))
    else:
        yield path, space


def _get_bounds(space: Space[Any]) -> tuple[Any, Any]:
    if isinstance(space, spaces.Discrete):
        return space.start, space.start + (space.n - 1)
    if isinstance(space, spaces.MultiDiscrete):
        return space.start, space.start + (space.nvec - 1)
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape, int), np.ones(space.shape, int)
    if isinstance(space, spaces.Box):
        return space.low, space.high
    raise InputError(
        f"{type(space).__name__} spaces are not supported; use Discrete, MultiDiscrete, "
        "MultiBinary or Box, or a Tuple or Dict of those"
    )


def _build_columns(prefix: str, path: ValuePath, space: Space[Any]) -> Iterator[Column]:
    lows, highs = map(np.asarray, _get_bounds(space))
    is_integer, is_ordered = lows.dtype.kind != "f", isinstance(space, spaces.Box)
    for index in np.ndindex(lows.shape):
        name = format_column_name(prefix, (*path, *index))
        if is_integer:
            yield Column(name, int(lows[index]), int(highs[index]), True, is_ordered)
            continue
        low, high = float(lows[index]), float(highs[index])
        low = max(low - _BOUND_TOLERANCE * (1 + abs(low)), -sys.float_info.max)
        high = min(high + _BOUND_TOLERANCE * (1 + abs(high)), sys.float_info.max)
        yield Column(name, low, high, False, True)


class SpaceLayout:
    """The columns of `space`, whose names start with `prefix`: "obs" or "action"."""

    def __init__(self, space: Space[Any], prefix: str) -> None:
        arrays = list(_iter_arrays(space))
        self._shapes = [(path, array.shape or ()) for path, array in arrays]
        self._prefix = prefix
        count = sum(math.prod(shape) for _, shape in self._shapes)
        if not 1 <= count <= MAX_COLUMN_COUNT:
            raise InputError(f"`{prefix}` must have 1 to {MAX_COLUMN_COUNT} values; got {count}")
        self.columns = [column for array in arrays for column in _build_columns(prefix, *array)]

    def flatten_value(self, value: Any) -> list[Any]:
        """Returns the number in each column.

        Raises:
            InputError: If `value` does not have the structure of the space.
        """
        numbers = []
        for path, shape in self._shapes:
            try:
                member = value
                for key in path:
                    member = member[key]
                array = np.asarray(member)
            except (LookupError, TypeError, ValueError):
                array = np.asarray(None)
            has_shape = array.shape == shape or array.size == math.prod(shape) == 1
            if array.dtype.kind not in "biuf" or not has_shape:
                name = format_column_name(self._prefix, path)
                raise InputError(f"`{name}` must be numbers of shape {shape}; got {value!r:.200}")
            numbers += array.ravel().tolist()
        return numbers

    def check_value(self, value: Any) -> list[Any]:
        """Like `flatten_value`, but also rejects a number outside its column, such as NaN."""
        numbers = self.flatten_value(value)
        for column, number in zip(self.columns, numbers, strict=True):
            if not column.low <= number <= column.high or (column.is_integer and number % 1):
                kind = "an integer" if column.is_integer else "a finite number"
                bounds = f"from {column.low:.6g} to {column.high:.6g}"
                raise InputError(f"`{column.name}` must be {kind} {bounds}; got {number}")
        return numbers
