"""The policies that `rungs.extend` returns."""

import json
import os
from collections.abc import Mapping
from typing import Any, Protocol, SupportsFloat

from rungs._call import Path, encode_options
from rungs._native import InputError, PolicyRunner, read_learner_run
from rungs._values import convert_action, format_column_name, iter_scalars


class Policy(Protocol):
    """A policy with the memory of its current episode. It uses the environment's native values."""

    def reset(self, observation: Any = None) -> Any:
        """Starts an episode, and returns its first action. A model has no first observation."""

    def step(self, observation: Any, reward: SupportsFloat) -> Any:
        """Observes the result of the action that was returned last, and returns the next one."""


class StoredPolicy:
    """The `Policy` of a policy file."""

    def __init__(self, runner: PolicyRunner) -> None:
        self._runner = runner
        names, self._action_type = json.loads(runner.describe_interface())
        self._names = set(names)

    def reset(self, observation: Any = None) -> Any:
        encoded = None if observation is None else self._encode_observation(observation)
        return convert_action(json.loads(self._runner.reset(encoded)), self._action_type)

    def step(self, observation: Any, reward: SupportsFloat) -> Any:
        action = self._runner.step(self._encode_observation(observation), float(reward))
        return convert_action(json.loads(action), self._action_type)

    def _encode_observation(self, observation: Any) -> str:
        scalars = iter_scalars(observation)
        values = {format_column_name("obs", path): value for path, value in scalars}
        is_named = isinstance(observation, Mapping) or values.keys() == self._names
        return encode_options(observation=values if is_named else list(values.values()))


def load_policy(path: Path, *, seed: int | str = 0) -> Policy:
    """Loads the admitted policy of a run, or else its memoryless one. It executes no stored code.

    Args:
        path: The run directory of `extend`, or its `policy.json`.
        seed: The seed of the actions of a stochastic policy.
    """
    if os.path.isfile(os.path.join(path, "run.json")) and read_learner_run(path) is not None:
        raise InputError(
            f"{os.fspath(path)} is a run with a learner, which stores no policy; run the learner's "
            "own model on rungs.gym.LearnerObservation(env, directory)"
        )
    return StoredPolicy(PolicyRunner.from_path(path, str(seed)))
