"""Converts between an environment's native values and the columns and JSON of `extend`."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

ValuePath: TypeAlias = tuple[str | int, ...]
# None for an integer, a dtype for an array, and a list or a dict of types for a tuple or a dict.
ActionType: TypeAlias = "str | list[ActionType] | dict[str, ActionType] | None"


def format_column_name(prefix: str, path: ValuePath) -> str:
    """Returns the name of the scalar at `path`, in a form that the wrappers resolve."""
    name = ".".join(map(str, path))
    if not path:
        return prefix
    is_key = isinstance(path[0], str) and path[0] not in ("action", "reward")
    return name if is_key and prefix == "obs" else f"{prefix}_{name}"


def iter_scalars(value: Any, path: ValuePath = ()) -> Iterator[tuple[ValuePath, Any]]:
    """Yields each scalar of nested dicts, tuples, lists and arrays, with its keys and indices."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping | list | tuple):
        for key, member in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from iter_scalars(member, (*path, key))
    else:
        yield path, value


def convert_action(action: Any, action_type: ActionType) -> Any:
    """Converts the JSON value `action` to an element of the environment's action space."""
    if action_type is None:
        return action
    if isinstance(action_type, dict):
        return {key: convert_action(action[key], member) for key, member in action_type.items()}
    if isinstance(action_type, list):
        return tuple(map(convert_action, action, action_type))
    # Importing NumPy any earlier would slow every start of the `rungs` command.
    import numpy as np

    return np.array(action, action_type)
