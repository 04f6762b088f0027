"""Converts Python table types to columns that the native module can borrow."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rungs._native import InputError

Column: TypeAlias = NDArray[Any] | tuple[NDArray[np.int64], list[str]]


def convert_table(source: Any) -> str | list[tuple[str, Column]]:
    """Converts `source` to named columns, or an unfiltered Minari dataset to its directory."""
    if hasattr(source, "iterate_episodes"):
        return _convert_minari(source)
    columns = _extract_columns(source)
    return [part for name, values in columns for part in _flatten_column(str(name), values)]


def _extract_columns(source: Any) -> list[tuple[object, Any]]:
    if hasattr(source, "iloc") and source.ndim == 2:
        # A named pandas index often holds the episode, the step or the time.
        levels = [name for name in source.index.names if name is not None and name not in source]
        return [*((name, source.index.get_level_values(name)) for name in levels), *source.items()]
    if isinstance(source, Mapping):
        return list(source.items())
    fields = getattr(getattr(source, "dtype", None), "names", None)
    if names := fields or getattr(source, "column_names", None) or getattr(source, "columns", None):
        return [(name, source[name]) for name in names]
    if isinstance(source, Sequence):
        rows = [row._asdict() if hasattr(row, "_asdict") else row for row in source]
        if all(isinstance(row, Mapping) for row in rows):
            return _transpose_rows(rows)
    raise InputError(
        f"a {type(source).__name__} has no column names: give a path, a DataFrame, a dict of "
        "arrays or a list of dicts"
    )


def _transpose_rows(rows: Any) -> list[tuple[object, Any]]:
    names = dict.fromkeys(name for row in rows for name in row)
    return [(name, [row.get(name) for row in rows]) for name in names]


def _flatten_column(name: str, values: Any) -> Iterator[tuple[str, Column]]:
    """Yields `values` as one column, or one column per member of a dict or a ragged tuple."""
    if isinstance(values, Mapping):
        for key, member in values.items():
            yield from _flatten_column(f"{name}.{key}", member)
        return
    array = _convert_to_array(values)
    if array.dtype == object and array.ndim == 1:
        array = _pad_arrays(array)
    if array.ndim == 0:
        raise InputError(f"{name} is a single value, where a column has one for each row")
    if array.dtype.kind in "biufMm":
        yield name, _convert_numbers(array)
    elif array.ndim > 1:
        for index, member in enumerate(array.reshape(len(array), -1).T):
            yield from _flatten_column(f"{name}[{index}]", member)
    else:
        yield from _convert_objects(name, array.tolist())


def _convert_to_array(values: Any) -> NDArray[Any]:
    dtype = getattr(values, "dtype", None)
    if hasattr(dtype, "tz"):
        return np.asarray(values, "datetime64[ns]")
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    try:
        array = np.asarray(values)
    except ValueError:
        return np.fromiter(values, object)
    # NumPy turns a list's numbers and NaNs into text if any of its items is text.
    return np.array(values, object) if dtype is None and array.dtype.kind == "U" else array


def _pad_arrays(cells: NDArray[Any]) -> NDArray[Any]:
    """Stacks `cells`, padded with NaN, if they are numeric arrays that differ only in length."""
    if not all(isinstance(cell, list | tuple | np.ndarray) for cell in cells):
        return cells
    try:
        arrays = [np.asarray(cell) for cell in cells]
    except ValueError:
        return cells
    shapes = {array.shape[1:] for array in arrays}
    if len(shapes) != 1 or not all(a.ndim > 0 and a.dtype.kind in "biuf" for a in arrays):
        return cells
    dtype = np.float32 if all(array.dtype == np.float32 for array in arrays) else np.float64
    padded = np.full((len(arrays), max(map(len, arrays)), *shapes.pop()), np.nan, dtype)
    for row, array in zip(padded, arrays, strict=True):
        row[: len(array)] = array
    return padded


def _convert_objects(name: str, cells: list[Any]) -> Iterator[tuple[str, Column]]:
    """Converts `cells` to columns: dicts and sequences are flattened, and scalars become text."""
    kinds = set(map(type, cells))
    if any(issubclass(kind, Mapping) for kind in kinds):
        rows = [cell if isinstance(cell, Mapping) else {} for cell in cells]
        yield from _flatten_column(name, dict(_transpose_rows(rows)))
    elif any(issubclass(kind, list | tuple | np.ndarray) for kind in kinds):
        vectors = [cell if isinstance(cell, list | tuple | np.ndarray) else () for cell in cells]
        for index in range(max(map(len, vectors))):
            member = [vector[index] if index < len(vector) else None for vector in vectors]
            yield from _flatten_column(f"{name}[{index}]", member)
    else:
        yield name, _encode_labels(cells)


def _convert_numbers(array: NDArray[Any]) -> Column:
    kind = array.dtype.kind
    if kind in "Mm":
        elapsed = array - np.datetime64(0, "s") if kind == "M" else array
        array, kind = elapsed / np.timedelta64(1, "s"), "f"
    floats = np.float32 if array.itemsize <= 4 else np.float64
    dtype = {"b": np.bool_, "f": floats}.get(kind, np.int64)
    shape = (len(array), math.prod(array.shape[1:2]), math.prod(array.shape[2:]))
    return np.require(array, dtype, ["C", "ALIGNED"]).reshape(shape)


def _encode_labels(cells: list[Any]) -> Column:
    codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    texts = [str(cell) if _is_present(cell) else "" for cell in codes]
    return np.fromiter(map(codes.__getitem__, cells), np.int64, len(cells)), texts


def _is_present(cell: Any) -> bool:
    # NaN and NaT are not equal to themselves, and comparing pandas' NA returns NA.
    return cell is not None and ((same := cell == cell) is True or same is np.True_)


def _convert_minari(dataset: Any) -> str | list[tuple[str, Column]]:
    """Returns the directory of `dataset` or, if it was filtered or split, its episodes' columns."""
    if dataset.total_episodes == dataset.storage.total_episodes:
        return os.fsdecode(dataset.storage.data_path)
    chunks: dict[str, list[Any]] = {}
    for episode in dataset.iterate_episodes():
        columns = [
            ("episode", np.full(len(episode.rewards), episode.id)),
            ("reward", episode.rewards),
            *_flatten_space("action", episode.actions),
        ]
        for name, values in _flatten_space("observation", episode.observations):
            columns += [(name, values[:-1]), (f"next_{name}", values[1:])]
        for name, values in columns:
            chunks.setdefault(name, []).append(values)
    return convert_table({name: np.concatenate(values) for name, values in chunks.items()})


def _flatten_space(name: str, values: Any) -> Iterator[tuple[str, Any]]:
    """Yields the name and array of each leaf of a Dict or Tuple space."""
    if isinstance(values, dict):
        for key, member in values.items():
            yield from _flatten_space(f"{name}.{key}", member)
    elif isinstance(values, tuple):
        for index, member in enumerate(values):
            yield from _flatten_space(f"{name}[{index}]", member)
    else:
        yield name, values
