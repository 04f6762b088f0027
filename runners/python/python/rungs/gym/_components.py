"""Matches the column names of a log to the components of a Gymnasium space."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from gymnasium import Space, spaces

from rungs._native import InputError

LeafPath: TypeAlias = tuple[str | int, ...]

# The words that can start the name of a column of each role.
_PREFIXES = {
    "observation": {"obs", "observation", "observations", "state", "states", "s", "o"},
    "action": {"action", "actions", "act", "acts", "a"},
}


@dataclass(frozen=True)
class Component:
    """One scalar of a space: the keys that lead to an array, and a flat index in that array."""

    path: LeafPath
    index: int


def _split_words(name: object) -> list[str]:
    return re.findall(r"\d+|[^\W\d_]+", str(name).lower())


def _iter_leaves(
    space: Space[Any], path: LeafPath = ()
) -> Iterator[tuple[LeafPath, tuple[int, ...]]]:
    """Yields the path and the shape of each array in `space`, in flattening order."""
    if isinstance(space, spaces.Dict):
        for key, member in space.spaces.items():
            yield from _iter_leaves(member, (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, member in enumerate(space.spaces):
            yield from _iter_leaves(member, (*path, index))
    elif isinstance(space, spaces.Text):
        yield path, ()
    elif space.shape is not None:
        yield path, space.shape


class ComponentIndex:
    """Finds the component of an observation or action space that a column of a log holds.

    Args:
        space: The space of one environment.
        role: "observation" or "action".
        names: The column name of each component, in flattening order; None to infer them.
        logged_names: The names of all the log's columns of this role, if they are known.
    """

    def __init__(
        self,
        space: Space[Any],
        role: str,
        names: Sequence[str] | None,
        logged_names: Sequence[str] = (),
    ) -> None:
        self._leaves = list(_iter_leaves(space))
        self._size = sum(math.prod(shape) for _, shape in self._leaves)
        self._role = role
        self._names = [names] if isinstance(names, str) else names
        if self._names is not None and len(self._names) != self._size:
            raise InputError(
                f"{role}_names must have one name for each of the {self._size} values of the "
                f"{role}; got {len(self._names)}"
            )
        if self._names is None and len(logged_names) not in (0, self._size):
            raise InputError(
                f"the extension is for an {role} of {len(logged_names)} values, and the "
                f"environment's has {self._size}; if it is the same environment, pass "
                f"{role}_names, with a name for each of its values"
            )
        # If the log has `obs_1` to `obs_4`, only `obs_4` shows that `obs_1` is not at index 1.
        numbered = (name for name in logged_names if re.search(r"\d", name))
        unmatched = (name for name in numbered if not self._infer_component(_split_words(name)))
        self._unmatched_name = next(unmatched, None)

    def find_component(self, name: str) -> Component:
        """Returns the component for the column `name`, such as `obs_3` or `obs.position[0]`."""
        if self._names is None:
            name = self._unmatched_name or name
            component = self._infer_component(_split_words(name))
        else:
            positions = (index for index, known in enumerate(self._names) if known == name)
            component = self._locate_position(next(positions, self._size))
        if component is None:
            raise InputError(
                f"the extension has the {self._role} column `{name}`, which matches none of the "
                f"{self._size} values of the {self._role} space; pass {self._role}_names, the "
                "log's column name for each value"
            )
        return component

    def _infer_component(self, words: list[str]) -> Component | None:
        has_prefix = bool(words) and words[0] in _PREFIXES[self._role]
        suffix = words[1:] if has_prefix else words
        if component := self._match_path(suffix) or self._match_path(words):
            return component
        if has_prefix and len(suffix) == 1 and suffix[0].isdecimal():
            return self._locate_position(int(suffix[0]))
        # A space with one value can have any name, unless that name suggests further columns.
        is_numbered = any(word.isdecimal() for word in suffix)
        return self._locate_position(0) if self._size == 1 and not is_numbered else None

    def _match_path(self, words: list[str]) -> Component | None:
        """Matches `words` to the keys of an array, followed by one index for each of its axes."""
        for path, shape in self._leaves:
            keys = [word for key in path for word in _split_words(key)]
            indices = words[len(keys) :]
            if words[: len(keys)] != keys or not all(word.isdecimal() for word in indices):
                continue
            if not indices and math.prod(shape) == 1:
                return Component(path, 0)
            numbers = [int(word) for word in indices]
            for axes in (shape, (math.prod(shape),)):
                if numbers and len(numbers) == len(axes) and all(map(int.__lt__, numbers, axes)):
                    return Component(path, int(np.ravel_multi_index(numbers, axes)))
        return None

    def _locate_position(self, position: int) -> Component | None:
        for path, shape in self._leaves:
            if position < math.prod(shape):
                return Component(path, position)
            position -= math.prod(shape)
        return None
