"""Compares trials and time to a decision with two published anytime-valid libraries, all at 5%.

Neither library has a gate for a policy, so each tests one context at a time, on pairs of trials,
and stops at the first significant difference. Neither stops on a tie; these worlds have no ties.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ALPHA = 0.05
MAX_PAIRS = 1 << 15
# The reward rates of the better and the worse action, and the fraction of worlds that have them.
FAMILIES = {
    "0D.2": [(0.7, 0.3, 0.75), (0.64, 0.36, 0.25)],
    "0.55 or 0.45": [(0.55, 0.45, 0.05)],
    "0.15 or 0.05": [(0.15, 0.05, 0.05)],
}

# Maps paired reward differences to (pairs used, whether the better action was identified).
Test = Callable[[NDArray[np.int64]], tuple[int, bool]]


def run_savvi(concentration: float, differences: NDArray[np.int64]) -> tuple[int, bool]:
    """Runs savvi's multinomial test on the discordant pairs in `differences`."""
    from savvi.multinomial import Multinomial

    test = Multinomial(ALPHA, np.array([0.5, 0.5]), k=concentration)
    for pair in np.flatnonzero(differences):
        test.update(np.array([differences[pair] > 0, differences[pair] < 0], dtype=np.int64))
        if test.calculate_p_value() <= ALPHA:
            return int(pair) + 1, bool(test.counts[0] > test.counts[1])
    return len(differences), False


def run_confseq(alpha: float, differences: NDArray[np.int64]) -> tuple[int, bool]:
    """Runs confseq's betting martingale with the default bets, once for each direction."""
    from confseq.betting import betting_mart

    pairs = 128
    while pairs <= len(differences):
        sides = [(1 + sign * differences[:pairs]) / 2 for sign in (1, -1)]
        correct, wrong = (betting_mart(x, 0.5, alpha=alpha, theta=1) >= 1 / alpha for x in sides)
        if (correct | wrong).any():
            first = int(np.argmax(correct | wrong))
            return first + 1, bool(correct[first])
        pairs *= 4
    return len(differences), False


def build_peer_tests() -> dict[str, Test]:
    tests: dict[str, Test] = {
        "savvi, default prior": partial(run_savvi, 100),
        "savvi, k = 1": partial(run_savvi, 1),
    }
    if importlib.util.find_spec("confseq"):
        vars(np).setdefault("float_", np.float64)  # confseq 0.0.11 predates NumPy 2
        tests["confseq, 2.5% a direction"] = partial(run_confseq, ALPHA / 2)
        tests["confseq, 5% a direction"] = partial(run_confseq, ALPHA)
    return tests


def measure_peer(test: Test, good: float, poor: float, worlds: int) -> NDArray[np.float64]:
    """Returns the totals of admitted worlds, trials and CPU seconds over `worlds` worlds."""
    rng, total = np.random.default_rng(0), np.zeros(3)
    max_pairs = MAX_PAIRS if good - poor < 0.2 else 2048
    for _ in range(worlds):
        wins = (rng.random((2, max_pairs, 2)) < [good, poor]).astype(np.int64)
        contexts = wins[..., 0] - wins[..., 1]
        started = time.process_time()
        pairs, correct = zip(*map(test, contexts), strict=True)
        total += [all(correct), 2 * sum(pairs), time.process_time() - started]
    return total


def measure_rungs(rungs: Path, flags: list[str], good: float, poor: float, worlds: int) -> Any:
    rates = [f"--rates={good},{poor}", f"--rates={poor},{good}"]
    command = [str(rungs), "power", *rates, *flags, f"--worlds={worlds}", "--json"]
    started = os.times()
    result = json.loads(subprocess.check_output(command))
    seconds = sum(os.times()[2:4]) - sum(started[2:4])
    return np.array([result["admitted"] * worlds, result["trials"]["mean"] * worlds, seconds])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rungs", type=Path, default=Path("target/release/rungs"))
    parser.add_argument("--worlds", type=int, default=20_000)
    arguments = parser.parse_args()
    gates = {name: partial(measure_peer, test) for name, test in build_peer_tests().items()}
    gates["rungs admit, --batch 1"] = partial(measure_rungs, arguments.rungs, ["--batch=1"])
    print(f"{'worlds':14}{'gate':28}{'count':>7}{'admitted':>10}{'trials':>8}{'ms a world':>12}")
    for family, kinds in FAMILIES.items():
        sized = [
            (good, poor, max(1, round(fraction * arguments.worlds)))
            for good, poor, fraction in kinds
        ]
        worlds = sum(count for _, _, count in sized)
        for name, gate in gates.items():
            admitted, trials, seconds = np.sum([gate(*kind) for kind in sized], axis=0) / worlds
            metrics = f"{worlds:7}{admitted:10.4f}{trials:8.0f}{1e3 * seconds:12.3f}"
            print(f"{family:14}{name:28}{metrics}", flush=True)


if __name__ == "__main__":
    main()
