"""Environments for the tests of `extend`. Importing this module registers their ids."""

import os

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence


class Recall(gymnasium.Env):
    """Shows one of two cues, and rewards the matching action two steps later.

    `observations` has the two cues and a blank, and `actions` the two answers.
    """

    def __init__(
        self, observation_space=None, observations=(0, 1, 2), action_space=None, actions=(0, 1)
    ):
        self.observation_space = observation_space or spaces.Discrete(3)
        self.action_space = action_space or spaces.Discrete(2)
        self.observations, self.actions = observations, actions

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.age = int(self.np_random.integers(2)), 0
        return self.observations[self.cue], {}

    def step(self, action):
        assert self.action_space.contains(action) and type(action) is type(self.actions[0])
        self.age += 1
        is_correct = data_equivalence(action, self.actions[self.cue])
        return self.observations[2], float(self.age == 3 and is_correct), self.age == 3, False, {}


class NoisyRecall(Recall):
    def reset(self, **options):
        print("Python writes to stdout")
        os.write(1, b"native code writes to stdout\n")
        return super().reset(**options)


class Point(gymnasium.Env):
    """A point that should stay at 0. Its velocity is hidden, unless `is_markov`."""

    def __init__(self, is_markov=False):
        self.is_markov = is_markov
        self.observation_space = spaces.Box(-np.inf, np.inf, (1 + is_markov,), np.float64)
        self.action_space = spaces.Box(-1, 1, (1,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.age = np.array([self.np_random.uniform(-0.02, 0.02), 0.0]), 0
        return self.state[: 1 + self.is_markov].copy(), {}

    def step(self, action):
        self.state[1] += np.clip(action[0], -1, 1) + self.np_random.normal(0, 0.2)
        self.state[0] += 0.001 * self.state[1]
        self.age += 1
        observation = self.state[: 1 + self.is_markov].copy()
        return observation, -1000 * abs(self.state[0]), False, self.age == 30, {}


class Failing(gymnasium.Wrapper):
    """Passes the result of step `step_number` through `corrupt`."""

    def __init__(self, env, corrupt, step_number=500):
        super().__init__(env)
        self.corrupt, self.remaining = corrupt, step_number

    def step(self, action):
        self.remaining -= 1
        result = self.env.step(action)
        return self.corrupt(result) if self.remaining == 0 else result


gymnasium.register("Recall-v0", Recall)
gymnasium.register("NoisyRecall-v0", NoisyRecall)
