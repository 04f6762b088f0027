"""The source code of a class's module, as it was when the class was defined."""

import inspect
import sys
from weakref import WeakKeyDictionary

_SOURCES: WeakKeyDictionary[type, str | None] = WeakKeyDictionary()


def get_module_source(class_: type) -> str | None:
    """Returns the source as of the first call, or None for a class from a notebook or a prompt."""
    if class_ not in _SOURCES:
        try:
            _SOURCES[class_] = inspect.getsource(sys.modules[class_.__module__])
        except (KeyError, OSError, TypeError):
            _SOURCES[class_] = None
    return _SOURCES[class_]


class SourceRecorder:
    """Records each subclass's source at once, because its file may be edited after the import."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for base in list_user_classes(cls):
            get_module_source(base)


def list_user_classes(class_: type) -> list[type]:
    """Returns `class_` and its base classes, except those of this package and their bases."""
    excluded = (__name__, "rungs.components", "abc", "typing", "builtins")
    return [base for base in class_.__mro__ if base.__module__ not in excluded]
