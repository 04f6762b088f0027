"""Runs `rungs extend` on published `.pomdp` models, and scores each stored policy independently.

The gap closed is (return - memoryless) / (planner - memoryless), with both values from values.csv.
The null runs are the models with no gap, and each model with its state revealed.
"""

import argparse
import json
import resource
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
from extend_policy import StoredPolicy
from extend_pomdp import (
    DISCOUNT,
    EPISODE_LENGTH,
    Model,
    Reference,
    Simulator,
    format_revealed_model,
    measure_gap_closed,
    read_model,
    read_references,
)

TARGET = 0.9


@dataclass(frozen=True)
class Run:
    is_admitted: bool
    gate_steps: int
    cpu_seconds: float
    gap_closed: float


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def check_actions(program: Path, directory: Path, model: Model) -> None:
    """Checks on a few episodes that the evaluator allows each action that `rungs policy` takes."""
    rng = np.random.default_rng(0)
    policy, simulator = StoredPolicy(directory, model, rng), Simulator(model, rng)
    command = [program, Path("policy"), directory]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        for _ in range(3):
            request: dict[str, object] = {"reset": True}
            states = simulator.sample_start_states(1)
            policy.reset(1)
            for step in range(EPISODE_LENGTH // 3):
                process.stdin.write(json.dumps(request).encode() + b"\n")
                process.stdin.flush()
                action = model.actions.index(json.loads(process.stdout.readline())["action"])
                if action not in policy.find_possible_actions():
                    raise RuntimeError(f"the evaluator and `rungs policy` differ at step {step}")
                policy.actions = np.array([action])
                states, observations, rewards = simulator.sample_step(states, policy.actions)
                policy.step(rewards, observations)
                request = {"observation": model.observations[observations[0]], "reward": rewards[0]}


def run_extend(
    program: Path, reference: Reference, steps: int, seed: int, threshold: float = -np.inf
) -> Run:
    """Runs one model. The policy is scored unless `reference` has no gap.

    Scoring stops early if the gap closed is clearly below `threshold`.
    """
    with tempfile.TemporaryDirectory() as parent:
        directory, started = Path(parent, "run"), get_child_cpu_seconds()
        flags = [f"--steps={steps}", f"--seed={seed}", f"--discount={DISCOUNT}", "--json"]
        command = [str(program), "extend", str(reference.path), *flags, f"--out={directory}"]
        result = json.loads(subprocess.check_output(command))
        cpu_seconds, gap_closed = get_child_cpu_seconds() - started, np.nan
        assert result["learning_steps"] <= steps
        if reference.gap > 0:
            model, rng = read_model(reference.path), np.random.default_rng(seed)
            check_actions(program, directory, model)
            policy = StoredPolicy(directory, model, rng)
            gap_closed = measure_gap_closed(reference, model, policy, rng, threshold)
    return Run(result["decision"] == "admit", result["gate_steps"], cpu_seconds, gap_closed)


def print_gap_table(
    program: Path, references: dict[str, Reference], steps: int, seeds: list[int]
) -> None:
    print(f"\n{steps:,} learning steps, {len(seeds)} seeds")
    print("| model | gap closed: median | minimum | admitted | gate steps | CPU seconds |")
    print("|---|---|---|---|---|---|")
    closed_count = admitted_count = 0
    for name, reference in references.items():
        runs = [run_extend(program, reference, steps, seed) for seed in seeds]
        gaps, admissions = [run.gap_closed for run in runs], sum(run.is_admitted for run in runs)
        print(
            f"| {name} | {median(gaps):.1%} | {min(gaps):.1%} | {admissions} of {len(runs)} "
            f"| {median(run.gate_steps for run in runs):,.0f} "
            f"| {median(run.cpu_seconds for run in runs):.2f} |",
            flush=True,
        )
        closed_count += median(gaps) >= TARGET
        admitted_count += 2 * admissions > len(runs)
    print(
        f"Of {len(references)} models, the median run closes {TARGET:.0%} on {closed_count}, and "
        f"most runs admit on {admitted_count}."
    )


def print_null_rates(
    program: Path, references: dict[str, Reference], steps: int, seeds: list[int]
) -> None:
    with tempfile.TemporaryDirectory() as directory:
        revealed = {name: Path(directory, f"{name}.pomdp") for name in references}
        for name, path in revealed.items():
            text = format_revealed_model(read_model(references[name].path))
            path.write_text(text, encoding="utf-8")
        no_gap = {name: item.path for name, item in references.items() if item.gap <= 0}
        for group, paths in {"no gap": no_gap, "state revealed": revealed}.items():
            admitted = [
                f"{name} (seed {seed})"
                for name, path in paths.items()
                for seed in seeds
                if run_extend(program, Reference(path, 0, 0), steps, seed).is_admitted
            ]
            total = len(paths) * len(seeds)
            print(f"{group}, {steps:,} steps: {len(admitted)} of {total} admit", *admitted)


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    root = Path(__file__).parents[1]
    parser.add_argument("--rungs", type=Path, default=root / "target/release/rungs")
    parser.add_argument("--models", type=Path, default=root.parent / "shared/data/pomdp")
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(10)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_arguments(parser)
    parser.add_argument("--steps", type=int, nargs="+", default=[20_000, 100_000])
    parser.add_argument("--names", nargs="+", help="file names up to the first dot; default: all")
    parser.add_argument("--only", choices=["gap", "null"])
    options = parser.parse_args()
    references = read_references(options.models)
    references = {name: references[name] for name in options.names or references}
    for steps in options.steps:
        if options.only != "null":
            with_gap = {name: item for name, item in references.items() if item.gap > 0}
            print_gap_table(options.rungs, with_gap, steps, options.seeds)
        if options.only != "gap":
            print_null_rates(options.rungs, references, steps, options.seeds)


if __name__ == "__main__":
    main()
