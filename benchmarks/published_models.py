"""Error rates and power of DIAL-URL's two rules on published `.pomdp` models.

A verdict is wrong when it denies memory to a model whose exact gain is above the threshold, or
finds memory in a model whose state is revealed.
"""

import argparse
import csv
import json
import subprocess
import tempfile
from pathlib import Path
from statistics import mean

THRESHOLD = 0.02
RULES = ("scan", "held-out")


def build_registration(models: list[Path], budgets: list[int], replications: int) -> str:
    """Returns a rung with each of `models`, unmodified and revealed, for each rule and budget."""
    lines = [
        'id = "published-models"\nladder = "dial-url"\nexpected = "not-tested"',
        f'question = "Is memory found?"\nreplications = {replications}',
    ]
    for model in models:
        for revealed in ("false", "true"):
            lines.append(f'[[splits]]\nname = "{model.name}/{revealed}"')
            lines.append(f"set = {{ world = {json.dumps(str(model))}, revealed = {revealed} }}")
    for rule in RULES:
        for budget in budgets:
            lines.append(f'[[arms]]\nname = "{rule}-{budget}"')
            lines.append(f'set = {{ episodes = {budget}, dial-url.variant = "{rule}" }}')
    return "\n".join(lines)


def main() -> None:
    """Runs the rung, and prints one table of rules and one of models."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rungs", default="target/release/rungs")
    parser.add_argument("--models", type=Path, default=Path("../shared/data/pomdp"))
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--episodes", type=int, nargs="+", default=[12, 40, 120, 1200])
    parser.add_argument("--seed", default="published-models")
    options = parser.parse_args()
    budgets: list[int] = options.episodes

    with (options.models / "truth.csv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file)
        gains = {row["file"]: float(row["gain_nats"]) for row in rows if row["gain_nats"]}
    models = [options.models.resolve() / name for name in gains]
    with tempfile.TemporaryDirectory() as directory:
        rung = Path(directory, "rung.toml")
        rung.write_text(build_registration(models, budgets, options.replications), encoding="utf-8")
        command = [
            options.rungs,
            "run",
            str(rung),
            "--out",
            f"{directory}/run",
            "--keep=0",
            f"--seed={options.seed}",
            "--json",
        ]
        metrics: dict[str, float] = json.loads(subprocess.check_output(command))["rungs"][0][
            "metrics"
        ]

    hidden = [f"{name}/false" for name, gain in gains.items() if gain > THRESHOLD]
    revealed = [f"{name}/true" for name in gains]

    def get_rates(splits: list[str], arm: str, measure: str) -> list[float]:
        return [metrics[f"{split}.{arm}.{measure}"] for split in splits]

    print("| rule | episodes | memory found | called MDP: mean, worst | revealed, POMDP: worst |")
    print("|---|---|---|---|---|")
    for rule in RULES:
        for budget in budgets:
            arm = f"{rule}-{budget}"
            found, missed = mean(get_rates(hidden, arm, "memory")), get_rates(hidden, arm, "wrong")
            print(
                f"| {rule} | {budget} | {found:.1%} | {mean(missed):.1%}, {max(missed):.0%} "
                f"| {max(get_rates(revealed, arm, 'wrong')):.0%} |"
            )
    print("\n| model | exact gain | memory found by the scan at", *budgets, "|\n|---|---|---|")
    for name, gain in gains.items():
        rates = (f"{metrics[f'{name}/false.scan-{budget}.memory']:.0%}" for budget in budgets)
        print(f"| {name} | {gain:.3f} |", *rates, "|")


if __name__ == "__main__":
    main()
