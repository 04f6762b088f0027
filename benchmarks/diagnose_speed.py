"""Benchmarks `rungs diagnose` against pandas and tigramite's G-squared test, in one run.

The log is a random MDP with 16 states, 4 actions and rewards of 0 or 1, in episodes of 25 steps.
For each of 8 lags the peer runs one test, of the next observation against the observation that
many steps back, given the observation and action. rungs also predicts the reward and tests the
whole history, on a sample of the episodes if that decides the verdict. Needs the `rungs` Python
package and a release build of the program.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from tigramite.independence_tests.gsquared import Gsquared

import rungs

STEPS, STATES, ACTIONS = 25, 16, 4
PEER_LAGS = 8
Log = Mapping[str, NDArray[np.int64]]
# The pandas writer and reader for each format.
FORMATS: dict[str, tuple[Callable[..., object], Callable[[Path], Any]]] = {
    "csv": (partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "feather": (pd.DataFrame.to_feather, pd.read_feather),
    "jsonl": (
        partial(pd.DataFrame.to_json, orient="records", lines=True),
        partial(pd.read_json, lines=True),
    ),
}


def simulate_log(rows: int, seed: int) -> Log:
    model_rng, rng = np.random.default_rng(0), np.random.default_rng(seed)
    successors = model_rng.integers(STATES, size=(STATES, ACTIONS, 3))
    reward_rates = model_rng.random((STATES, ACTIONS))
    episodes = rows // STEPS
    states = rng.integers(STATES, size=(episodes, STEPS + 1))
    actions = rng.integers(ACTIONS, size=(episodes, STEPS))
    for step in range(STEPS):
        draws = rng.integers(3, size=episodes)
        states[:, step + 1] = successors[states[:, step], actions[:, step], draws]
    obs, action = states[:, :-1].ravel(), actions.ravel()
    return {
        "episode": np.repeat(np.arange(episodes) + seed * episodes, STEPS),
        "step": np.tile(np.arange(STEPS), episodes),
        "obs": obs,
        "action": action,
        "reward": (rng.random(obs.size) < reward_rates[obs, action]).astype(np.int64),
        "next_obs": states[:, 1:].ravel(),
    }


def build_peer_input(log: Log, lag: int) -> NDArray[np.int64]:
    rows = np.flatnonzero(log["step"] >= lag)
    obs = log["obs"]
    return np.stack([obs[rows - lag], log["next_obs"][rows], obs[rows], log["action"][rows]])


def run_peer_test(array: NDArray[np.int64]) -> float:
    test, roles = Gsquared(), np.array([0, 1, 2, 2])
    statistic = test.get_dependence_measure(array, roles)
    return float(test.get_analytic_significance(statistic, array.shape[1], 4, roles))


def run_peer_job(path: Path, lags: int) -> list[float]:
    _, read = FORMATS[path.suffix[1:]]
    log = {name: column.to_numpy() for name, column in read(path).items()}
    return [run_peer_test(build_peer_input(log, lag)) for lag in range(1, lags + 1)]


def run_rungs_job(program: Path, path: Path) -> tuple[dict[str, Any], float]:
    """Returns the diagnosis of `path` and the peak memory in MB, measured by GNU time."""
    with tempfile.NamedTemporaryFile("r") as peak:
        command = ["time", "-f", "%M", "-o", peak.name, str(program), "diagnose", "--json"]
        return json.loads(subprocess.check_output([*command, path])), int(peak.read()) * 1024 / 1e6


def measure_min_times(repeats: int, *jobs: Callable[[], object]) -> list[float]:
    """Returns each job's minimum time. Runs are interleaved, so load affects all jobs equally."""
    best = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            started = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - started)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    program = Path(__file__).parents[1] / "target/release/rungs"
    parser.add_argument("--rungs", type=Path, default=program)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()

    def print_row(job: str, peer: float, rungs_seconds: float) -> None:
        print(f"{job:36}{peer:10.3f}{rungs_seconds:10.3f}{peer / rungs_seconds:8.1f}")

    print(f"{args.rows:,} rows, {os.cpu_count()} cores, seconds")
    print(f"{'':36}{'peer':>10}{'rungs':>10}{'ratio':>8}")
    log = simulate_log(args.rows, seed=0)
    array = build_peer_input(log, lag=1)
    arrays = measure_min_times(
        args.repeats, lambda: run_peer_test(array), lambda: rungs.diagnose(log, lags=1)
    )
    print_row("one lag, from arrays", *arrays)

    with tempfile.TemporaryDirectory() as directory:
        files = {kind: Path(directory, f"small.{kind}") for kind in FORMATS}
        for kind, (write, _) in FORMATS.items():
            write(pd.DataFrame(log), files[kind])
        small, large = files.pop("csv"), Path(directory, "large.csv")
        for seed in range(10):
            part = pd.DataFrame(simulate_log(args.rows, seed))
            part.to_csv(large, index=False, mode="a", header=seed == 0)
        result, _ = run_rungs_job(args.rungs, small)
        lags = PEER_LAGS
        peer, rungs_seconds, tenfold = measure_min_times(
            args.repeats,
            lambda: run_peer_job(small, lags),
            lambda: run_rungs_job(args.rungs, small),
            lambda: run_rungs_job(args.rungs, large),
        )
        print_row(f"{lags} lags, from CSV to `{result['type']}`", peer, rungs_seconds)
        for kind, path in files.items():
            jobs = partial(run_peer_job, path, lags), partial(run_rungs_job, args.rungs, path)
            print_row(f"{lags} lags, from {kind}", *measure_min_times(args.repeats, *jobs))
        _, peak = run_rungs_job(args.rungs, large)
        growth = tenfold / rungs_seconds
        print(f"ten times the rows: {tenfold:.2f} s, {growth:.1f} times as long, {peak:.0f} MB")


if __name__ == "__main__":
    main()
