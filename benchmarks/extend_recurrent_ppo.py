"""Trains sb3-contrib's RecurrentPPO on a `.pomdp` model, as the peer of `extend_peer.py`."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
import torch
from extend_pomdp import DISCOUNT, Floats, Indices, Model, Simulator
from numpy.typing import NDArray
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize


@dataclass(frozen=True)
class Configuration:
    """The hyperparameters that the search varies."""

    episode_length: int = 90
    environment_count: int = 8
    rollout_length: int = 32
    batch_size: int = 256
    epoch_count: int = 10
    learning_rate: float = 3e-3
    entropy_weight: float = 0.01
    gae_lambda: float = 0.95
    normalizes_advantage: bool = True
    hidden_size: int = 32


def encode_inputs(
    model: Model, observations: Indices, actions: Indices, rewards: Floats
) -> NDArray[np.float32]:
    """Returns the one-hot observation, the one-hot previous action and the scaled reward."""
    columns = [
        np.eye(len(model.observations))[observations],
        np.eye(len(model.actions))[actions],
        rewards[:, None] / np.abs(model.rewards).max(),
    ]
    return np.hstack(columns, dtype=np.float32)


def count_inputs(model: Model) -> int:
    return len(model.observations) + len(model.actions) + 1


class ModelEnvironment(gymnasium.Env[NDArray[np.float32], np.int64]):
    """A model as an environment. The first observation is all zeros."""

    def __init__(self, model: Model, rng: np.random.Generator) -> None:
        self._simulator = Simulator(model, rng)
        self.observation_space = gymnasium.spaces.Box(-1, 1, (count_inputs(model),))
        self.action_space = gymnasium.spaces.Discrete(len(model.actions))

    def reset(self, **_: Any) -> tuple[NDArray[np.float32], dict[str, Any]]:
        self._states = self._simulator.sample_start_states(1)
        return np.zeros(count_inputs(self._simulator.model), np.float32), {}

    def step(
        self, action: np.int64
    ) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        actions = np.array([action])
        self._states, observations, rewards = self._simulator.sample_step(self._states, actions)
        inputs = encode_inputs(self._simulator.model, observations, actions, rewards)
        return inputs[0], float(rewards[0]), False, False, {}


class RecurrentPolicy:
    """Runs a trained agent on a batch of episodes."""

    def __init__(self, model: Model, agent: RecurrentPPO, is_greedy: bool) -> None:
        self._model, self._agent, self._is_greedy = model, agent, is_greedy
        self._state: tuple[NDArray[Any], ...] | None = None

    def reset(self, episode_count: int) -> Indices:
        self._state = None
        return self._predict(np.zeros((episode_count, count_inputs(self._model)), np.float32))

    def step(self, rewards: Floats, observations: Indices) -> Indices:
        return self._predict(encode_inputs(self._model, observations, self._actions, rewards))

    def _predict(self, inputs: NDArray[np.float32]) -> Indices:
        self._actions: Indices
        self._actions, self._state = self._agent.predict(
            inputs, self._state, np.zeros(len(inputs), bool), self._is_greedy
        )
        return self._actions


def train_agent(
    model: Model, configuration: Configuration, seed: int, budgets: Sequence[int]
) -> Iterator[tuple[int, float, list[RecurrentPolicy]]]:
    """Trains one agent, and pauses at the first update at or after each of `budgets` steps.

    Yields the budget, the CPU seconds of training so far, and the greedy and stochastic policies.
    """
    torch.set_num_threads(1)
    rng = np.random.default_rng(seed)

    def create_environment() -> gymnasium.Env[Any, Any]:
        environment = ModelEnvironment(model, rng)
        return gymnasium.wrappers.TimeLimit(environment, configuration.episode_length)

    environments = DummyVecEnv([create_environment] * configuration.environment_count)
    agent = RecurrentPPO(
        "MlpLstmPolicy",
        VecNormalize(environments, norm_obs=False, gamma=DISCOUNT),
        learning_rate=configuration.learning_rate,
        n_steps=configuration.rollout_length,
        batch_size=configuration.batch_size,
        n_epochs=configuration.epoch_count,
        gamma=DISCOUNT,
        gae_lambda=configuration.gae_lambda,
        normalize_advantage=configuration.normalizes_advantage,
        ent_coef=configuration.entropy_weight,
        policy_kwargs={"lstm_hidden_size": configuration.hidden_size, "net_arch": [64]},
        seed=seed,
        device="cpu",
    )
    cpu_seconds = 0.0
    for budget in budgets:
        started = time.process_time()
        agent.learn(budget - agent.num_timesteps, reset_num_timesteps=False)
        cpu_seconds += time.process_time() - started
        yield budget, cpu_seconds, [RecurrentPolicy(model, agent, flag) for flag in (True, False)]
