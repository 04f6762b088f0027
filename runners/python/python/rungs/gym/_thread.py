"""Calls functions with a timeout, in the current process."""

import ctypes
import queue
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

from rungs._native import Fault

T = TypeVar("T")
# The time that an abandoned thread is given to exit, before the next call.
_EXIT_SECONDS = 0.5
_Requests: TypeAlias = "queue.SimpleQueue[Callable[[], Any] | None]"
_Responses: TypeAlias = "queue.SimpleQueue[tuple[Any, BaseException | None]]"


def _serve_calls(requests: _Requests, responses: _Responses) -> None:
    # `abandon_thread` may raise SystemExit at any point.
    with suppress(SystemExit):
        while function := requests.get():
            try:
                responses.put((function(), None))
            except BaseException as error:
                responses.put((None, error))


class CallThread:
    """Runs each call on one daemon thread, which is abandoned if a call exceeds `timeout` seconds.

    If `timeout` is None, calls run on the caller's thread. A copy has a thread of its own.
    """

    def __init__(self, timeout: float | None) -> None:
        self._timeout = timeout
        self._thread: threading.Thread | None = None
        self._abandoned: threading.Thread | None = None
        self._requests: _Requests = queue.SimpleQueue()
        self._responses: _Responses = queue.SimpleQueue()

    def __reduce__(self) -> tuple[type["CallThread"], tuple[float | None]]:
        return CallThread, (self._timeout,)

    def call_function(self, name: str, function: Callable[[], T]) -> T:
        """Returns the result of `function`, or raises its exception. `name` identifies it."""
        if self._timeout is None:
            return function()
        if self._abandoned is not None:
            self._abandoned.join(_EXIT_SECONDS)
            if self._abandoned.is_alive():
                raise Fault("timeout: an earlier call did not return")
        # A forked process has none of its parent's threads.
        if self._thread is None or not self._thread.is_alive():
            self._start_thread()
        try:
            self._requests.put(function)
            result: T
            result, error = self._responses.get(timeout=self._timeout)
        except queue.Empty:
            self.abandon_thread()
            raise Fault(f"timeout: `{name}` did not return in {self._timeout:g} s") from None
        except BaseException:
            self.abandon_thread()
            raise
        if error is not None:
            raise error
        return result

    def _start_thread(self) -> None:
        self._requests, self._responses = queue.SimpleQueue(), queue.SimpleQueue()
        queues = self._requests, self._responses
        self._thread = threading.Thread(target=_serve_calls, args=queues, daemon=True)
        self._thread.start()
        weakref.finalize(self, self._requests.put, None)

    def stop_thread(self) -> None:
        """Ends an idle thread. A later call starts another."""
        self._requests.put(None)
        self._thread = None

    def abandon_thread(self) -> None:
        """Interrupts the current call, from any thread. Later calls fail until it has ended."""
        thread = self._thread
        if thread is None:
            return
        # An infinite loop would otherwise compete for the interpreter until the process exits.
        identifier, exception = ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
        self._abandoned = thread
        self._responses.put((None, KeyboardInterrupt()))
        ctypes.pythonapi.PyThreadState_SetAsyncExc(identifier, exception)
        self.stop_thread()
