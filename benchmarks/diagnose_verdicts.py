"""Verdicts and state extensions of `rungs diagnose` on logs whose Markov property is known.

Each directory holds Parquet logs and a `truth.csv` with the columns `name`, `truth` and
`missing_state`, as `../shared/tools/generate_logs.py DIRECTORY --seed N` writes them. A log with
an extension is augmented and diagnosed again. Times are CPU seconds of the first diagnosis.
"""

import argparse
import csv
import json
import resource
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

MAX_LISTED_FEATURES = 4


def run_command(program: Path, *arguments: str | Path) -> tuple[dict[str, Any], float]:
    """Returns the JSON output and the CPU seconds of one command."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = subprocess.run([program, *arguments, "--json"], capture_output=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    if process.returncode != 0:
        return {"type": f"exit {process.returncode}"}, seconds
    return json.loads(process.stdout), seconds


def get_verdict(result: dict[str, Any]) -> str:
    abstention = result.get("abstention")
    return f"abstains ({abstention['cause']})" if abstention else str(result["type"])


def describe_extension(program: Path, log: Path, extension: Path, result: dict[str, Any]) -> str:
    """Returns the table cells for the extension in `result`, which is stored in `extension`."""
    features = result.get("extension")
    if not features:
        return " | | | "
    augmented = extension.with_name("augmented.parquet")
    augmented.unlink(missing_ok=True)
    run_command(program, "augment", log, "--extension", extension, "--out", augmented)
    verdict = get_verdict(run_command(program, "diagnose", augmented)[0])
    names = [feature["name"] for feature in features if feature["predictive"]]
    listed = ", ".join(names[:MAX_LISTED_FEATURES] + ["..."] * (len(names) > MAX_LISTED_FEATURES))
    return f"{result['repair']['cause']} | {listed} | {len(features)} | {verdict}"


def report_directory(program: Path, directory: Path, names: list[str]) -> None:
    """Prints one row per log of `directory`, or per log in `names`, and the totals."""
    with (directory / "truth.csv").open(encoding="utf-8", newline="") as file:
        cases = [case for case in csv.DictReader(file) if not names or case["name"] in names]
    print("| log | missing state | verdict | seconds | cause | predictive | features | augmented |")
    print("|---" * 8 + "|")
    totals: Counter[str] = Counter()
    for case in cases:
        log = directory / f"{case['name']}.parquet"
        with tempfile.TemporaryDirectory() as scratch:
            extension = Path(scratch, "extension.json")
            result, seconds = run_command(program, "diagnose", log, "--extension", extension)
            cells = describe_extension(program, log, extension, result)
        is_right = result["type"] == case["truth"]
        score = "right" if is_right else "abstained" if result["type"] == "abstain" else "wrong"
        totals[score] += 1
        verdict = get_verdict(result) + " **wrong**" * (score == "wrong")
        row = f"| {case['name']} | {case['missing_state']} | {verdict} | {seconds:.2f} | {cells} |"
        print(row, flush=True)
    counts = ", ".join(f"{totals[score]} {score}" for score in ("right", "abstained", "wrong"))
    print(f"\n{directory}: {counts}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", type=Path, nargs="+")
    parser.add_argument("--rungs", type=Path, default=Path("target/release/rungs"))
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME")
    options = parser.parse_args()
    for directory in options.directories:
        report_directory(options.rungs, directory, options.only)


if __name__ == "__main__":
    main()
