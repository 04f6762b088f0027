"""Benchmarks a Python RELIC in process against the same class behind a pipe, in interleaved runs.

The rungs Python package must be a release build. The upstream stages are bypassed, and the time of
a one-case run is subtracted, so that neither they nor the interpreter's start are measured.
"""

import importlib
import shlex
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import rungs

EXAMPLE = Path(__file__).resolve().parents[1] / "examples/python-relic"
CASE_COUNT = 10_000
REPEATS = 5
SETTINGS = {"clic.variant": "bypassed", "optic.variant": "bypassed"}


def measure_seconds(component: Any, case_count: int, threads: int) -> float:
    start = time.perf_counter()
    rungs.run(
        EXAMPLE / "even.toml",
        components={"relic": component},
        replications=case_count,
        settings=SETTINGS,
        threads=threads,
    )
    return time.perf_counter() - start


def main() -> None:
    sys.path.insert(0, str(EXAMPLE))
    script = f"import rungs, sys; sys.path.insert(0, {str(EXAMPLE)!r}); import even"
    command = shlex.join([sys.executable, "-c", f"{script}; rungs.serve(even.Even)"])
    components = [importlib.import_module("even").Even, command]
    for threads in (1, 2):
        samples = [
            [
                measure_seconds(component, CASE_COUNT, threads) - measure_seconds(component, 1, 1)
                for component in components
            ]
            for _ in range(REPEATS)
        ]
        inside, piped = (statistics.median(s) / CASE_COUNT for s in zip(*samples, strict=True))
        print(
            f"{threads} thread(s): {inside * 1e6:.0f} us per case in process, "
            f"{piped * 1e6:.0f} us through a pipe, ratio {piped / inside:.1f}"
        )


if __name__ == "__main__":
    main()
