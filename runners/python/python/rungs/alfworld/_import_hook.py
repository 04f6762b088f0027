"""An import hook that resolves ALFWorld's module paths to this package.

The hook defines only the environment. If the reference package is installed too, its other modules
and functions, such as its PyTorch agents, are still imported from it.
"""

import os
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any

from rungs._native import DATA_VARIABLE, Game
from rungs.alfworld import _textworld
from rungs.alfworld._arguments import load_config
from rungs.alfworld._config import AlfredTWEnv, get_data_directory, get_environment

_REFERENCE_VERSION = "0.4.2"
_ENVIRONMENT = "alfworld.agents.environment"
_MISC = "alfworld.agents.utils.misc"
_GENERIC = "alfworld.agents.modules.generic"
# The modules whose undefined attributes are read from the reference package's module.
_PARTIAL_MODULES = ("alfworld.info", _GENERIC, _MISC, "textworld.gym")


def install() -> None:
    """Makes `import alfworld...` and `import textworld.gym` resolve to rungs in this process.

    Call it before importing either. Further calls have no effect.
    """
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    finder = _Finder()
    for name in list(sys.modules):
        if finder.get_canonical_name(name):
            raise ImportError(f"call rungs.alfworld.install() before importing {name}", name=name)
    sys.meta_path.insert(0, finder)


def _define_modules() -> dict[str, dict[str, Any]]:
    """Returns the attributes of each module that the hook defines."""
    return {
        "alfworld": {"__version__": _REFERENCE_VERSION},
        "alfworld.info": {"__version__": _REFERENCE_VERSION},
        "alfworld.agents": {},
        _ENVIRONMENT: {"AlfredTWEnv": AlfredTWEnv, "get_environment": get_environment},
        f"{_ENVIRONMENT}.alfred_tw_env": {
            "AlfredTWEnv": AlfredTWEnv,
            "TASK_TYPES": dict(enumerate(Game.TASK_TYPES, 1)),
            **_select_attributes("AlfredDemangler", "AlfredExpert", "AlfredInfos"),
        },
        "alfworld.agents.modules": {},
        _GENERIC: {"load_config": load_config},
        "alfworld.agents.utils": {},
        # Clients import these names without calling them.
        _MISC: {
            name: partial(_call_reference_function, _MISC, name)
            for name in ("Demangler", "add_task_to_grammar", "get_templated_task_desc")
        },
        "textworld.gym": _select_attributes("make", "register_game", "register_games"),
    }


def _select_attributes(*names: str) -> dict[str, Any]:
    return {name: getattr(_textworld, name) for name in names}


class _Finder(MetaPathFinder, Loader):
    def __init__(self) -> None:
        self._modules = _define_modules()
        # An installed TextWorld keeps its other modules, so that its own games still run.
        textworld_spec = find_spec("textworld")
        if textworld_spec is None or textworld_spec.origin is None:
            self._modules |= {"textworld": _select_attributes("EnvInfos"), "textworld.agents": {}}

    def get_canonical_name(self, name: str) -> str | None:
        """Returns the key of `name` in the module table, or None if the hook does not define it."""
        # A client can vendor ALFWorld as a subpackage, as verl-agent does.
        canonical_name = name[name.find(f".{_ENVIRONMENT}") + 1 :]
        return canonical_name if canonical_name in self._modules else None

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if self.get_canonical_name(name) is None:
            return None
        finders = (finder for finder in sys.meta_path if finder is not self)
        reference_spec = next(filter(None, (item.find_spec(name, path) for item in finders)), None)
        spec = ModuleSpec(name, self, origin="rungs.alfworld", loader_state=reference_spec)
        locations = reference_spec.submodule_search_locations if reference_spec else None
        spec.submodule_search_locations = list(locations or ())
        return spec

    def exec_module(self, module: ModuleType) -> None:
        name = self.get_canonical_name(module.__name__) or module.__name__
        vars(module).update(self._modules[name])
        if name in ("alfworld", "alfworld.info"):
            # Importing the reference package sets the environment variable, and clients read it.
            os.environ[DATA_VARIABLE] = vars(module)[DATA_VARIABLE] = get_data_directory()
        if name in _PARTIAL_MODULES:
            vars(module)["__getattr__"] = _create_fallback(module)


def _create_fallback(module: ModuleType) -> Callable[[str], Any]:
    """Returns a module `__getattr__` that reads from the reference module that `module` hides."""
    spec: Any = module.__spec__.loader_state if module.__spec__ else None

    @cache
    def load_reference_module() -> ModuleType:
        reference_module = module_from_spec(spec)
        spec.loader.exec_module(reference_module)
        return reference_module

    def get_attribute(name: str) -> Any:
        if name.startswith("__") or spec is None or spec.origin is None:
            raise AttributeError(
                f"rungs does not define {module.__name__}.{name}: install alfworld to use it"
            )
        return getattr(load_reference_module(), name)

    return get_attribute


def _call_reference_function(module_name: str, name: str, /, *args: Any, **kwargs: Any) -> Any:
    return sys.modules[module_name].__getattr__(name)(*args, **kwargs)
