"""The observation that a user's learner trains on."""

import json
import os
from collections.abc import Callable
from itertools import zip_longest
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import NDArray

from rungs._call import Path
from rungs._native import Encoder, InputError, read_learner_run
from rungs.gym._spaces import SpaceLayout

# An integer Box with more values than this is diagnosed as a continuous quantity.
_MAX_ORDERED_LABEL_COUNT = 16
_MAX_LABEL_COUNT = 10_000


class ObservationEncoder:
    """Flattens the observations of one episode of `env`, and appends the scaled features.

    Args:
        encoding: The features and their scales, as JSON; None for no features.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], encoding: str | None) -> None:
        self._source_space = env.observation_space
        self.action_space = env.action_space
        self._observations = SpaceLayout(env.observation_space, "obs")
        self.actions = SpaceLayout(env.action_space, "action")
        self.columns: list[dict[str, Any]] = []
        for role, layout in (("observation", self._observations), ("action", self.actions)):
            for column in layout.columns:
                max_count = _MAX_ORDERED_LABEL_COUNT if column.is_ordered else _MAX_LABEL_COUNT
                labels = list(map(str, column.list_values(max_count) or ()))
                self.columns.append({"name": column.name, "role": role, "labels": labels})
        self.columns.append({"name": "reward", "role": "reward", "labels": []})
        self._encoder = Encoder(encoding, json.dumps(self.columns))
        flat = spaces.flatten_space(env.observation_space)
        assert isinstance(flat, spaces.Box), "`SpaceLayout` accepts only spaces of a fixed size"
        bound = np.full(self._encoder.output_count, np.inf)
        dtype = np.result_type(flat.dtype, np.float32).type
        low = np.concatenate([flat.low, -bound], dtype=dtype)
        self.space = spaces.Box(low, np.concatenate([flat.high, bound], dtype=dtype), dtype=dtype)

    def encode_observation(
        self, observation: Any, action: list[Any] | None = None, reward: SupportsFloat = 0.0
    ) -> NDArray[Any]:
        """Completes a step of the flattened `action`, or starts an episode if that is None."""
        numbers = self._observations.flatten_value(observation)
        row = [*numbers, *(action or [0] * len(self.actions.columns)), float(reward)]
        features = self._encoder.encode_row(row, action is None)
        if not isinstance(self._source_space, spaces.Box):
            numbers = np.asarray(spaces.flatten(self._source_space, observation)).tolist()
        return np.array(numbers + features, self.space.dtype)


class EncodedObservation(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Applies an `ObservationEncoder` to `env`."""

    def __init__(self, env: gymnasium.Env[Any, Any], encoding: str | None) -> None:
        super().__init__(env)
        self._encoder = ObservationEncoder(env, encoding)
        self.observation_space = self._encoder.space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._encoder.encode_observation(observation), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        # The action is read first, because an environment may clip it in place.
        numbers = self._encoder.actions.flatten_value(action)
        observation, reward, terminated, truncated, info = self.env.step(action)
        observation = self._encoder.encode_observation(observation, numbers, reward)
        return observation, reward, terminated, truncated, info


class LearnerObservation(EncodedObservation, RecordConstructorArgs):
    """Gives `env` the observation on which the selected arm of a run was trained.

    That is a one-dimensional `Box`: the flattened observation and, if the run admitted them, the
    scaled features.

    Args:
        env: An environment with the spaces of that run.
        directory: The run directory of `rungs.extend(..., learner=...)`.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], directory: Path) -> None:
        RecordConstructorArgs.__init__(self, directory=directory)
        run = read_learner_run(directory)
        if run is None:
            raise InputError(f"{os.fspath(directory)} had no learner; use AugmentObservation")
        encoding, columns = run
        for expected, actual in zip_longest(
            json.loads(columns), ObservationEncoder(env, None).columns
        ):
            if expected != actual:
                raise InputError(
                    f"the spaces of `env` differ from those of {os.fspath(directory)}: expected "
                    f"the column {expected!s:.200}; got {actual!s:.200}"
                )
        EncodedObservation.__init__(self, env, encoding)


class TrainedPolicy:
    """A learner's policy as a `rungs.Policy`. `model` is the object that the learner returned."""

    def __init__(self, model: Any, encoder: ObservationEncoder) -> None:
        if not hasattr(model, "predict") and not callable(model):
            raise TypeError(f"expected a function or an object with `predict`; got {model!r:.200}")
        self.model: Callable[[Any], Any] | Any = model
        self._encoder = encoder
        self._action: list[Any] = [0] * len(encoder.actions.columns)
        self._state = None

    def reset(self, observation: Any = None) -> Any:
        self._state = None
        return self._select_action(self._encoder.encode_observation(observation))

    def step(self, observation: Any, reward: SupportsFloat) -> Any:
        inputs = self._encoder.encode_observation(observation, self._action, reward)
        return self._select_action(inputs)

    def _select_action(self, inputs: NDArray[Any]) -> Any:
        if hasattr(self.model, "predict"):
            action, self._state = self.model.predict(inputs, self._state, deterministic=True)
        else:
            action = self.model(inputs)
        # `predict` returns a discrete action as an array with no axis, which is not hashable.
        action = action[()] if isinstance(action, np.ndarray) else action
        self._action = self._encoder.actions.flatten_value(action)
        space = self._encoder.action_space
        if isinstance(space, spaces.Box) and np.shape(action) != space.shape:
            action = np.reshape(action, space.shape)
        if not np.isfinite(self._action).all():
            raise ValueError(f"the policy's action must be finite; got {action}")
        return action
