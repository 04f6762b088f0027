"""Error rates and trials of the anytime-valid gates: the results in guarantees.md and admit.md."""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

Table = list[list[float]]


class Benchmark:
    def __init__(self, rungs: Path, worlds: int) -> None:
        self.rungs, self.worlds = rungs, worlds

    def run_command(self, *arguments: object, rows: str | None = None) -> Any:
        command = [str(self.rungs), *map(str, arguments), "--json"]
        return json.loads(subprocess.check_output(command, input=rows, text=True))

    def report_measures(
        self, measures: str, worlds: int, *arguments: object, sized: bool = True
    ) -> None:
        """Runs a rung or an ablation, and pools its admission and confirmation splits."""
        size = ["--replications", worlds // 2] if sized else []
        with tempfile.TemporaryDirectory() as out:
            output = self.run_command(*arguments, *size, "--keep", 0, "--out", out)
        pooled: dict[str, dict[str, list[dict[str, float]]]] = {}
        for row in output["rungs"][0]["rows"]:
            if row["measure"] in measures.split():
                arm = ("wide " if row["split"] == "wide" else "") + row["arm"]
                pooled.setdefault(arm, {}).setdefault(row["measure"], []).append(row["figure"])
        print(*arguments, f"({worlds} worlds)")
        for arm, measure_splits in pooled.items():
            cells = []
            for measure, splits in measure_splits.items():
                mean = statistics.fmean(
                    [split["estimate"] for split in splits], [split["cases"] for split in splits]
                )
                cells.append(f"{measure} {mean:.5g}")
            print(f"  {arm:24}", ", ".join(cells), flush=True)

    def measure_rung_1a(self) -> None:
        measures = "workflow admitted trials clic_episodes optic_episodes"
        self.report_measures(measures, self.worlds, "run", "agentic-1a")

    def measure_tied_control(self) -> None:
        exact = ["--set", "clic.variant=exact", "--set", "optic.variant=exact"]
        rates = ["--vary", "world.tied=0.02,0.1,0.2,0.3,0.4,0.6,0.7,0.8,0.9,0.98"]
        ablation = ["ablate", "agentic-1a", "--base", "tied", *exact]
        self.report_measures("admitted trials", self.worlds, *ablation, *rates)
        self.report_measures(
            "admitted trials", self.worlds, *ablation, "--vary", "relic.level=0.9994"
        )

    def measure_rung_1b(self) -> None:
        # --replications would make the slow 16 by 16 split as large as the others.
        text = subprocess.check_output([self.rungs, "show", "agentic-1b"], text=True)
        for default, size in [(20, self.worlds // 20), (100, self.worlds // 2)]:
            text = text.replace(f"replications = {default}\n", f"replications = {size} \n")
        with tempfile.TemporaryDirectory() as directory:
            file = Path(directory, "agentic-1b.toml")
            file.write_text(text)
            self.report_measures(
                "admitted admitted_falsely trials", self.worlds, "run", file, sized=False
            )

    def measure_rung_1c(self) -> None:
        measures = "probe_found optic_admitted optic_episodes workflow"
        self.report_measures(measures, self.worlds // 10, "run", "agentic-1c")

    def measure_rung_1d(self) -> None:
        measures = "revoked revoked_early revoked_promptly delay audits replaced"
        self.report_measures(measures, self.worlds // 5, "run", "agentic-1d")

    def simulate_user(self, rates: Table, rng: random.Random) -> tuple[dict[str, str], int]:
        """Runs the trials that `next` requests, at most ten per cell at once, until a decision."""
        rows = ["context,action,reward"]
        while True:
            names = ["--contexts", "0,1", "--actions", "0,1"]
            response = self.run_command("admit", "-", *names, rows="\n".join(rows))
            if response["decision"] != "continue":
                return response["policy"], response["trials"]
            for request in response["next"]:
                context, action = int(request["context"]), int(request["action"])
                for _ in range(min(request["trials"], 10)):
                    rows.append(f"{context},{action},{int(rng.random() < rates[context][action])}")

    def measure_driver(self) -> None:
        rng, correct, trials = random.Random("driver"), 0, 0
        for world in range(self.worlds):
            good = 0.64 if world % 4 == 3 else 0.7
            policy, used = self.simulate_user([[good, 1 - good], [1 - good, good]], rng)
            correct, trials = correct + (policy == {"0": "0", "1": "1"}), trials + used
        print(f"rungs admit, followed on 0D.2's worlds ({self.worlds} worlds)")
        print(f"  right policy {correct / self.worlds:.5g}, trials {trials / self.worlds:.4g}")

    def measure_tables(self) -> None:
        tables: list[Table] = [[[0.7, 0.3], [rate, rate]] for rate in (0.1, 0.3, 0.5, 0.7, 0.9)]
        tables += [
            [[0.5, 0.5], [0.5, 0.5]],
            [[0.52, 0.48], [0.52, 0.48]],
            [[0.7, 0.3], [0.7, 0.3]],
            [[0.7, 0.3, 0.3], [0.5, 0.5, 0.3], [0.5, 0.5, 0.5]],
            [[0.7, 0.3], [0.3, 0.7]],
            [[0.64, 0.36], [0.36, 0.64]],
            [[0.55, 0.45], [0.45, 0.55]],
            [[0.03, 0.01], [0.01, 0.03]],
            [[0.8, 0.8, 0.2], [0.2, 0.2, 0.8]],
        ]
        print(f"rungs power --max-batch 10 ({self.worlds} worlds)")
        for table in tables:
            flags = [f"--rates={','.join(map(str, row))}" for row in table]
            result = self.run_command("power", *flags, "--max-batch", 10, "--worlds", self.worlds)
            trials = result["trials"]
            print(
                f"  {table!s:54} admitted {result['admitted']:.4f}, trials {trials['mean']:.0f},",
                f"nine in ten {trials['ninetieth']}",
                flush=True,
            )


PARTS: dict[str, Callable[[Benchmark], None]] = {
    "1a": Benchmark.measure_rung_1a,
    "tied": Benchmark.measure_tied_control,
    "1b": Benchmark.measure_rung_1b,
    "1c": Benchmark.measure_rung_1c,
    "1d": Benchmark.measure_rung_1d,
    "tables": Benchmark.measure_tables,
    "driver": Benchmark.measure_driver,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rungs", type=Path, default=Path("target/release/rungs"))
    parser.add_argument("--worlds", type=int, default=20_000)
    parser.add_argument("--only", choices=PARTS, action="append", help="default: every part")
    arguments = parser.parse_args()
    for part in arguments.only or PARTS:
        PARTS[part](Benchmark(arguments.rungs, arguments.worlds))


if __name__ == "__main__":
    main()
