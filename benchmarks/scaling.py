"""Time each command on an input of a typical size, and on one ten times as large."""

import argparse
import itertools
import os
import random
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

# (name, base size, shell command). In the command, N is the size and OUT is a new directory.
COMMANDS = [
    ("extend", 20_000, "rungs extend cue-corridor --steps $N --out corridor$N"),
    ("extend, states", 20, "rungs extend ring$N.pomdp"),
    (
        "extend --command",
        20_000,
        'rungs extend --command "python3 $EXAMPLES/my_environment.py" --steps $N --out $OUT',
    ),
    (
        "policy",
        100_000,
        """yes '{"reset":true,"observation":"red"}' | head -n $N | rungs policy corridor20000""",
    ),
    ("run agentic-0d.2", 2_000, "rungs run agentic-0d.2 --replications $N --out $OUT"),
    ("run agentic-1a", 200, "rungs run agentic-1a --replications $N --out $OUT"),
    ("run dial-url-1", 50, "rungs run dial-url-1 --replications $N --out $OUT"),
    ("run dial-url-3", 10, "rungs run dial-url-3 --replications $N --out $OUT"),
    ("ablate", 2_000, "rungs ablate agentic-0d --remove optic --replications $N --out $OUT"),
    ("run, keeping all", 50, "rungs run agentic-0d.2 --replications $N --keep $N --out kept$N"),
    ("verify", 50, "rungs verify kept$N"),
    ("replay", 50, "rungs replay kept$N"),
    ("packet check", 50, "rungs packet check kept$N"),
    ("packet show", 50, "rungs packet show kept$N"),
    ("packet diff", 50, "rungs packet diff kept$N kept$N"),
    ("run --shard", 50, "rungs run agentic-0d.2 --replications $N --keep $N --shard 1/1 --out s$N"),
    ("diff", 50, "rungs diff kept$N kept$N"),
    ("merge", 50, "rungs merge s$N --out $OUT"),
    (
        "run --component",
        200,
        "rungs run agentic-0d --replications $N --component relic='rungs serve' --out $OUT",
    ),
    ("conform", 50, "rungs conform --component relic='rungs serve' --worlds $N"),
    ("simulate", 4_000, "rungs simulate aliased --episodes $N > discrete$N.csv"),
    ("diagnose, discrete", 4_000, "rungs diagnose discrete$N.csv"),
    ("simulate, continuous", 400, "rungs simulate pendulum --episodes $N > continuous$N.csv"),
    ("diagnose, continuous", 400, "rungs diagnose continuous$N.csv --extension state$N.json"),
    ("augment", 400, "rungs augment continuous$N.csv --extension state$N.json --out new$N.parquet"),
    ("diagnose, discrete columns", 10, "rungs diagnose discrete-wide$N.csv"),
    ("diagnose, continuous columns", 20, "rungs diagnose wide$N.csv --extension wide$N.json"),
    ("augment, columns", 20, "rungs augment wide$N.csv --extension wide$N.json --out w$N.parquet"),
    ("compare, agents", 10, "rungs compare agents$N.csv --final"),
    ("admit, contexts", 20, "rungs admit contexts$N.csv"),
    ("compare", 100_000, "rungs compare trials$N.csv --agent action --score reward --final"),
    ("admit", 100_000, "rungs admit trials$N.csv"),
    ("power", 500, "rungs power --rates=0.65,0.35 --rates=0.4,0.6 --worlds $N"),
    ("alfworld play", 10_000, "yes look | head -n $N | rungs alfworld play --seed 1 --json"),
    ("run alfworld-b4", 8, "rungs run alfworld-b4 --replications $N --out b4-$N"),
    ("alfworld eval", 100, "rungs alfworld eval games$N --run b4-8"),
]


def write_trials(path: Path, rows: int, context_count: int = 6) -> None:
    rng = random.Random(rows)
    cells = ((rng.randrange(context_count), rng.randrange(5)) for _ in range(rows))
    lines = (f"c{c},a{a},{int(rng.random() < 0.4 + 0.1 * (a == c % 5))}\n" for c, a in cells)
    path.write_text("context,action,reward\n" + "".join(lines))


