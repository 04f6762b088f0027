"""A text space that works in Gymnasium's `AsyncVectorEnv`.

`AsyncVectorEnv` reads its shared memory once, before any reset, and returns copies of that value.
For arrays the value is a live view, but for `Text` it is immutable strings. `SharedText` returns a
live view too.
"""

import multiprocessing
from collections.abc import Sequence
from typing import Any

from gymnasium.spaces import Text
from gymnasium.vector.utils import (
    create_shared_memory,
    read_from_shared_memory,
    write_to_shared_memory,
)

_MAX_BYTES_PER_CHARACTER = 4


class SharedText(Text):
    """A `Text` space stored in shared memory as one UTF-8 buffer per environment."""


class _BufferView(Sequence[str]):
    """A live view of the buffers. A deep copy is a tuple, as `SyncVectorEnv` returns."""

    def __init__(self, buffers: Sequence[Any]) -> None:
        self._buffers = buffers

    def __len__(self) -> int:
        return len(self._buffers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        return self._buffers[index].value.decode()

    def __deepcopy__(self, memo: object) -> tuple[str, ...]:
        return tuple(self)


@create_shared_memory.register(SharedText)
def _create_buffers(space: SharedText, n: int = 1, ctx: Any = multiprocessing) -> tuple[Any, ...]:
    return tuple(ctx.Array("c", _MAX_BYTES_PER_CHARACTER * space.max_length) for _ in range(n))


@write_to_shared_memory.register(SharedText)
def _write_buffer(space: SharedText, index: int, value: str, shared_memory: Sequence[Any]) -> None:
    shared_memory[index].value = value.encode()


@read_from_shared_memory.register(SharedText)
def _read_buffers(space: SharedText, shared_memory: Sequence[Any], n: int = 1) -> Any:
    return _BufferView(shared_memory)
