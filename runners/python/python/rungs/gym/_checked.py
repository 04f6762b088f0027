"""Creates a user's environment, and converts each of its failures to a named fault."""

import math
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

import gymnasium

from rungs._native import Fault, InputError
from rungs.gym._spaces import SpaceLayout
from rungs.gym._thread import CallThread

T = TypeVar("T")


class EnvironmentFault(Fault):
    """A failure of the environment. The message starts with its kind, such as `timeout`."""


def describe_exception(error: BaseException) -> str:
    """Returns the type and message of `error`, and the location at which it was raised."""
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    location = "".join(f" ({frame.filename}, line {frame.lineno})" for frame in frames)
    return f"{type(error).__name__}: {error}{location}"


def _create_environment(source: Any) -> Any:
    if not isinstance(source, str):
        return source if isinstance(source, gymnasium.Env) else source()
    try:
        if source.startswith("popgym-"):
            import_module("popgym")
        return gymnasium.make(source, disable_env_checker=True)
    except (gymnasium.error.Error, ImportError) as error:
        return InputError(f"cannot create the Gymnasium environment `{source}`: {error}")


class _Counter:
    """A count that deep copies share."""

    value = 0

    def __deepcopy__(self, memo: object) -> "_Counter":
        return self


class CheckedEnvironment(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Raises `EnvironmentFault` if a call raises, hangs or returns an invalid value.

    Args:
        source: A Gymnasium id, an environment, which is never closed, or a function that makes one.
        timeout: The seconds that each call may take; see `CallThread`.
    """

    def __init__(self, source: Any, timeout: float | None) -> None:
        if not isinstance(source, str | gymnasium.Env) and not callable(source):
            raise InputError(
                "`environment` must be a path, a name, a Gymnasium environment or a function that "
                f"returns one; got {source!r:.200}"
            )
        self._thread = CallThread(timeout)
        environment = self._call_function("make", partial(_create_environment, source))
        if isinstance(environment, InputError):
            raise environment
        if not isinstance(environment, gymnasium.Env):
            raise InputError(f"the factory must return a gymnasium.Env; got {environment!r:.200}")
        super().__init__(environment)
        self._is_owned = environment is not source
        spec = environment.unwrapped.spec
        name = spec.id if spec else type(environment.unwrapped).__name__
        self.name = source if isinstance(source, str) else name
        self.layout = SpaceLayout(environment.observation_space, "obs")
        self.observed_values: list[Any] = []
        self._steps = _Counter()

    @property
    def step_count(self) -> int:
        """The number of steps of this environment and of its deep copies."""
        return self._steps.value

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        result = self._call_function("reset", partial(self.env.reset, seed=seed, options=options))
        self._check_result("reset", result, 2)
        return result

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        result = self._call_function("step", partial(self.env.step, action))
        self._check_result("step", result, 5)
        observation, reward, terminated, truncated, info = result
        try:
            number = float(reward.item() if hasattr(reward, "item") else reward)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not math.isfinite(number):
            raise EnvironmentFault(f"invalid reward: expected a finite number; got {reward!s:.200}")
        try:
            is_terminated, is_truncated = bool(terminated), bool(truncated)
        except ValueError as error:
            raise EnvironmentFault(f"malformed response: `terminated`: {error}") from None
        self._steps.value += 1
        return observation, number, is_terminated, is_truncated, info

    def close(self) -> None:
        """Closes the environment. A failure is ignored, so that it hides no result or fault."""
        if self._is_owned:
            self._is_owned = False
            with suppress(Fault):
                self._call_function("close", self.env.close)
        self._thread.stop_thread()

    def abort_calls(self) -> None:
        """Makes the current call raise `KeyboardInterrupt`. Any thread may call this."""
        self._thread.abandon_thread()

    def _call_function(self, name: str, function: Callable[[], T]) -> T:
        try:
            return self._thread.call_function(name, function)
        except Fault as error:
            raise EnvironmentFault(str(error)) from None
        except (Exception, SystemExit) as error:
            raise EnvironmentFault(f"exception: {describe_exception(error)}") from error

    def _check_result(self, name: str, result: Any, length: int) -> None:
        if not isinstance(result, tuple | list) or len(result) != length:
            message = f"`{name}` must return {length} values; got {result!r:.200}"
            raise EnvironmentFault(f"malformed response: {message}")
        try:
            self.observed_values = self.layout.check_value(result[0])
        except InputError as error:
            raise EnvironmentFault(f"invalid observation: {error}") from None
