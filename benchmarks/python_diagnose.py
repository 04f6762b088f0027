"""Benchmarks `rungs.diagnose` on arrays against the Rust call that it wraps, in interleaved runs.

The rungs Python package must be a release build.
"""

import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import rungs

MANIFEST = Path(__file__).resolve().parents[1] / "runners/python/Cargo.toml"
REPEATS = 11


def make_log(steps: int, continuous: bool) -> dict[str, NDArray[Any]]:
    """Returns a random walk in 50-step episodes: on an 8-state ring, or 4-D if `continuous`."""
    rng = np.random.default_rng(0)
    if continuous:
        observation = rng.normal(size=(steps // 50, 50, 4)).cumsum(axis=1).reshape(steps, 4)
    else:
        observation = rng.integers(3, size=steps).cumsum() % 8
    return {
        "episode": np.arange(steps) // 50,
        "observation": observation,
        "action": rng.integers(2, size=steps),
        "reward": rng.integers(2, size=steps).astype(float),
    }


def measure_median_seconds(log: dict[str, NDArray[Any]], file: Path) -> tuple[float, float]:
    """Returns the median seconds of the Rust call and of the Python call on `log`."""
    columns = {
        name: (array.ravel().tolist(), array.size // len(array)) for name, array in log.items()
    }
    file.write_text(json.dumps(columns))
    command = ["cargo", "run", "--quiet", "--release", "--manifest-path", str(MANIFEST)]
    command += ["--example", "diagnose_speed", str(file)]
    rust, python = [], []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as timer:
        assert timer.stdin and timer.stdout
        for _ in range(REPEATS):
            timer.stdin.write(b"\n")
            timer.stdin.flush()
            rust.append(float(timer.stdout.readline()))
            started = time.perf_counter()
            rungs.diagnose(log)
            python.append(time.perf_counter() - started)
    return statistics.median(rust), statistics.median(python)


def main() -> None:
    print(f"{'log':28}{'Rust, ms':>10}{'Python, ms':>12}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as directory:
        for steps, kind in ((10_000, "discrete"), (1_000_000, "discrete"), (10_000, "continuous")):
            log = make_log(steps, kind == "continuous")
            rust, python = measure_median_seconds(log, Path(directory, "columns.json"))
            name = f"{steps:,} steps, {kind}"
            print(f"{name:28}{1e3 * rust:10.1f}{1e3 * python:12.1f}{python / rust:8.2f}")


if __name__ == "__main__":
    main()
