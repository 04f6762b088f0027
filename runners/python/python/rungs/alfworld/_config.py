"""Selects games and creates their environment from an ALFWorld configuration."""

import os
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from string import Template
from typing import Any

from rungs._native import DATA_VARIABLE, Game, InputError
from rungs.alfworld._batch import BatchEnv
from rungs.alfworld._files import filter_playable

_PATH_SETTINGS = {
    "train": "dataset.data_path",
    "eval_in_distribution": "dataset.eval_id_data_path",
    "eval_out_of_distribution": "dataset.eval_ood_data_path",
}
_STEP_LIMIT_SETTINGS = {
    "dqn": "rl.training.max_nb_steps_per_episode",
    "dagger": "dagger.training.max_nb_steps_per_episode",
}
_REQUIRED = object()


class AlfredTWEnv:
    """The games that an ALFWorld configuration selects. `init_env` creates their environment.

    `game_files` may be replaced or filtered before that. A subclass that does not call this
    constructor sets `config`, `train_eval` and `game_files`.
    """

    def __init__(self, config: Mapping[str, Any], train_eval: str = "train") -> None:
        if train_eval not in _PATH_SETTINGS:
            raise InputError(f"train_eval is {train_eval!r}, not one of {list(_PATH_SETTINGS)}")
        self.config = config
        self.train_eval = train_eval
        if self._get_setting("env.goal_desc_human_anns_prob", 0) > 0:
            raise InputError(
                "env.goal_desc_human_anns_prob above 0 is not supported: a game's task sentence "
                "is in its file, and ALFWorld too ignores the setting during play. Set it to 0."
            )
        self.collect_game_files()

    def collect_game_files(self, verbose: bool = False) -> None:
        """Sets `game_files` and `num_games` from the configuration. It prints nothing."""
        numbers = self._get_setting("env.task_types")
        task_types = [name for number, name in enumerate(Game.TASK_TYPES, 1) if number in numbers]
        if not task_types:
            raise InputError(f"env.task_types is {numbers!r}, which has no number from 1 to 6")
        kind = "train" if self.train_eval == "train" else "eval"
        max_games = self._get_setting(f"dataset.num_{kind}_games", -1)
        files = filter_playable(_find_game_files(self._get_directory()), task_types)
        self.game_files = list(islice(files, max_games if max_games > 0 else None))
        self.num_games = len(self.game_files)

    def get_game_logic(self) -> None:
        """Sets `game_logic` to the text of the files `logic.domain` and `logic.grammar`.

        A missing file is omitted, because each game file has its own domain and grammar.
        """
        self.game_logic: dict[str, str] = {}
        for key, name in (("pddl_domain", "logic.domain"), ("grammar", "logic.grammar")):
            path = Path(_expand_path(self._get_setting(name, None) or ""))
            if path.is_file():
                self.game_logic[key] = path.read_text(encoding="utf-8")

    def init_env(self, batch_size: int) -> BatchEnv:
        """Returns an environment that runs `batch_size` games at a time."""
        method = self._get_setting("general.training_method")
        if method not in _STEP_LIMIT_SETTINGS:
            raise InputError(f"general.training_method is {method!r}, not 'dqn' or 'dagger'")
        # ALFWorld applies domain randomization and the expert to training games only.
        is_training = self.train_eval == "train"
        if is_training and self._get_setting("env.domain_randomization", False):
            raise InputError("env.domain_randomization is not supported. Set it to False.")
        if not self.game_files and self.train_eval not in _PATH_SETTINGS:
            raise InputError("game_files is empty")
        if not self.game_files:
            directory = self._get_directory()
            cause = (
                "contains no solvable game of the types in env.task_types"
                if os.path.isdir(directory)
                else "is not a directory"
            )
            raise InputError(f"{_PATH_SETTINGS[self.train_eval]} is {directory}, which {cause}")
        step_limit = self._get_setting(_STEP_LIMIT_SETTINGS[method])
        expert_plan = is_training and method == "dagger"
        return BatchEnv(self.game_files, batch_size, step_limit, expert_plan=expert_plan)

    def __repr__(self) -> str:
        return f"<AlfredTWEnv {self.train_eval}, {len(self.game_files)} games>"

    def _get_setting(self, name: str, default: object = _REQUIRED) -> Any:
        value: Any = self.config
        try:
            for key in name.split("."):
                value = value[key]
        except KeyError:
            if default is _REQUIRED:
                raise InputError(f"the configuration has no {name}") from None
            return default
        return value

    def _get_directory(self) -> str:
        name = _PATH_SETTINGS[self.train_eval]
        if (directory := self._get_setting(name)) is None:
            raise InputError(f"{name} is null, so there are no {self.train_eval} games")
        return _expand_path(directory)


def get_data_directory() -> str:
    """Returns `$ALFWORLD_DATA`, or the reference's default if the variable is unset."""
    return os.environ.get(DATA_VARIABLE, os.path.expanduser("~/.cache/alfworld"))


def _expand_path(path: str) -> str:
    return Template(os.path.expandvars(path)).safe_substitute({DATA_VARIABLE: get_data_directory()})


def _find_game_files(directory: str) -> Iterator[str]:
    """Yields game files in file system order, as the reference does, so that seeds agree."""
    for root, _, files in os.walk(directory, topdown=False):
        subpath = os.path.relpath(root, directory)
        if "game.tw-pddl" in files and "movable" not in subpath and "Sliced" not in subpath:
            yield os.path.join(root, "game.tw-pddl")


def get_environment(env_type: str) -> type[AlfredTWEnv]:
    """Returns the environment class for `env_type`, the value of ALFWorld's `env.type` setting."""
    if env_type != "AlfredTWEnv":
        raise InputError(f"env.type {env_type!r} is not supported: rungs has only 'AlfredTWEnv'")
    return AlfredTWEnv