def write_wide_log(path: Path, width: int, *, is_discrete: bool) -> None:
    """Writes 20,000 steps of `width` columns, the first of which follows a delayed action."""
    rng = np.random.default_rng(width)
    actions = rng.integers(2, size=(400, 50))
    moves = rng.normal(size=(400, 50, width))
    moves[:, 2:, 0] += 4 * actions[:, :-2] - 2
    observations = moves > 0 if is_discrete else moves.cumsum(axis=1)
    columns = [np.arange(20_000) // 50, actions.ravel(), observations.reshape(-1, width)]
    header = ",".join(["episode", "action", *(f"obs_{index}" for index in range(width))])
    np.savetxt(path, np.column_stack(columns), "%.5g", ",", header=header, comments="")


def write_agent_results(path: Path, agent_count: int) -> None:
    rng = random.Random(agent_count)
    pairs = itertools.product(range(agent_count), range(1000))
    lines = (f"m{a},t{t},{int(rng.random() < 0.3 + 0.4 * a / agent_count)}\n" for a, t in pairs)
    path.write_text("model,task_id,score\n" + "".join(lines))


def write_ring_model(path: Path, state_count: int) -> None:
    """Writes a slippery ring of states, in which each observation is shared by two of them."""
    lines = [f"discount: 0.95\nstates: {state_count}\nactions: 2\nobservations: {state_count // 2}"]
    rng = random.Random(state_count)
    for state in range(state_count):
        for action, offset in enumerate((1, -1)):
            lines.append(f"T: {action} : {state} : {(state + offset) % state_count} 0.9")
            lines.append(f"T: {action} : {state} : {state} 0.1")
        lines.append(f"O: * : {state} : {state % (state_count // 2)} 1")
        lines.append(f"R: {rng.randrange(2)} : {state} : * : * {int(rng.random() < 0.2)}")
    path.write_text("\n".join(lines) + "\n")


def write_inputs(directory: Path, games: Path) -> None:
    for factor in (1, 10):
        write_trials(directory / f"trials{100_000 * factor}.csv", 100_000 * factor)
        write_trials(directory / f"contexts{20 * factor}.csv", 200_000, 20 * factor)
        write_wide_log(directory / f"discrete-wide{10 * factor}.csv", 10 * factor, is_discrete=True)
        write_wide_log(directory / f"wide{20 * factor}.csv", 20 * factor, is_discrete=False)
        write_agent_results(directory / f"agents{10 * factor}.csv", 10 * factor)
        write_ring_model(directory / f"ring{20 * factor}.pomdp", 20 * factor)
        copy_games(games, directory / f"games{100 * factor}", 100 * factor)


def copy_games(games: Path, directory: Path, count: int) -> None:
    files = itertools.cycle(sorted(games.rglob("game.tw-pddl")))
    for index, file in zip(range(count), files, strict=False):
        (directory / str(index)).mkdir(parents=True)
        shutil.copyfile(file, directory / str(index) / file.name)


def measure_seconds(line: str, size: int, directory: Path, rungs: Path) -> float:
    out = shlex.quote(tempfile.mkdtemp(dir=directory))
    path = f"{rungs.resolve().parent}{os.pathsep}{os.environ['PATH']}"
    start = time.perf_counter()
    subprocess.run(
        ["sh", "-c", f"N={size}; OUT={out}; {line}"],
        cwd=directory,
        env=os.environ
        | {"PATH": path, "EXAMPLES": str(Path(__file__).resolve().parents[1] / "examples")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        check=True,
    )
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", type=Path, help="a directory of official ALFWorld games")
    parser.add_argument("--rungs", type=Path, default=Path("target/release/rungs"))
    args = parser.parse_args()
    rungs = args.rungs
    print("| command | size | seconds | at ten times the size | growth |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        write_inputs(Path(directory), args.games)
        for name, size, line in COMMANDS:
            base, large = (
                measure_seconds(line, n, Path(directory), rungs) for n in (size, 10 * size)
            )
            print(f"| {name} | {size:,} | {base:.3f} | {large:.3f} | {large / base:.1f} |")


if __name__ == "__main__":
    main()
