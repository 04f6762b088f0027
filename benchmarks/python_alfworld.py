"""Runs one agent script on the ALFWorld and rungs environments, changing only the import.

It checks that every observation, reward, done flag and info is equal, then times both, on
evaluation games and on DAgger's training games, where the reference runs its expert at each step.
"""

import json
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import alfworld.agents.environment
from alfworld_reference import parse_arguments

import rungs.alfworld

BATCH = 3
RUNGS_PASSES = 500


def make_env(
    module: Any, directory: str, steps: int, batch_size: int, split: str = "eval_in_distribution"
) -> Any:
    config = {
        "dataset": {
            "eval_id_data_path": directory,
            "num_eval_games": -1,
            "data_path": directory,
            "num_train_games": -1,
        },
        "env": {
            "task_types": [1, 2, 3, 4, 5, 6],
            "goal_desc_human_anns_prob": 0.0,
            "domain_randomization": False,
            "expert_type": "handcoded",
        },
        "general": {"training_method": "dagger"},
        "dagger": {"training": {"max_nb_steps_per_episode": steps}},
    }
    games = module.get_environment("AlfredTWEnv")(config, train_eval=split)
    env = games.init_env(batch_size=batch_size)
    env.seed(42)
    return env


def record_results(env: Any, episodes: int, steps: int) -> list[Any]:
    """Returns all results of a random agent that sends invalid commands and exceeds `steps`."""
    rng, results = random.Random(0), []
    for _ in range(episodes):
        results.append(env.reset())
        for _ in range(steps + 2):
            admissible = results[-1][-1]["admissible_commands"]
            results.append(env.step([rng.choice([*commands, "dance"]) for commands in admissible]))
    return results


def measure_step_rates(env: Any, episodes: int, steps: int) -> tuple[float, float]:
    """Returns a random agent's steps per second, excluding and including resets."""
    rng, stepping, step_count = random.Random(0), 0.0, 0
    began = time.perf_counter()
    for _ in range(episodes):
        _, infos = env.reset()
        started = time.perf_counter()
        for _ in range(steps):
            _, _, dones, infos = env.step([rng.choice(infos["admissible_commands"][0])])
            step_count += 1
            if dones[0]:
                break
        stepping += time.perf_counter() - started
    return step_count / stepping, step_count / (time.perf_counter() - began)


def main() -> None:
    files, steps = parse_arguments(__doc__, count=6, steps=20)
    modules = (alfworld.agents.environment, rungs.alfworld)
    with tempfile.TemporaryDirectory() as directory:
        for file in files:
            # The reference finds a game by its sibling traj_data.json, and reads only these keys.
            trial = Path(directory, *file.parts[-3:-1])
            trial.mkdir(parents=True)
            shutil.copyfile(file, trial / file.name)
            task_type, item, _, target, _ = file.parts[-3].split("-")
            task = {"object_target": item, "parent_target": target, "toggle_target": target}
            parameters = {**task, "mrecep_target": "", "object_sliced": False}
            metadata = {"task_type": task_type, "pddl_params": parameters}
            (trial / "traj_data.json").write_text(json.dumps(metadata))

        # One batch more than a pass over the games, so that the reshuffle is compared too.
        batches = len(files) // BATCH + 1
        expected_results, actual_results = (
            record_results(make_env(module, directory, steps, BATCH), batches, steps)
            for module in modules
        )
        for expected, actual in zip(expected_results, actual_results, strict=True):
            if expected != actual:
                sys.exit(f"reference: {expected}\nrungs: {actual}")
        print(f"{len(actual_results)} results of a batch of {BATCH} are equal")

        rows = [f"{'steps a second':36}{'reference':>12}{'rungs':>12}{'ratio':>10}"]
        for label, split in (("evaluation", "eval_in_distribution"), ("dagger", "train")):
            rates = [
                measure_step_rates(make_env(module, directory, steps, 1, split), episodes, steps)
                for module, episodes in zip(
                    modules, (len(files), RUNGS_PASSES * len(files)), strict=True
                )
            ]
            for scope, rate, rungs_rate in zip(
                ("between resets", "with resets"), *rates, strict=True
            ):
                name = f"{label}, {scope}"
                rows.append(f"{name:36}{rate:12.1f}{rungs_rate:12,.0f}{rungs_rate / rate:10,.0f}")
    print(*rows, sep="\n")


if __name__ == "__main__":
    main()
