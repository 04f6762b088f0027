"""ALFWorld's text games on a native engine.

`install` makes `import alfworld` resolve to this package, and `get_environment` replaces
`alfworld.agents.environment.get_environment`. `Game` and `Episode` are the engine itself, and
`rungs.alfworld.gym` has a Gymnasium environment.
"""

from rungs._native import Episode, Game, UnsolvableError
from rungs.alfworld._arguments import load_config
from rungs.alfworld._batch import BatchEnv
from rungs.alfworld._config import AlfredTWEnv, get_environment
from rungs.alfworld._import_hook import install

__all__ = [
    "AlfredTWEnv",
    "BatchEnv",
    "Episode",
    "Game",
    "UnsolvableError",
    "get_environment",
    "install",
    "load_config",
]
