"""Benchmarks the engine against the reference, on the same games and one core.

Both execute uniformly random admissible commands. Only the rungs timing includes resets.
"""

import json
import random
import subprocess
import time

from alfworld_reference import ROOT, create_reference_engine, parse_arguments


def main() -> None:
    files, steps = parse_arguments(__doc__, count=10, steps=20)
    command = ["cargo", "run", "--quiet", "--release", "-p", "rungs-alfworld", "--example", "speed"]
    rungs_metrics = json.loads(subprocess.check_output([*command, *map(str, files)], cwd=ROOT))

    rng, engine = random.Random(0), create_reference_engine()
    loading = stepping = 0.0
    for file in files:
        started = time.perf_counter()
        engine.load(str(file))
        state = engine.reset()
        loading += time.perf_counter() - started
        started = time.perf_counter()
        for _ in range(steps):
            state, _, _ = engine.step(rng.choice(state.admissible_commands))
        stepping += time.perf_counter() - started

    rate, rungs_rate = len(files) * steps / stepping, rungs_metrics["steps_per_second"]
    load, rungs_load = 1e3 * loading / len(files), 1e3 * rungs_metrics["load_seconds"]
    print(f"{'':22}{'reference':>12}{'rungs':>12}{'ratio':>10}")
    print(f"{'steps a second':22}{rate:12.1f}{rungs_rate:12,.0f}{rungs_rate / rate:10,.0f}")
    print(f"{'load and reset, ms':22}{load:12.1f}{rungs_load:12.3f}{load / rungs_load:10,.0f}")


if __name__ == "__main__":
    main()
