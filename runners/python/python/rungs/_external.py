"""Conversion of the `components` option to the native module's form, with fingerprints."""

import inspect
import json
from collections.abc import Iterable, Mapping
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from rungs._native import InputError
from rungs._source import get_module_source, list_user_classes
from rungs.components import Component, World

ComponentClass: TypeAlias = type[Component[Any, Any]] | type[World]
Components: TypeAlias = (
    ComponentClass | Iterable[ComponentClass] | Mapping[str, ComponentClass | str]
)
Definition: TypeAlias = tuple[str, str | tuple[type, str]]


def encode_components(components: Components | None) -> list[Definition]:
    """Returns the id of each component, with its command or its class and fingerprint."""
    if components is None:
        return []
    if isinstance(components, Mapping):
        return [_encode_component(value, key) for key, value in components.items()]
    if isinstance(components, type | str) or not isinstance(components, Iterable):
        return [_encode_component(components, None)]
    return [_encode_component(value, None) for value in components]


def _encode_component(value: object, key: str | None) -> Definition:
    if isinstance(value, str) and key is not None:
        return key, value
    if not isinstance(value, type) or not issubclass(value, Component | World):
        raise InputError(
            "a component must be a subclass of a class in `rungs.components`, or a command as in "
            f"{{'relic': COMMAND}}; got {value!r:.200}"
        )
    if inspect.isabstract(value):
        missing = ", ".join(sorted(value.__abstractmethods__))
        raise InputError(f"{value.__name__} must define: {missing}")
    if key is not None and key.partition(":")[0] != value.ROLE:
        raise InputError(f"the key of {value.__name__} must be `{value.ROLE}[:NAME]`; got `{key}`")
    return key or value.ROLE, (value, _describe_class(value))


def _describe_class(component: type) -> str:
    """Returns text that changes with the implementation of `component`, but not with its path."""
    description = []
    for base in list_user_classes(component):
        source = get_module_source(base)
        members = {
            name: _describe_member(member, has_source=source is not None)
            for name, member in vars(base).items()
            if not name.startswith("__") or isinstance(member, FunctionType)
        }
        description.append([base.__qualname__, source, {k: v for k, v in members.items() if v}])
    return json.dumps(description, sort_keys=True)


def _describe_member(member: object, *, has_source: bool) -> object:
    """Describes what the source omits: constants set at run time, or else also the bytecode."""
    function = getattr(member, "__func__", member)
    if not isinstance(function, FunctionType):
        return _format_constant(member)
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    constants = [_format_constant(value) for value in (*captured, *(function.__defaults__ or ()))]
    return constants if has_source else [constants, _describe_code(function.__code__)]


def _describe_code(code: CodeType) -> object:
    constants = [
        _describe_code(value) if isinstance(value, CodeType) else _format_constant(value)
        for value in code.co_consts
    ]
    return [code.co_code.hex(), code.co_names, constants]


def _format_constant(value: object) -> str | None:
    """Formats `value` if it is plain data, whose text is the same in every process."""
    try:
        return json.dumps(value, sort_keys=True)
    except (TypeError, ValueError):
        return None
