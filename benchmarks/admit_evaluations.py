"""Decisions, error rates and refusals on agents' results: the figures in compare.md.

The rungs Python package must be a release build for the timings to be meaningful.
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import rungs

ALPHA = 0.05
Scores = NDArray[np.float64]
Sampler = Callable[[np.random.Generator, tuple[int, ...]], Scores]

NULLS: dict[str, Sampler] = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "lognormal": lambda rng, shape: rng.lognormal(0, 1.5, shape),
    "Cauchy": lambda rng, shape: rng.standard_cauchy(shape),
    "bimodal": lambda rng, shape: rng.normal(size=shape) + 20 * (rng.random(shape) < 0.2),
}


def measure_median_seconds(work: Callable[[], object]) -> float:
    """Returns the median CPU time of `work`, over all threads."""
    durations = []
    for _ in range(7):
        started = time.process_time()
        work()
        durations.append(time.process_time() - started)
    return statistics.median(durations)


def run_mcnemar_holm(results: pd.DataFrame) -> set[frozenset[str]]:
    """Returns the pairs that statsmodels' exact McNemar test decides with Holm's correction."""
    from statsmodels.stats.contingency_tables import mcnemar
    from statsmodels.stats.multitest import multipletests

    table = results.pivot(index="instance_id", columns="model", values="resolved")
    wins = table.to_numpy(float)
    discordant = wins.T @ (1 - wins)
    pairs = list(itertools.combinations(range(wins.shape[1]), 2))
    p_values = [mcnemar([[0, discordant[a, b]], [discordant[b, a], 0]]).pvalue for a, b in pairs]
    decided = itertools.compress(pairs, multipletests(p_values, ALPHA, "holm")[0])
    return {frozenset(table.columns[list(pair)]) for pair in decided}


def measure_swebench(data: Path, _worlds: int) -> None:
    from scipy.stats import binom

    results = pd.read_csv(data / "swebench/verified.csv")
    results = results[results.groupby("model").resolved.transform("size") == 500]
    table = results.pivot(index="instance_id", columns="model", values="resolved")
    wins, expected, admitted = table.to_numpy(), 0, 0
    for a, b in itertools.permutations(range(wins.shape[1]), 2):
        gained, lost = (wins[:, b] > wins[:, a]).sum(), (wins[:, b] < wins[:, a]).sum()
        if binom.sf(gained - 1, gained + lost, 0.5) <= ALPHA:
            result = rungs.compare(wins[:, a], wins[:, b], final=True, paired="rows")
            expected, admitted = expected + 1, admitted + (result["decision"] == "admit")
    print(f"SWE-bench: admitted {admitted} of the {expected} pairs that McNemar's test decides")
    pairs = rungs.compare(results, final=True)["pairs"]
    decided = {frozenset((pair["better"], pair["worse"])) for pair in pairs if pair["decided"]}
    reference = run_mcnemar_holm(results)
    print(f"  of {len(pairs)} at once: {len(decided)}, Holm {len(reference)},", end=" ")
    print(f"Holm alone {len(reference - decided)}")
    seconds = measure_median_seconds(lambda: rungs.compare(results, final=True))
    peer_seconds = measure_median_seconds(lambda: run_mcnemar_holm(results))
    print(f"  CPU time {1e3 * seconds:.1f} ms, statsmodels {1e3 * peer_seconds:.1f} ms")


def measure_walker(data: Path, _worlds: int) -> None:
    from adastop import MultipleAgentsComparator

    files = sorted(data.glob("adastop/walker*.csv"))
    peer = MultipleAgentsComparator(n=5, K=6, B=10_000, alpha=ALPHA, seed=0)
    for count in range(1, len(files) + 1):
        ranking = rungs.compare(files[:count], horizon=30)
        table = pd.concat(pd.read_csv(file, index_col=0) for file in files[:count])
        if not peer.is_finished:
            peer.partial_compare({name: table[name].dropna().to_numpy() for name in table}, False)
        peer_count = sum(result in ("larger", "smaller") for result in peer.decisions.values())
        decided_count = sum(pair["decided"] for pair in ranking["pairs"])
        requested = [agent["name"] for agent in ranking["agents"] if agent["next"]]
        print(f"Walker, {5 * count} seeds: {decided_count} pairs, AdaStop {peer_count};", requested)


def count_trials_to_decision(scores: Scores, **options: Any) -> tuple[int, str]:
    """Adds the rows of `scores` one at a time, and returns their number at the first decision."""
    for count in range(1, len(scores) + 1):
        result = rungs.compare(scores[:count, 0], scores[:count, 1], **options)
        if result["decision"] != "continue":
            break
    return count, (result["reason"] or {"type": result["decision"]})["type"]


def measure_step(data: Path, _worlds: int) -> None:
    for level, pattern in ((0.95, "*"), (0.99, "*SIM*")):
        total = 0
        for file in sorted(data.glob(f"step/{pattern}.npy")):
            scores = np.load(file)
            count, decision = count_trials_to_decision(scores, horizon=len(scores), level=level)
            total += count
            print(f"  {file.stem:28}{count:4} {decision}")
        print(f"STEP's data at a level of {level}: {total} trials per policy")


def measure_final_nulls(_data: Path, worlds: int) -> None:
    rng, rates = np.random.default_rng(1), []
    for count, rate, paired in itertools.product((20, 100, 500), (0.05, 0.5), (False, True)):
        draws = (rng.random((2, count)) < rate for _ in range(worlds))
        results = (rungs.compare(*wins, final=True, paired=paired and "rows") for wins in draws)
        rates.append(statistics.fmean(result["decision"] == "admit" for result in results))
    print("--final, false admissions:", " ".join(f"{rate:.3f}" for rate in rates))


def measure_horizon_nulls(_data: Path, worlds: int) -> None:
    """Looks at four equal agents every five seeds, up to 30."""
    for name, sample in NULLS.items():
        rng, error_count = np.random.default_rng(2), 0
        for _ in range(worlds):
            scores = sample(rng, (30, 4))
            # Five skewed scores can all be below 1, and look like fractions beside percentages.
            rankings = (
                rungs.compare(scores[:count], horizon=30, same_scale=True)
                for count in range(5, 31, 5)
            )
            error_count += any(pair["decided"] for ranking in rankings for pair in ranking["pairs"])
        print(f"--horizon 30, {name}: a false decision in {error_count / worlds:.3f}", flush=True)


def measure_adastop_null(_data: Path, worlds: int) -> None:
    """Looks at two equal normal agents every five seeds, up to 30."""
    from adastop import MultipleAgentsComparator

    rng, error_counts = np.random.default_rng(5), np.zeros(2)
    for world in range(worlds):
        scores, counts = rng.normal(size=(30, 2)), range(5, 31, 5)
        peer = MultipleAgentsComparator(n=5, K=6, B=1000, alpha=ALPHA, seed=world)
        for count in counts:
            if not peer.is_finished:
                peer.partial_compare(dict(enumerate(scores[:count].T)), False)
        pairs = (rungs.compare(scores[:count], horizon=30)["pairs"][0] for count in counts)
        is_peer_error = list(peer.decisions.values()) != ["equal"]
        error_counts += [any(pair["decided"] for pair in pairs), is_peer_error]
    rate, peer_rate = error_counts / worlds
    print(f"two equal agents: a false decision in {rate:.3f}, AdaStop {peer_rate:.3f}")


def add_ordinary_columns(rng: np.random.Generator, table: pd.DataFrame, won: Any) -> pd.DataFrame:
    """Adds some columns that do not affect the outcome `won`, or that result from it."""
    count = len(table)
    columns = {
        "worker": np.arange(count) % 8,
        "day": np.arange(count) * 5 // count,
        "timestamp": 1.7e9 + rng.exponential(size=count).cumsum(),
        "device": rng.choice(["phone", "tablet", "desktop"], count),
        "steps": rng.poisson(30 - 10 * won),
        "bumps": rng.poisson(4 - 2 * won),
        "request_id": [f"{value:x}" for value in rng.integers(2**60, size=count)],
        "shard_id": rng.integers(4, size=count),
    }
    return table.assign(**{name: values for name, values in columns.items() if rng.random() < 0.5})


def simulate_clean_pair(rng: np.random.Generator) -> Any:
    count, repeats = rng.choice([20, 100, 500]), rng.choice([1, 1, 4])
    name = rng.choice(["task", "game", "doc_id", "episode", "seed", "none"])
    repeats = repeats if name in ("task", "game", "doc_id") else 1
    difficulty = rng.normal(size=count).repeat(repeats) * (name not in ("episode", "none"))
    ids = {name: np.arange(count).repeat(repeats), "seed": np.tile(range(repeats), count)}
    ids = ids if repeats > 1 else {} if name == "none" else {name: np.arange(count)}
    agents = []
    for skill in (0, rng.choice([0, 0.5, 1])):
        won = skill + rng.logistic(size=len(difficulty)) > difficulty
        agents.append(add_ordinary_columns(rng, pd.DataFrame({**ids, "success": won}), won))
    return rungs.compare(*agents)


def simulate_clean_trials(rng: np.random.Generator) -> Any:
    """Draws trials in which the better action becomes more likely over time, half of the time."""
    count, size = rng.choice([200, 1000, 4000]), rng.integers(2, 5)
    context, action = rng.integers(size, size=(2, count))
    is_greedy = rng.random(count) < np.linspace(0, rng.choice([0, 0.8]), count)
    action = np.where(is_greedy, context, action)
    won = rng.random(count) < 0.3 + rng.choice([0, 0.2, 0.4]) * (context == action)
    table = pd.DataFrame({"context": context, "action": action, "reward": won})
    return rungs.admit(add_ordinary_columns(rng, table, won))


def measure_refusals(_data: Path, _worlds: int) -> None:
    for name, simulate in (("pairs", simulate_clean_pair), ("trials", simulate_clean_trials)):
        errors = []
        for seed in range(500):
            try:
                simulate(np.random.default_rng([4, seed]))
            except rungs.InputError as error:
                errors.append(str(error)[:70])
        print(f"clean {name}: {len(errors)} of 500 refused", *errors, sep="\n  ")


PARTS: dict[str, Callable[[Path, int], None]] = {
    "swebench": measure_swebench,
    "walker": measure_walker,
    "step": measure_step,
    "refusals": measure_refusals,
    "final": measure_final_nulls,
    "horizon": measure_horizon_nulls,
    "adastop": measure_adastop_null,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/evaluations"))
    parser.add_argument("--worlds", type=int, default=500)
    parser.add_argument("--only", choices=PARTS, action="append", help="default: every part")
    arguments = parser.parse_args()
    for part in arguments.only or PARTS:
        PARTS[part](arguments.data, arguments.worlds)


if __name__ == "__main__":
    main()
