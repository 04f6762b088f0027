"""Measures how often `rungs diagnose` refuses a correctly logged process.

Each log is a random process, MDP or not, in a random ordinary layout with random unused columns.
The exit status is 1 if more than 1% are refused.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

import rungs

Array = NDArray[Any]
# Arrays of shape (episodes, steps + 1): observation, action, reward and optionally others.
Rollouts = dict[str, Array]
Shape = tuple[int, int]

MAX_REFUSAL_RATE = 0.01


def simulate_table(
    rng: Generator, shape: Shape, *, is_hidden: bool = False, delay: int = 0
) -> Rollouts:
    """Simulates a random tabular process under a policy that depends on the observation."""
    state_count, action_count = rng.integers(3, 9), rng.integers(2, 5)
    transitions = rng.dirichlet([0.3] * state_count, (state_count, action_count)).cumsum(axis=2)
    reward_rates = rng.random((state_count, action_count))
    emissions = np.arange(state_count) // (2 if is_hidden else 1)
    policy = rng.dirichlet([3] * action_count, state_count).cumsum(axis=1)
    state, action, reward = np.zeros((3, *shape), int)
    state[:, 0] = rng.integers(state_count, size=shape[0]) * rng.integers(2)
    for step in range(shape[1]):
        draws, current = rng.random((3, shape[0], 1)), state[:, step]
        action[:, step] = (draws[0] < policy[emissions[current]]).argmax(axis=1)
        applied = action[:, step - delay] * (step >= delay)
        reward[:, step] = draws[1, :, 0] < reward_rates[current, applied]
        if step + 1 < shape[1]:
            state[:, step + 1] = (draws[2] < transitions[current, applied]).argmax(axis=1)
    return {"obs": emissions[state], "action": action, "reward": reward, "true_state": state}


def simulate_semi_markov(rng: Generator, shape: Shape) -> Rollouts:
    rollouts = simulate_table(rng, shape)
    durations = rng.exponential(1 + rollouts["action"]).round(3) + 0.001
    if rng.random() < 0.5:
        return rollouts | {"duration": durations}
    return rollouts | {"time": (durations.cumsum(axis=1) - durations).round(3)}


def simulate_recall(rng: Generator, shape: Shape) -> Rollouts:
    """Rewards the action that equals the observation 1 to 6 steps earlier."""
    obs, action = rng.integers(rng.integers(2, 5), size=(2, *shape))
    lag = rng.integers(1, 7)
    reward = (np.roll(obs, lag, axis=1) == action) & (np.arange(shape[1]) >= lag)
    return {"obs": obs, "action": action, "reward": reward.astype(int)}


def simulate_maze(rng: Generator, shape: Shape) -> Rollouts:
    """Shows a cue, a corridor and a junction, where the action that equals the cue is rewarded."""
    obs, action = np.full(shape, 2), rng.integers(2, size=shape)
    obs[:, 0], obs[:, -2], obs[:, -1] = rng.integers(2, size=shape[0]), 3, 4
    return {"obs": obs, "action": action, "reward": ((obs == 3) & (action == obs[:, :1])) * 1}


def simulate_bandit(rng: Generator, shape: Shape) -> Rollouts:
    """Draws the arms' reward rates once per episode."""
    action = rng.integers(3, size=shape)
    rates = np.take_along_axis(rng.random((shape[0], 3)), action, axis=1)
    return {"obs": action * 0, "action": action, "reward": (rng.random(shape) < rates) * 1}


def simulate_spring(rng: Generator, shape: Shape, *, is_hidden: bool = False) -> Rollouts:
    """Simulates a damped mass on a spring. If `is_hidden`, only its position is observed."""
    state, action = rng.normal(size=(*shape, 2)), rng.uniform(-1, 1, shape)
    stiffness = rng.uniform(0.1, 0.8)
    for step in range(1, shape[1]):
        position, velocity = state[:, step - 1].T
        force = action[:, step - 1] - stiffness * position + 0.2 * state[:, step, 1]
        velocity = 0.9 * velocity + force / 2
        state[:, step] = np.stack([position + velocity / 2, velocity], axis=1)
    reward = rng.normal(-(state[..., 0] ** 2), 0.5)
    return {"obs": state[..., 0] if is_hidden else state, "action": action, "reward": reward}


PROCESSES: dict[str, Callable[[Generator, Shape], Rollouts]] = {
    "tabular MDP": simulate_table,
    "aliased states": lambda rng, shape: simulate_table(rng, shape, is_hidden=True),
    "action delay": lambda rng, shape: simulate_table(rng, shape, delay=int(rng.integers(1, 3))),
    "chain": lambda rng, shape: {"obs": simulate_table(rng, shape, is_hidden=True)["obs"]},
    "semi-Markov": simulate_semi_markov,
    "recall": simulate_recall,
    "T-maze": simulate_maze,
    "bandit": simulate_bandit,
    "spring": simulate_spring,
    "hidden velocity": lambda rng, shape: simulate_spring(rng, shape, is_hidden=True),
}


def build_log(rng: Generator, rollouts: Rollouts) -> dict[str, Array]:
    """Returns one row per step, with a random choice of delimiting and unused columns."""
    episode, step = np.indices(rollouts["obs"].shape[:2])
    step_count = step.max()
    layouts = [
        {"episode": episode},
        {"episode": episode, "step": step},
        {"done": step == step_count - 1},
        {"step": step},
        {"episode": episode, "next_obs": np.roll(rollouts["obs"], -1, axis=1)},
    ]
    unused_columns = {
        "log_prob": -rng.random(step.shape),
        "epsilon": 0.99**episode,
        "index": episode * step_count + step,
        "steps_left": step_count - step,
        "is_greedy": rng.random(step.shape) < 0.9,
        "checkpoint": episode // 25,
        "wall_time": 1.7e9 + rng.random(step.shape).cumsum().reshape(step.shape),
    }
    columns = rollouts | layouts[rng.integers(len(layouts))]
    columns |= {name: values for name, values in unused_columns.items() if rng.random() < 0.3}
    return {name: np.concatenate(values[:, :-1]) for name, values in columns.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    results: Counter[str] = Counter()
    for index in range(args.logs):
        rng = np.random.default_rng([args.seed, index])
        name = list(PROCESSES)[index % len(PROCESSES)]
        shape = int(rng.integers(60, 240)), int(rng.integers(9, 32))
        log = build_log(rng, PROCESSES[name](rng, shape))
        try:
            results[rungs.diagnose(log)["type"]] += 1
        except rungs.InputError as error:
            results["refused"] += 1
            print(f"log {index}, {name}, with {', '.join(log)}: {error}")
    print(f"{results['refused']} of {args.logs} logs refused; {dict(sorted(results.items()))}")
    sys.exit(results["refused"] > MAX_REFUSAL_RATE * args.logs)


if __name__ == "__main__":
    main()
