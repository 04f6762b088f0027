"""Extends CartPole without velocities, with Stable-Baselines3's PPO as the learner.

pip install gymnasium stable-baselines3
python examples/extend_sb3.py runs/cartpole
"""

import copy
import sys
from typing import Any

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv

import rungs


def hide_columns(environment_id: str, visible: list[int]) -> gymnasium.Env[Any, Any]:
    """Creates an environment whose observation has only the columns in `visible`."""
    env = gymnasium.make(environment_id)
    full = env.observation_space
    assert isinstance(full, gymnasium.spaces.Box)
    space = gymnasium.spaces.Box(full.low[visible], full.high[visible])
    return gymnasium.wrappers.TransformObservation(env, lambda values: values[visible], space)


def train_ppo(env: gymnasium.Env[Any, Any], seed: int) -> PPO:
    """Trains with settings close to RL Zoo's for CartPole, on 16 copies of `env`."""
    torch.set_num_threads(1)
    model = PPO(
        "MlpPolicy",
        DummyVecEnv([lambda: copy.deepcopy(env)] * 16),
        learning_rate=lambda remaining: 3e-3 * remaining,
        n_steps=32,
        batch_size=512,
        gamma=0.98,
        gae_lambda=0.8,
        clip_range=lambda remaining: 0.2 * remaining,
        seed=seed,
        device="cpu",
    )
    return model.learn(60_000)


if __name__ == "__main__":
    result = rungs.extend(
        lambda: hide_columns("CartPole-v1", [0, 2]),
        learner=train_ppo,
        out=sys.argv[1] if len(sys.argv) > 1 else None,
    )
    print(result)
