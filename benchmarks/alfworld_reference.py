"""The reference ALFWorld engine (`pip install alfworld`), as the comparisons use it."""

import argparse
import random
from pathlib import Path
from typing import Any

import textworld
from alfworld.agents.environment.alfred_tw_env import AlfredDemangler
from textworld.envs import PddlEnv

ROOT = Path(__file__).resolve().parents[1]


def create_reference_engine() -> Any:
    """Returns a single-game engine with no step limit: `load(path)`, `reset()`, `step(command)`."""
    return AlfredDemangler(PddlEnv(textworld.EnvInfos(won=True, admissible_commands=True)))


def parse_arguments(description: str | None, count: int, steps: int) -> tuple[list[Path], int]:
    """Returns a random sample of game files, and the number of reference steps per game."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("games", type=Path, help="a directory of official games")
    parser.add_argument("--count", type=int, default=count, help="games to sample")
    parser.add_argument("--steps", type=int, default=steps, help="steps in each game")
    parser.add_argument("--seed", type=int, default=0, help="random seed for the sample")
    arguments = parser.parse_args()
    files = sorted(arguments.games.resolve().rglob("game.tw-pddl"))
    if len(files) < arguments.count:
        parser.error(f"{arguments.games} has only {len(files)} games")
    return random.Random(arguments.seed).sample(files, arguments.count), arguments.steps
