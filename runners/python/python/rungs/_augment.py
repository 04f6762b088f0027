"""`rungs.augment`."""

import os
from collections.abc import Mapping
from importlib import import_module
from typing import Any, TypeAlias

from rungs import _native
from rungs._call import Path, decode_result, encode_options, run_interruptibly
from rungs._log import convert_log

Extension: TypeAlias = Path | Mapping[str, Any]


def convert_extension(extension: Extension) -> str | bytes:
    """Converts `extension` to the path of a file, or to JSON bytes."""
    if isinstance(extension, str | os.PathLike):
        return os.fsdecode(extension)
    if not isinstance(extension, Mapping):
        raise _native.InputError(
            "extension must be a path, the complete result of rungs.diagnose, or a dict with "
            f"`inputs` and `features`; got a {type(extension).__name__}"
        )
    # `encode_options` omits None, which is the repair of a diagnosis that found no extension.
    if "repair" in extension and extension["repair"] is None:
        extension = {"inputs": [], "features": []}
    return encode_options(**extension).encode()


def augment(log: Any, extension: Extension, *, out: Path | None = None, **options: Any) -> Any:
    """Adds the features of a state extension to the observation of a log.

    Args:
        log: A path or a table, as for `rungs.diagnose`. It is not modified.
        extension: The result of `rungs.diagnose`, the path of an extension file, or a dict with
            `inputs` and `features`.
        out: A `.parquet` or `.csv` file to write, instead of returning the table.
        options: The column roles and read options of `rungs.diagnose`, such as `observation`.
            Without any, those of the diagnosis apply.

    Returns:
        A table that `rungs.diagnose` reads with no option: a pandas, Polars or Arrow table if `log`
        is one, and otherwise a dict of arrays. Its `source_row` is the row's position in `log`.
        With `out`, the result that `rungs augment --json` prints.
    """
    source, read_options = convert_log(log, options)
    native_extension = convert_extension(extension)
    if out is not None:
        return decode_result(
            run_interruptibly(
                lambda: _native.augment_to_file(source, read_options, native_extension, out)
            )
        )
    columns = run_interruptibly(lambda: _native.augment(source, read_options, native_extension))
    return _create_table(log, {name: _decode_column(values) for name, values in columns})


def _decode_column(values: Any) -> Any:
    """Converts category codes and labels to an array of strings, with None for the code -1."""
    if not isinstance(values, tuple):
        return values
    # Importing NumPy any earlier would slow every start of the `rungs` command.
    import numpy as np

    codes, labels = values
    return np.array([*labels, None], object)[codes]


def _create_table(template: Any, columns: dict[str, Any]) -> Any:
    """Returns `columns` as a table of the library that `template` belongs to."""
    packages = {base.__module__.partition(".")[0] for base in type(template).__mro__}
    if "pandas" in packages:
        return import_module("pandas").DataFrame(columns, copy=False)
    if "polars" in packages:
        series = {
            name: values.tolist() if values.dtype == object else values
            for name, values in columns.items()
        }
        return import_module("polars").DataFrame(series, nan_to_null=True)
    if "pyarrow" in packages:
        arrow = import_module("pyarrow")
        return arrow.table(
            {name: arrow.array(values, from_pandas=True) for name, values in columns.items()}
        )
    return columns
