"""Benchmarks `rungs diagnose` on continuous logs against a LightGBM baseline, in one run.

LOGS is a directory of Parquet logs with the columns `episode`, `obs_*`, `action_*` and `reward`,
such as the output of ../shared/tools/generate_logs.py. For each outcome column the baseline fits
LightGBM's default regressor with and without three lags, and scores both on held-out episodes.
rungs also scans longer lags, and finds and tests an extension. Times are CPU seconds, and include
reading the file. Needs a release build of the program.
"""

import argparse
import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

MUJOCO_PREFIXES = ("halfcheetah", "hopper", "reacher", "swimmer", "walker2d")
LAG_COUNT = 3
LARGE_ROW_COUNT = 1_000_000


@dataclass(frozen=True)
class Measurement:
    process_type: str
    cpu_seconds: float
    peak_megabytes: float


def run_rungs(program: Path, path: Path) -> Measurement:
    with tempfile.NamedTemporaryFile("r") as usage:
        command = ["time", "-f", "%U %S %M", "-o", usage.name, str(program), "diagnose", "--json"]
        diagnosis = json.loads(subprocess.check_output([*command, path]))
        user_seconds, system_seconds, peak_kibibytes = map(float, usage.read().split())
    process_type = diagnosis["type"] or "undecided"
    return Measurement(process_type, user_seconds + system_seconds, peak_kibibytes * 1024 / 1e6)


def run_baseline(path: Path, max_column_count: int | None) -> tuple[float, float]:
    """Returns the largest gain in nats and the CPU seconds.

    With `max_column_count`, only that many outcome columns are fitted, and their time is scaled.
    Constant outcomes are skipped, since they take no time and would bias that estimate.
    """
    started = time.process_time()
    log = pd.read_parquet(path)
    steps = log.drop(columns="episode").groupby(log["episode"])
    observations = list(log.filter(like="obs_"))
    outcomes = (steps.shift(-1)[observations] - log[observations]).assign(reward=log["reward"])
    outcomes = outcomes.loc[:, outcomes.nunique() > 1]
    context = log.drop(columns=["episode", "reward"]).to_numpy()
    history = np.hstack([context, *(steps.shift(lag) for lag in range(1, LAG_COUNT + 1))])
    is_known, is_held_out = outcomes.notna().all(axis=1), log["episode"] % 3 == 0
    training, test = is_known & ~is_held_out, is_known & is_held_out
    preparation_seconds = time.process_time() - started

    columns = np.random.default_rng(0).permutation(list(outcomes))[:max_column_count]
    # One thread gives LightGBM its lowest CPU time.
    parameters = {"objective": "regression", "num_threads": 1, "verbose": -1}
    gains, started = [], time.process_time()
    for column in columns:
        outcome, errors = outcomes[column].to_numpy(), []
        for inputs in (context, history):
            model = lightgbm.train(
                parameters, lightgbm.Dataset(inputs[training], outcome[training])
            )
            predictions = np.asarray(model.predict(inputs[test], num_threads=1))
            errors.append(np.mean((outcome[test] - predictions) ** 2) + 1e-30)
        gains.append(0.5 * float(np.log(errors[0] / errors[1])))
    fit_seconds = (time.process_time() - started) * outcomes.shape[1] / len(columns)
    return max(gains), preparation_seconds + fit_seconds


def write_repeated_log(path: Path, output_path: Path) -> None:
    """Writes copies of the log at `path`, as separate episodes, up to `LARGE_ROW_COUNT` rows."""
    log = pd.read_parquet(path)
    episode_count, copy_count = log["episode"].max() + 1, -(-LARGE_ROW_COUNT // len(log))
    copies = (log.assign(episode=log["episode"] + i * episode_count) for i in range(copy_count))
    pd.concat(copies, ignore_index=True).to_parquet(output_path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path)
    parser.add_argument("names", nargs="*", help="default: every MuJoCo log")
    program = Path(__file__).parents[1] / "target/release/rungs"
    parser.add_argument("--rungs", type=Path, default=program)
    parser.add_argument("--max-columns", type=int, help="extrapolate the baseline from this many")
    args = parser.parse_intermixed_args()
    available = sorted(path.stem for path in args.logs.glob("*.parquet"))
    names = args.names or [name for name in available if name.startswith(MUJOCO_PREFIXES)]
    if not names:
        parser.error(f"{args.logs} has no MuJoCo log")
    paths = [args.logs / f"{name}.parquet" for name in names]

    def print_row(name: str, peer_seconds: float, seconds: float, note: str = "") -> None:
        print(f"{name:32}{peer_seconds:10.1f}{seconds:8.2f}{peer_seconds / seconds:8.1f}  {note}")

    if args.max_columns:
        print(f"LightGBM's time is extrapolated from {args.max_columns} outcome columns per log")
    print(f"{'CPU seconds':32}{'LightGBM':>10}{'rungs':>8}{'ratio':>8}")
    peer_total, results = 0.0, []
    for path in paths:
        peer_gain, peer_seconds = run_baseline(path, args.max_columns)
        result = run_rungs(args.rungs, path)
        note = f"{result.process_type}; LightGBM gains {peer_gain:.2f} nats"
        print_row(path.stem, peer_seconds, result.cpu_seconds, note)
        peer_total += peer_seconds
        results.append(result)
    print_row("total", peer_total, sum(result.cpu_seconds for result in results))

    with tempfile.TemporaryDirectory() as directory:
        large_path = Path(directory, "large.parquet")
        write_repeated_log(paths[0], large_path)
        large = run_rungs(args.rungs, large_path)
    print(
        f"{names[0]} repeated to {LARGE_ROW_COUNT:,} rows: {large.cpu_seconds:.2f} s, "
        f"{large.cpu_seconds / results[0].cpu_seconds:.1f} times as long, "
        f"{large.peak_megabytes:.0f} MB, {large.process_type}"
    )


if __name__ == "__main__":
    main()
