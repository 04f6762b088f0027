"""Ranks the original experiment's single results among many replications of the rungs."""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

# An estimate and its number of cases, by "arm.measure".
Split = dict[str, tuple[float, int]]


def make_estimate_getter(key: str) -> Callable[[Split], float]:
    return lambda split: split[key][0]


def make_failure_counter(key: str) -> Callable[[Split], float]:
    return lambda split: round((1 - split[key][0]) * split[key][1])


REPORTED: list[tuple[str, str, Callable[[Split], float], list[float]]] = [
    ("agentic-0c", "OPTIC failures", make_failure_counter("fixed.optic_admitted"), [3]),
    ("agentic-0d.2", "fixed-budget failures", make_failure_counter("fixed.admitted"), [9, 11]),
    (
        "agentic-0d.2",
        "repaired by active",
        make_estimate_getter("active.repaired"),
        [8 / 9, 10 / 11],
    ),
    ("agentic-0d.2", "repaired by random", make_estimate_getter("random.repaired"), [0, 1 / 11]),
    ("agentic-0d.2", "active abstentions", make_failure_counter("active.admitted"), [1]),
    ("agentic-0d.2", "coverage", make_estimate_getter("fixed.coverage"), [0.989]),
    (
        "agentic-0d.2",
        "point, any policy",
        make_estimate_getter("shuffled-point.admitted"),
        [0.25, 0.188],
    ),
    (
        "agentic-0d.2",
        "point, own policy",
        make_estimate_getter("shuffled-point.admitted_own"),
        [0.25, 0.188],
    ),
]


def run_replication(rungs: Path, seed: int) -> dict[tuple[str, str], Split]:
    with tempfile.TemporaryDirectory() as out:
        flags = ["--seed", f"replication-{seed}", "--keep", "0", "--out", out, "--json"]
        output = subprocess.check_output([rungs, "run", "agentic-0c", "agentic-0d.2", *flags])
    splits: dict[tuple[str, str], Split] = {}
    for rung in json.loads(output)["rungs"]:
        for row in rung["rows"]:
            estimate = row["figure"]["estimate"], row["figure"]["cases"]
            splits.setdefault((rung["id"], row["split"]), {})[f"{row['arm']}.{row['measure']}"] = (
                estimate
            )
    return splits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rungs", type=Path, default=Path("target/release/rungs"))
    parser.add_argument("--runs", type=int, default=500, help="each has two splits")
    arguments = parser.parse_args()
    runs = [run_replication(arguments.rungs, seed) for seed in range(arguments.runs)]
    for rung, name, read, reported in REPORTED:
        values = [
            read(split) for run in runs for (rung_id, _), split in run.items() if rung_id == rung
        ]
        quantiles = statistics.quantiles(values, n=40)
        # Ties count as one half, because counts have few distinct values.
        ranks = [statistics.mean((v < r) + (v == r) / 2 for v in values) for r in reported]
        positions = ", ".join(
            f"{r:.3g} at {rank:.1%}" for r, rank in zip(reported, ranks, strict=True)
        )
        print(
            f"{rung:13} {name:22} middle 95%: {quantiles[0]:.3g} to {quantiles[-1]:.3g}; "
            f"reported {positions}"
        )


if __name__ == "__main__":
    main()
