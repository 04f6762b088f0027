"""The batched environment that `AlfredTWEnv.init_env` returns."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from rungs._native import Batch, Game, InputError
from rungs.alfworld._files import GAME_CACHE_SIZE
from rungs.alfworld._infos import LazyInfos

Infos = dict[str, list[Any]]


class BatchEnv(Batch):
    """Plays `batch_size` games at a time, with the methods and shapes of TextWorld's batch.

    A game ends at a win or after `max_episode_steps`, and then repeats its last result. With
    `expert_plan`, infos has "extra.expert_plan": for each game, commands that win from its state.
    """

    def __init__(
        self,
        gamefiles: Sequence[str],
        batch_size: int = 1,
        max_episode_steps: int | None = None,
        *,
        expert_plan: bool = False,
    ) -> None:
        if isinstance(gamefiles, str):
            raise InputError(f"gamefiles must be a list of paths, such as [{gamefiles!r}]")
        if not gamefiles or batch_size < 1:
            raise InputError("gamefiles must not be empty, and batch_size must be at least 1")
        self.gamefiles = gamefiles
        self.batch_size = batch_size
        self._step_limit = max_episode_steps or None
        self._load_game = lru_cache(GAME_CACHE_SIZE)(Game)
        self._infos_type = LazyInfos if expert_plan else None
        self.seed(1234)

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Reshuffles the games with `seed`, in the same order as the reference."""
        self._file_iterator = _cycle_shuffled(list(self.gamefiles), np.random.RandomState(seed))
        return [seed]

    def skip(self, nb_games: int = 1) -> None:
        """Skips the next `nb_games` games."""
        for _ in range(nb_games):
            next(self._file_iterator)

    def reset(self) -> tuple[tuple[str, ...], Infos]:
        """Starts the next `batch_size` games. Returns their observations and infos."""
        files = [next(self._file_iterator) for _ in range(self.batch_size)]
        games = [self._load_game(file) for file in files]
        infos = self._start_episodes(games, self._step_limit, self._infos_type)
        infos["extra.gamefile"] = files
        return self.obs, infos

    def render(self, mode: str = "human") -> str | None:
        """Prints each game's last command and observation, or returns them if `mode` is "text"."""
        if mode not in ("human", "text"):
            raise InputError(f"render mode {mode!r} is not supported: use 'human' or 'text'")
        screens = (
            ("" if command is None else f"> {command}\n") + observation.rstrip() + "\n"
            for command, observation in zip(self.last_commands, self.obs, strict=True)
        )
        text = "\n-----\n".join(screens) + "\n"
        if mode == "text":
            return text
        print(text, end="")
        return None

    def close(self) -> None:
        """Releases the current batch and clears the game cache."""
        self._start_episodes([], None, None)
        self._load_game.cache_clear()

    def __repr__(self) -> str:
        return f"<BatchEnv of {self.batch_size}, {len(self.gamefiles)} games>"


def _cycle_shuffled(files: list[Any], rng: np.random.RandomState) -> Iterator[str]:
    while True:
        rng.shuffle(files)
        yield from files
