"""Times each Python call on an input of a typical size, and on one ten times as large.

The rungs Python package must be a release build.
"""

import copy
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import rungs
from rungs.alfworld import Episode, Game
from rungs.gym import AugmentObservation

Job = Callable[[], object]
Columns = dict[str, NDArray[Any]]
REPEATS = 3


def make_discrete_log(steps: int) -> Columns:
    rng = np.random.default_rng(steps)
    action = rng.integers(3, size=steps)
    return {
        "episode": np.arange(steps) // 40,
        "observation": (np.roll(action, 1) + rng.integers(2, size=steps)).cumsum() % 11,
        "action": action,
        "reward": rng.integers(2, size=steps),
    }


def make_continuous_log(steps: int, width: int = 3) -> Columns:
    moves = np.random.default_rng(steps).normal(size=(steps // 40, 40, width))
    return make_discrete_log(steps) | {"observation": moves.cumsum(axis=1).reshape(steps, width)}


def make_string_log(steps: int) -> pd.DataFrame:
    frame = pd.DataFrame(make_discrete_log(steps))
    return frame.assign(observation="room " + frame["observation"].astype(str))


def make_trials(rows: int) -> Columns:
    rng = np.random.default_rng(rows)
    context, action = rng.integers(6, size=rows), rng.integers(5, size=rows)
    reward = rng.random(rows) < 0.4 + 0.1 * (action == context % 5)
    return {"context": context, "action": action, "reward": reward}


def make_results(episodes: int, rate: float) -> Columns:
    rng = np.random.default_rng(int(100 * rate))
    return {"id": rng.permutation(episodes), "won": rng.random(episodes) < rate}


def run_gate_rounds(rounds: int) -> None:
    gate = rungs.Gate(contexts=range(2), actions=range(2))
    for index in range(rounds):
        gate.tell(index % 2, index // 2 % 2, index % 3 == 0)
        gate.ask()


def prepare_packet_reader(cases: int, directory: Path) -> Job:
    run = rungs.run("agentic-0d.2", replications=cases, keep=cases, out=directory / str(cases))
    return lambda: sum(1 for _ in rungs.packets(run))


def prepare_augment(steps: int) -> Job:
    log = make_discrete_log(steps)
    return partial(rungs.augment, log, rungs.diagnose(make_discrete_log(20_000)))


def prepare_policy(steps: int) -> Job:
    policy = rungs.extend("cue-corridor", steps=2000).policy
    assert policy is not None
    policy.reset("red")
    return lambda: [policy.step("corridor", 0) for _ in range(steps)]


def prepare_wrapper(steps: int) -> Job:
    lag = {"type": "lag", "column": "obs_0", "lag": 3}
    extension = {
        "inputs": [{"name": "obs_0", "role": "observation", "labels": []}],
        "features": [{"name": "lag", "predictive": True, "definition": lag}],
    }
    names = [f"obs_{index}" for index in range(2)]
    env = AugmentObservation(gymnasium.make("MountainCar-v0"), extension, observation_names=names)
    env.reset(seed=0)
    return lambda: [env.step(1) for _ in range(steps)]


def copy_and_step(steps: int) -> None:
    episode = Episode(Game.household(seed=1))
    for step in range(steps):
        episode = copy.copy(episode)
        commands = episode.admissible_commands
        episode.step(commands[step % len(commands)])


def step_gym_env(steps: int) -> None:
    env = gymnasium.make("rungs.alfworld.gym:ALFWorld-v0")
    _, info = env.reset(seed=0)
    for step in range(steps):
        commands = info["admissible_commands"]
        _, _, terminated, truncated, info = env.step(commands[step % len(commands)])
        if terminated or truncated:
            _, info = env.reset()


def build_benchmarks(directory: Path) -> Mapping[str, tuple[int, Callable[[int], Job]]]:
    """Maps each call's name to its base input size and a function that builds a job for a size."""
    diagnose = partial(partial, rungs.diagnose)
    return {
        "diagnose, discrete arrays": (100_000, lambda n: diagnose(make_discrete_log(n))),
        "diagnose, continuous arrays": (10_000, lambda n: diagnose(make_continuous_log(n))),
        "diagnose, continuous columns": (10, lambda n: diagnose(make_continuous_log(10_000, n))),
        "diagnose, a DataFrame with words": (100_000, lambda n: diagnose(make_string_log(n))),
        "diagnose, a list of dicts": (
            10_000,
            lambda n: diagnose(make_string_log(n).to_dict("records")),
        ),
        "augment": (100_000, prepare_augment),
        "extend, Gymnasium": (20_000, lambda n: partial(rungs.extend, "FrozenLake-v1", steps=n)),
        "Policy.step": (10_000, prepare_policy),
        "AugmentObservation.step": (10_000, prepare_wrapper),
        "admit": (100_000, lambda n: partial(rungs.admit, make_trials(n))),
        "compare": (
            10_000,
            lambda n: partial(rungs.compare, make_results(n, 0.5), make_results(n, 0.6)),
        ),
        "Gate.tell, then ask": (1_000, lambda n: partial(run_gate_rounds, n)),
        "run": (2_000, lambda n: partial(rungs.run, "agentic-0d.2", replications=n)),
        "ablate": (
            2_000,
            lambda n: partial(rungs.ablate, "agentic-0d", remove="optic", replications=n),
        ),
        "packets": (50, lambda n: prepare_packet_reader(n, directory)),
        "Episode, copy and step": (10_000, lambda n: partial(copy_and_step, n)),
        "Gymnasium, step and reset": (10_000, lambda n: partial(step_gym_env, n)),
    }


def measure_seconds(job: Job) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def main() -> None:
    print("| call | size | seconds | at ten times the size | growth |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        for name, (size, prepare) in build_benchmarks(Path(directory)).items():
            jobs = map(prepare, (size, 10 * size))
            base, large = (min(measure_seconds(job) for _ in range(REPEATS)) for job in jobs)
            print(f"| {name} | {size:,} | {base:.3f} | {large:.3f} | {large / base:.1f} |")


if __name__ == "__main__":
    main()
