"""Follows `extra.expert_plan` in every game of a directory, after 0 and after 10 random commands.

Reports the number of games won, the mean and maximum number of expert steps, and the CPU time per
expert step, which includes planning.
"""

import argparse
import random
import time
from pathlib import Path
from statistics import mean

from rungs.alfworld import BatchEnv

MAX_STEPS = 50


def follow_expert(env: BatchEnv, random_step_count: int, rng: random.Random) -> int | None:
    """Returns the number of expert steps to the win, or None if the game is not won."""
    _, infos = env.reset()
    for _ in range(random_step_count):
        *_, infos = env.step([rng.choice(infos["admissible_commands"][0])])
    for step_count in range(MAX_STEPS - random_step_count):
        if infos["won"][0]:
            return step_count
        *_, infos = env.step(infos["extra.expert_plan"][0][:1])
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", type=Path, help="a directory of official games")
    parser.add_argument("--repeats", type=int, default=20, help="random prefixes per game")
    arguments = parser.parse_args()
    files = sorted(map(str, arguments.games.rglob("game.tw-pddl")))
    env, rng = BatchEnv(files, expert_plan=True), random.Random(0)
    for _ in files:
        env.reset()
    for random_step_count, repeats in ((0, 1), (10, arguments.repeats)):
        started = time.process_time()
        results = [follow_expert(env, random_step_count, rng) for _ in range(repeats * len(files))]
        won = [step_count for step_count in results if step_count is not None]
        microseconds = 1e6 * (time.process_time() - started) / sum(won)
        print(
            f"after {random_step_count} random commands: {len(won)} of {len(results)} won, "
            f"mean {mean(won):.2f} steps, max {max(won)}, {microseconds:.0f} µs per expert step"
        )


if __name__ == "__main__":
    main()
