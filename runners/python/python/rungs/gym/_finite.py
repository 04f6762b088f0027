"""Presents a Gymnasium environment with finite spaces in the terms of the environment protocol."""

import itertools
import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from rungs._native import InputError
from rungs._values import ActionType, convert_action
from rungs.gym._checked import CheckedEnvironment
from rungs.gym._spaces import Column, SpaceLayout

_MAX_BOX_VALUE_COUNT = 1024
_MAX_VALUE_COUNT = 100_000


def _list_values(column: Column) -> range:
    max_count = _MAX_BOX_VALUE_COUNT if column.is_ordered else _MAX_VALUE_COUNT
    if values := column.list_values(max_count):
        return values
    cause = f"has more than {max_count} values" if column.is_integer else "is continuous"
    raise InputError(
        f"`{column.name}` {cause}, so bring a learner: in Python, call "
        "rungs.extend(environment, learner=train); see docs/extend-learner.md"
    )


def _describe_type(space: Space[Any]) -> ActionType:
    if isinstance(space, spaces.Dict):
        return {key: _describe_type(member) for key, member in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return [_describe_type(member) for member in space.spaces]
    return None if isinstance(space, spaces.Discrete) else str(space.dtype)


def _build_action(space: Space[Any], numbers: Iterator[int]) -> Any:
    """Returns the JSON value of the element of `space` whose columns have the next `numbers`."""
    if isinstance(space, spaces.Dict):
        return {key: _build_action(member, numbers) for key, member in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return [_build_action(member, numbers) for member in space.spaces]
    shape = space.shape or ()
    return np.fromiter(numbers, np.int64, math.prod(shape)).reshape(shape).tolist()


class FiniteEnvironment:
    """An observation is a list with one integer per column, and an action is a JSON value."""

    def __init__(self, environment: CheckedEnvironment) -> None:
        self.name = environment.name
        self._environment = environment
        self._values = [_list_values(column) for column in environment.layout.columns]
        space = environment.action_space
        ranges = [_list_values(column) for column in SpaceLayout(space, "action").columns]
        if math.prod(map(len, ranges)) > _MAX_VALUE_COUNT:
            raise InputError(
                f"the action space has more than {_MAX_VALUE_COUNT} actions, so bring a learner: "
                "in Python, call rungs.extend(environment, learner=train)"
            )
        self._actions = [_build_action(space, iter(row)) for row in itertools.product(*ranges)]
        self._action_type = _describe_type(space)

    def describe_spaces(self) -> dict[str, Any]:
        columns = zip(self._environment.layout.columns, self._values, strict=True)
        return {
            "observations": [{"name": c.name, "values": list(values)} for c, values in columns],
            "actions": self._actions,
            "action_type": self._action_type,
        }

    def reset(self, seed: int) -> list[int]:
        self._environment.reset(seed=seed)
        return list(map(int, self._environment.observed_values))

    def step(self, action: Any) -> tuple[list[int], float, bool, bool]:
        result = self._environment.step(convert_action(action, self._action_type))
        return list(map(int, self._environment.observed_values)), *result[1:4]

    # The native module calls the following methods, and identifies each value by its index.

    def encode_spaces(self) -> str:
        return json.dumps(self.describe_spaces())

    def reset_indexed(self, seed: int) -> list[int]:
        return list(map(range.index, self._values, self.reset(seed)))

    def step_indexed(self, action: int) -> tuple[list[int], float, bool, bool]:
        observation, reward, terminated, truncated = self.step(self._actions[action])
        return list(map(range.index, self._values, observation)), reward, terminated, truncated
