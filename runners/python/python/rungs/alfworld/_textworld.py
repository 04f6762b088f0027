"""The subset of `textworld.gym`, and ALFWorld's wrappers for it, that opens ALFWorld games."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from rungs._native import InputError
from rungs.alfworld._batch import BatchEnv, Infos

_SUPPORTED_INFOS = ("admissible_commands", "won", "extra.gamefile", "extra.expert_plan")
_factories: dict[str, Callable[[], Any]] = {}


class EnvInfos:
    """The keys that infos must have, as in `EnvInfos(won=True, extras=["gamefile"])`."""

    def __init__(self, *, extras: Sequence[str] = (), **flags: bool) -> None:
        self.extras = list(extras)
        vars(self).update(flags)

    @property
    def basics(self) -> list[str]:
        return [name for name, value in vars(self).items() if value and name != "extras"]


class _Wrapper:
    """A marker for `wrappers=[...]`. The engine itself does what ALFWorld's wrappers do."""

    def __init__(self, env: object = None) -> None:
        # ALFWorld passes the expert type, a string, in this position.
        if not isinstance(env, str | None):
            self(env)

    def __call__(self, env: object) -> None:
        raise InputError(
            f"{type(self).__name__} cannot wrap a TextWorld environment after "
            "rungs.alfworld.install(): pass it to textworld.gym.register_games"
        )


class AlfredDemangler(_Wrapper):
    """Requests display names, such as "mug 1", instead of PDDL ids."""

    def __init__(self, env: object = None, *, shuffle: bool = False) -> None:
        if shuffle:
            raise InputError("AlfredDemangler(shuffle=True) is not supported")
        super().__init__(env)


class AlfredInfos(_Wrapper):
    """Requests "extra.gamefile"."""


class AlfredExpert(_Wrapper):
    """Requests "extra.expert_plan". Every `expert_type` selects the same planner."""

    def __init__(self, env: object = None, expert_type: str = "handcoded") -> None:
        super().__init__(env)


class _FilteredBatchEnv(BatchEnv):
    """A batch whose infos has only the keys in `requested_keys`."""

    def __init__(
        self, gamefiles: Sequence[str], batch_size: int, step_limit: int, requested_keys: list[str]
    ) -> None:
        expert_plan = "extra.expert_plan" in requested_keys
        super().__init__(gamefiles, batch_size, step_limit, expert_plan=expert_plan)
        self._excluded_keys = set(_SUPPORTED_INFOS).difference(requested_keys)

    def reset(self) -> Any:
        return self._filter_infos(super().reset())

    def step(self, commands: Any) -> Any:
        return self._filter_infos(super().step(commands))

    def _filter_infos(self, result: tuple[Any, ...]) -> tuple[Any, ...]:
        for key in self._excluded_keys:
            result[-1].pop(key, None)
        return result


class _SingleEnv(_FilteredBatchEnv):
    """A batch of one game, whose commands and results have no batch dimension."""

    def reset(self) -> Any:
        return _unbatch(*super().reset())

    def step(self, command: Any) -> Any:
        return _unbatch(*super().step([command]))


def _unbatch(*result: Any) -> tuple[Any, ...]:
    infos: Infos = result[-1]
    return *(column[0] for column in result[:-1]), {key: infos[key][0] for key in infos}


def register_games(
    gamefiles: Sequence[str],
    request_infos: Any = None,
    batch_size: int | None = None,
    auto_reset: bool = False,
    max_episode_steps: int = 50,
    asynchronous: bool = True,
    name: str = "",
    **options: Any,
) -> str:
    """Returns an id for `make`. Games without ALFWorld's wrappers are passed to TextWorld."""
    wrappers = options.get("wrappers", ())
    wrapper_types = {item if isinstance(item, type) else type(item) for item in wrappers}
    if AlfredDemangler not in wrapper_types:
        if find_spec("textworld.gym.utils") is None:
            raise InputError("wrappers must include AlfredDemangler: rungs plays only ALFWorld")
        arguments = (request_infos, batch_size, auto_reset, max_episode_steps, asynchronous, name)
        textworld_utils = import_module("textworld.gym.utils")
        return str(textworld_utils.register_games(gamefiles, *arguments, **options))

    request_infos = EnvInfos() if request_infos is None else request_infos
    keys = [*request_infos.basics, *(f"extra.{extra}" for extra in request_infos.extras)]
    unsupported = [
        *(f"request_infos {key}" for key in keys if key not in _SUPPORTED_INFOS),
        *(item.__name__ for item in wrapper_types - {AlfredDemangler, AlfredInfos, AlfredExpert}),
        *(options.keys() - {"wrappers"}),
        *(["auto_reset"] if auto_reset else []),
    ]
    if unsupported:
        raise InputError(f"register_games does not support {', '.join(sorted(unsupported))}")
    env_type, size = (_SingleEnv, 1) if batch_size is None else (_FilteredBatchEnv, batch_size)
    factory = partial(env_type, gamefiles, size, max_episode_steps, keys)
    # The id of the factory is unique across threads, since `_factories` keeps it alive.
    env_id = f"rungs-{name or 'alfworld'}-v{id(factory)}"
    _factories[env_id] = factory
    return env_id


def register_game(gamefile: str, *arguments: Any, **options: Any) -> str:
    """Calls `register_games` with the single game `gamefile`."""
    return register_games([gamefile], *arguments, **options)


def make(id: str) -> Any:
    """Creates the environment that was registered as `id`."""
    if id in _factories:
        return _factories[id]()
    if find_spec("textworld.gym.utils") is None:
        raise InputError(f"no environment is registered as {id!r}")
    return import_module("textworld.gym.utils").make(id)
