"""ALFWorld as a Gymnasium environment: `gymnasium.make("rungs.alfworld.gym:ALFWorld-v0")`."""

import os
import string
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import gymnasium

from rungs._native import DATA_VARIABLE, Episode, Game, InputError, list_games
from rungs.alfworld._files import GAME_CACHE_SIZE, filter_playable
from rungs.alfworld._shared_text import SharedText

_SPLITS = ("train", "valid_train", "valid_seen", "valid_unseen")
# An upper bound on the length of any list that a game within the engine's limits can print.
_MAX_OBSERVATION_LENGTH = 1 << 15
_MAX_COMMAND_LENGTH = 128


class ALFWorldEnv(gymnasium.Env[str, str]):
    """Samples one game at each reset. A win gives reward 1 and terminates the episode.

    Args:
        games: A directory of games or one game file; by default `$ALFWORLD_DATA`. With neither,
            games are generated households. `info["source"]` is "files" or "generated".
        split: The split to sample from. By default it is "train" if the games are in several
            splits, and otherwise all of them are used.
        task_types: One or more names from `Game.TASK_TYPES`.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        games: str | os.PathLike[str] | None = None,
        split: str | None = None,
        task_types: Sequence[str] = Game.TASK_TYPES,
        render_mode: str | None = None,
    ) -> None:
        if split not in (None, *_SPLITS):
            raise InputError(f"split is {split!r}, not one of {_SPLITS}")
        task_types = [task_types] if isinstance(task_types, str) else task_types
        if not task_types or not set(task_types) <= set(Game.TASK_TYPES):
            raise InputError(f"task_types is {task_types!r}, not a list from {Game.TASK_TYPES}")
        if render_mode not in (None, "ansi"):
            raise InputError(f"render_mode is {render_mode!r}, not None or 'ansi'")
        self.observation_space = SharedText(_MAX_OBSERVATION_LENGTH, charset=string.printable)
        self.action_space = gymnasium.spaces.Text(
            _MAX_COMMAND_LENGTH, min_length=0, charset=string.printable
        )
        self.render_mode = render_mode
        games = games or os.environ.get(DATA_VARIABLE)
        self._files = _select_files(games, split, task_types) if games else None
        self._unplayed: list[str] = []
        self._split = split or "train"
        self._task_types = task_types
        self._load_game = lru_cache(GAME_CACHE_SIZE)(Game)
        self._episode: Episode | None = None
        self._game_info: dict[str, str] = {}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Starts the next game, or the file at `options["gamefile"]`.

        Files are sampled without replacement until all are used. Passing `seed` reshuffles them.
        """
        super().reset(seed=seed)
        if seed is not None:
            self._unplayed = []
        if unknown := set(options or ()) - {"gamefile"}:
            raise InputError(f"the only option is 'gamefile', not {sorted(unknown)}")
        if options or self._files:
            file = str(options["gamefile"]) if options else self._pop_next_file()
            game, self._game_info = self._load_game(file), {"source": "files", "gamefile": file}
        else:
            name = f"{self._split}/{self.np_random.integers(1 << 63)}"
            unseen = self._split == "valid_unseen"
            game = Game.household(name, self._sample_choice(self._task_types), unseen=unseen)
            self._game_info = {"source": "generated"}
        self._game_info["task_type"] = game.task_type
        self._episode = Episode(game)
        return self._episode.observation, self._get_info(self._episode)

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Executes the command `action`. An inadmissible one returns "Nothing happens."."""
        episode = self._require_episode()
        if not isinstance(action, str):
            raise InputError(f"action must be a command string, such as 'look'; got {action!r}")
        episode.step(action)
        return episode.observation, float(episode.won), episode.won, False, self._get_info(episode)

    def render(self) -> Any:
        """Returns the last observation if `render_mode` is "ansi", and None otherwise."""
        return self._require_episode().observation if self.render_mode else None

    def _require_episode(self) -> Episode:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("call reset() first")
        return self._episode

    def _pop_next_file(self) -> str:
        if not self._unplayed:
            self._unplayed = list(self._files or ())
            self.np_random.shuffle(self._unplayed)
        return self._unplayed.pop()

    def _sample_choice(self, choices: Sequence[str]) -> str:
        return choices[int(self.np_random.integers(len(choices)))]

    def _get_info(self, episode: Episode) -> dict[str, Any]:
        commands = episode.admissible_commands
        return {"admissible_commands": commands, "won": episode.won, **self._game_info}


def _select_files(
    games: str | os.PathLike[str], split: str | None, task_types: Sequence[str]
) -> list[str]:
    found = list_games(os.path.expanduser(games))
    # Evaluation games must never be trained on by default.
    if split is None and len({file_split for _, file_split in found}) > 1:
        split = "train"
    files = (str(file) for file, file_split in found if split in (None, file_split))
    if selected := list(filter_playable(files, task_types)):
        return selected
    raise InputError(f"{games} has no solvable game with split={split!r} and these task_types")


gymnasium.register("ALFWorld-v0", f"{__name__}:ALFWorldEnv", max_episode_steps=50)
