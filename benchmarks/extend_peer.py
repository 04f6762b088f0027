"""Benchmarks `rungs extend` beside sb3-contrib's RecurrentPPO on six published models.

Both are scored by one evaluator, at one grid of budgets, and the first budget at which the policy
closes 90% of the gap counts. A failure counts as the largest budget. The peer observes its previous
action and reward, gets the better of its greedy and stochastic policies, and uses the configuration
that did best on each model in `--search`. rungs uses its defaults throughout. CPU times exclude
scoring and the peer's imports, and include the gate and the output of rungs.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean, median
from typing import TypedDict

import numpy as np
from extend_models import TARGET, Run, add_common_arguments, run_extend
from extend_pomdp import Reference, measure_gap_closed, read_model, read_references
from extend_recurrent_ppo import Configuration, train_agent

BUDGETS = [500, *(1000 * n for n in (1, 2, 3, 5, 7, 10, 14, 20, 30, 50, 70, 100))]
# CPU times are compared at this budget, and at the last one that the peer reached.
TIMED_BUDGET = 20_000
SEARCH_SEED = 0

_SHORT = Configuration(episode_length=30, rollout_length=16, batch_size=128, entropy_weight=0.05)
CONFIGURATIONS = {
    "long episodes": Configuration(),
    "short episodes": _SHORT,
    "high entropy": replace(_SHORT, episode_length=15, entropy_weight=0.15),
    "high rate": replace(_SHORT, entropy_weight=0.1, learning_rate=1e-2, gae_lambda=0.8),
    "raw advantages": replace(_SHORT, entropy_weight=0.02, normalizes_advantage=False),
}
SELECTED = {
    "cheese": "long episodes",
    "ld_shuttle": "high rate",
    "loadunload": "long episodes",
    "tiger": "high rate",
    "ld_tmaze5": "raw advantages",
    "heavenhell_1": "raw advantages",
}


class PeerResult(TypedDict):
    steps: int | None
    best_gap_closed: float
    cpu_seconds: list[tuple[int, float]]


def run_peer(
    reference: Reference,
    configuration: Configuration,
    seed: int,
    budgets: list[int],
    min_steps: int,
) -> PeerResult:
    """Trains until the gap is closed, but for at least `min_steps`."""
    model, rng = read_model(reference.path), np.random.default_rng(seed)
    result = PeerResult(steps=None, best_gap_closed=-np.inf, cpu_seconds=[])
    for budget, cpu_seconds, policies in train_agent(model, configuration, seed, budgets):
        result["cpu_seconds"].append((budget, cpu_seconds))
        for policy in policies:
            if result["steps"] is None:
                gap_closed = measure_gap_closed(reference, model, policy, rng, TARGET)
                result["best_gap_closed"] = max(result["best_gap_closed"], gap_closed)
                result["steps"] = budget if gap_closed >= TARGET else None
        if result["steps"] is not None and budget >= min_steps:
            break
    return result


def print_search(references: dict[str, Reference]) -> None:
    budgets = [budget for budget in BUDGETS if 2000 <= budget <= TIMED_BUDGET]
    for label, configuration in CONFIGURATIONS.items():
        for name, reference in references.items():
            result = run_peer(reference, configuration, SEARCH_SEED, budgets, 0)
            steps, best = result["steps"], result["best_gap_closed"]
            print(f"{label}, {name}: steps {steps}, best gap closed {best:.0%}", flush=True)


def find_first_success(program: Path, reference: Reference, seed: int) -> tuple[int, Run]:
    for budget in BUDGETS:
        run = run_extend(program, reference, budget, seed, TARGET)
        if run.gap_closed >= TARGET:
            break
    return budget, run


def print_comparison(
    program: Path, references: dict[str, Reference], peers: dict[str, PeerResult], seeds: list[int]
) -> None:
    print(
        "| model | peer's steps | its best gap closed | rungs' steps | failures | gate steps "
        "| CPU seconds at equal steps: peer, rungs |\n|---|---|---|---|---|---|---|"
    )
    step_ratios, timed_ratios, last_ratios = [], [], []
    for name, reference in references.items():
        budgets, runs = zip(
            *(find_first_success(program, reference, s) for s in seeds), strict=True
        )
        peer, steps = peers[name], geometric_mean(budgets)
        step_ratios.append((peer["steps"] or BUDGETS[-1]) / steps)
        peer_seconds, unscored = dict(peer["cpu_seconds"]), Reference(reference.path, 0, 0)
        seconds = {
            budget: median(run_extend(program, unscored, budget, s).cpu_seconds for s in seeds[:3])
            for budget in sorted({TIMED_BUDGET, max(peer_seconds)})
        }
        timed_ratios.append(peer_seconds[TIMED_BUDGET] / seconds[TIMED_BUDGET])
        last_ratios.append(peer_seconds[max(seconds)] / seconds[max(seconds)])
        times = "; ".join(
            f"{peer_seconds[n]:.0f}, {own:.2f} at {n:,}" for n, own in seconds.items()
        )
        print(
            f"| {name} | {peer['steps'] or 'failed'} | {peer['best_gap_closed']:.0%} "
            f"| {steps:,.0f} | {sum(run.gap_closed < TARGET for run in runs)} of {len(runs)} "
            f"| {median(run.gate_steps for run in runs):,.0f} | {times} |",
            flush=True,
        )
    print(
        f"Geometric means: {geometric_mean(step_ratios):.1f} times fewer learning steps; "
        f"{geometric_mean(timed_ratios):.0f} times less CPU time at {TIMED_BUDGET:,} steps, and "
        f"{geometric_mean(last_ratios):.0f} times at the peer's last budget."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_arguments(parser)
    parser.set_defaults(seeds=list(range(5)))
    parser.add_argument("--search", action="store_true", help="compare the peer's configurations")
    parser.add_argument("--peer-seed", type=int, default=1)
    parser.add_argument("--peer-file", type=Path, help="saves the peer's results, and reuses them")
    parser.add_argument("--peer-only", action="store_true")
    options = parser.parse_args()
    published = read_references(options.models)
    references = {name: published[name] for name in SELECTED}
    if options.search:
        return print_search(references)
    path: Path | None = options.peer_file
    peers: dict[str, PeerResult] = json.loads(path.read_bytes()) if path and path.exists() else {}
    for name in (name for name in references if name not in peers):
        configuration = CONFIGURATIONS[SELECTED[name]]
        peers[name] = run_peer(
            references[name], configuration, options.peer_seed, BUDGETS, TIMED_BUDGET
        )
        if path:
            path.write_text(json.dumps(peers), encoding="utf-8")
    if not options.peer_only:
        print_comparison(options.rungs, references, peers, options.seeds)


if __name__ == "__main__":
    main()
