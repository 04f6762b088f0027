"""Times reading binary logs into episodes, against loading them with pandas or h5py, in one run.

The log has a million rows of 17 observations, 6 actions and a reward, in episodes of 1,000 steps.
Each figure is the shortest of seven wall-clock times. The peers only load the arrays. First run
`cargo build --release -p rungs-logs --features all-formats --example read_speed`.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

ROW_COUNT, EPISODE_LENGTH, REPEAT_COUNT = 1_000_000, 1000, 7
Loader = Callable[[Path], object]


def load_hdf5(path: Path) -> object:
    with h5py.File(path) as file:
        return {name: dataset[()] for name, dataset in file.items()}


def write_logs(path: Path, dtype: str) -> Iterator[tuple[str, Loader]]:
    """Writes the log to `path` in each format in turn, and yields its name and its peer."""
    rng = np.random.default_rng(0)
    matrices = {
        "observations": rng.standard_normal((ROW_COUNT, 17)).astype(dtype),
        "actions": rng.uniform(-1, 1, (ROW_COUNT, 6)).astype(dtype),
    }
    scalars = {
        "rewards": rng.standard_normal(ROW_COUNT).astype(dtype),
        "timeouts": np.arange(1, ROW_COUNT + 1) % EPISODE_LENGTH == 0,
    }
    columns = {
        f"{name}_{index}": column
        for name, matrix in matrices.items()
        for index, column in enumerate(matrix.T)
    }
    frame = pd.DataFrame({**columns, **scalars})
    frame.to_parquet(path)
    yield "Parquet", pd.read_parquet
    lists = {
        name: pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])
        for name, matrix in matrices.items()
    }
    pq.write_table(pa.table({**lists, **scalars}), path)
    yield "Parquet, lists", pd.read_parquet
    frame.to_feather(path)
    yield "Arrow", pd.read_feather
    for format_name, compression in [("HDF5", None), ("HDF5, gzip", 1)]:
        with h5py.File(path, "w") as file:
            for name, array in {**matrices, **scalars}.items():
                file.create_dataset(name, data=array, compression=compression)
        yield format_name, load_hdf5


def time_loader(load: Loader, path: Path) -> float:
    start = time.perf_counter()
    table = load(path)
    seconds = time.perf_counter() - start
    del table
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="target/release/examples/read_speed")
    parser.add_argument("--dtypes", nargs="+", default=["float32", "float64"])
    arguments = parser.parse_args()
    print("| format | type | peer, s | rungs, s | rungs / peer |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "log"
        for dtype in arguments.dtypes:
            for name, load in write_logs(path, dtype):
                peer = min(time_loader(load, path) for _ in range(REPEAT_COUNT))
                own = float(subprocess.check_output([arguments.program, path]))
                print(f"| {name} | {dtype} | {peer:.3f} | {own:.3f} | {own / peer:.2f} |")


if __name__ == "__main__":
    main()
