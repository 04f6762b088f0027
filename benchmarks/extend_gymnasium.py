"""Runs `rungs.extend` on Gymnasium environments: POPGym's, and two whose velocities are hidden.

POPGym's score is the mean undiscounted return of the stored policy. With hidden velocities,
Stable-Baselines3's PPO is the learner, and the score is the fraction of the lost return that the
extension recovers. The reference is the same learner on the full observation.
"""

import argparse
import copy
import runpy
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import gymnasium

import rungs

POPGYM_NAMES = ["RepeatFirstEasy", *(f"RepeatPrevious{n}" for n in ("Easy", "Medium", "Hard"))]
VISIBLE_COLUMNS = {"CartPole-v1": [0, 2], "Pendulum-v1": [0, 1]}
EXAMPLE = Path(__file__).parents[1] / "examples/extend_sb3.py"


class ReferencePolicy:
    """A Stable-Baselines3 model on the environment's own observation."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def reset(self, observation: Any = None) -> Any:
        return self._model.predict(observation, deterministic=True)[0]

    def step(self, observation: Any, reward: object) -> Any:
        return self.reset(observation)


def measure_return(env: gymnasium.Env[Any, Any], policy: rungs.Policy, seeds: range) -> float:
    """Returns the mean undiscounted return of one episode for each of `seeds`."""
    total = 0.0
    for seed in seeds:
        action, is_done = policy.reset(env.reset(seed=seed)[0]), False
        while not is_done:
            observation, reward, terminated, truncated, _ = env.step(action)
            total, is_done = total + float(reward), terminated or truncated
            action = policy.step(observation, reward)
    return total / len(seeds)


def run_popgym(name: str, steps: int, seed: int) -> None:
    environment_id, started = f"popgym-{name}-v0", time.process_time()
    with tempfile.TemporaryDirectory() as parent:
        result = rungs.extend(environment_id, steps=steps, seed=seed, out=Path(parent, "run"))
        policy = rungs.load_policy(result["directory"])
    cpu_seconds = time.process_time() - started
    score = measure_return(gymnasium.make(environment_id), policy, range(200))
    print(
        f"{name}, seed {seed}: {result['decision']}, mean return {score:.3f}; "
        f"{result['learning_steps']:,} learning steps, {result['gate_steps']:,} gate steps, "
        f"{cpu_seconds:.1f} CPU seconds",
        flush=True,
    )


def train_pendulum(env: gymnasium.Env[Any, Any], seed: int) -> Any:
    """Trains with settings close to RL Zoo's PPO for Pendulum, on 16 copies of `env`."""
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv

    torch.set_num_threads(1)
    model = PPO(
        "MlpPolicy",
        DummyVecEnv([lambda: copy.deepcopy(env)] * 16),
        learning_rate=lambda remaining: 3e-3 * remaining,
        n_steps=128,
        batch_size=256,
        gamma=0.9,
        use_sde=True,
        sde_sample_freq=4,
        seed=seed,
        device="cpu",
    )
    return model.learn(100_000)


def run_hidden_velocity(environment_id: str, seed: int, reference_count: int) -> None:
    example, started = runpy.run_path(str(EXAMPLE)), time.process_time()
    learner: Callable[[Any, int], Any]
    learner = example["train_ppo"] if environment_id == "CartPole-v1" else train_pendulum
    factory = partial(example["hide_columns"], environment_id, VISIBLE_COLUMNS[environment_id])
    result = rungs.extend(factory, learner=learner, seed=seed, progress=True)
    print(f"{environment_id} without velocities, seed {seed}\n{result}", flush=True)
    if not result["returns"]:
        return
    references = []
    for index in range(seed * reference_count, (seed + 1) * reference_count):
        policy = ReferencePolicy(learner(gymnasium.make(environment_id), index))
        seeds = range(30 * index, 30 * (index + 1))
        references.append(measure_return(gymnasium.make(environment_id), policy, seeds))
    scores = result["baseline_scores"], result["extended_scores"], references
    for name, values in zip(("hidden", "extended", "full"), scores, strict=True):
        print(f"  {name}:", *(f"{value:.0f}" for value in values))
    hidden, extended, full = map(fmean, scores)
    print(
        f"Recovered {(extended - hidden) / (full - hidden):.1%} of the lost return; "
        f"{time.process_time() - started:.0f} CPU seconds",
        flush=True,
    )


def main() -> None:
    names = [*POPGYM_NAMES, *VISIBLE_COLUMNS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--names", nargs="+", choices=names, default=names)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--steps", type=int, default=100_000, help="POPGym's learning steps")
    parser.add_argument("--references", type=int, default=3, help="seeds of the reference")
    options = parser.parse_args()
    for name in options.names:
        for seed in options.seeds:
            if name in POPGYM_NAMES:
                run_popgym(name, options.steps, seed)
            else:
                run_hidden_velocity(name, seed, options.references)


if __name__ == "__main__":
    main()
