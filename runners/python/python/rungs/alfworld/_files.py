"""Filters game files."""

from collections.abc import Collection, Iterable, Iterator

from rungs._native import Game, UnsolvableError

# A loaded game takes about 0.15 MB. The cache fits an evaluation split, but not `train`.
GAME_CACHE_SIZE = 512


def filter_playable(files: Iterable[str], task_types: Collection[str]) -> Iterator[str]:
    """Yields each of `files` that contains a solvable game of one of `task_types`."""
    for file in files:
        try:
            if Game(file).task_type in task_types:
                yield file
        except UnsolvableError:
            continue
