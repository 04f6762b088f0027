"""The infos of an environment with an expert."""

from collections.abc import Callable, Iterator
from typing import Any

from rungs._native import PendingPlans

_PLAN_KEY = "extra.expert_plan"
_get_stored_value = dict.__getitem__


def _resolve_before(method: Callable[..., Any]) -> Any:
    """Wraps a `dict` method that reads all values, so that it never reads a `PendingPlans`."""

    def call_method(*arguments: Any) -> Any:
        for argument in arguments:
            if isinstance(argument, LazyInfos):
                argument.get(_PLAN_KEY)
        return method(*arguments)

    return call_method


class LazyInfos(dict[str, Any]):
    """A `dict` that computes "extra.expert_plan" on first read, for the step that returned it.

    Every value that it returns is a plain list. A copy or a pickle of it is a plain `dict`.
    """

    __slots__ = ()

    def __getitem__(self, key: str) -> Any:
        value = _get_stored_value(self, key)
        if type(value) is PendingPlans:
            value = self[key] = value.find_plans()
        return value

    def __iter__(self) -> Iterator[str]:
        # Unless `__iter__` is overridden, `dict(infos)` and `{**infos}` bypass `__getitem__`.
        return super().__iter__()

    def get(self, key: str, default: Any = None, /) -> Any:
        return self[key] if key in self else default

    def pop(self, key: str, /, *default: Any) -> Any:
        self.get(key)
        return super().pop(key, *default)

    def setdefault(self, key: str, default: Any = None, /) -> Any:
        super().setdefault(key, default)
        return self[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    items = _resolve_before(dict.items)
    values = _resolve_before(dict.values)
    popitem = _resolve_before(dict.popitem)
    __eq__ = _resolve_before(dict.__eq__)
    __ne__ = _resolve_before(dict.__ne__)
    __repr__ = _resolve_before(dict.__repr__)
