"""Runs the engine and the reference in lockstep, and stops at the first difference.

It runs sampled official games, then the edge-case fixture under the rules of those games and
under the rules in the installed ALFWorld package. Requires the rungs Python package.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

from alfworld.info import ALFRED_PDDL_PATH, ALFRED_TWL2_PATH
from alfworld_reference import ROOT, create_reference_engine, parse_arguments

from rungs.alfworld import Episode, Game

EDGE_CASE_STEPS = 1000


def compare_engines(file: Path, steps: int, rng: random.Random) -> None:
    engine, episode = create_reference_engine(), Episode(Game(file))
    engine.load(str(file))
    state, history = engine.reset(), list[str]()
    while True:
        expected = (state.feedback, state.admissible_commands, state.won)
        actual = (episode.observation, episode.admissible_commands, episode.won)
        if actual != expected:
            sys.exit(f"{file} differs after {history}\nreference: {expected}\nrungs: {actual}")
        if len(history) == steps:
            return
        # Sample the verb first, so that `go to` commands do not dominate the rare commands.
        commands = episode.admissible_commands
        verb = rng.choice(sorted({command.split()[0] for command in commands}))
        history.append(rng.choice([command for command in commands if command.startswith(verb)]))
        state, _, _ = engine.step(history[-1])
        episode.step(history[-1])


def main() -> None:
    files, steps = parse_arguments(__doc__, count=6, steps=100)
    rng = random.Random(0)
    for file in files:
        compare_engines(file, steps, rng)
    print(f"{len(files)} official games agree over {steps} steps each")

    downloaded = json.loads(files[0].read_text())
    packaged = {
        "pddl_domain": Path(ALFRED_PDDL_PATH).read_text(),
        "grammar": Path(ALFRED_TWL2_PATH).read_text(),
    }
    galley = (ROOT / "crates/alfworld/fixtures/galley.pddl").read_text()
    sink_start_problem = galley.replace("agent1 loc_bar_0", "agent1 loc_bar_3")
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory, "game.tw-pddl")
        for rules, problem in ((downloaded, galley), (packaged, sink_start_problem)):
            file.write_text(json.dumps({**rules, "pddl_problem": problem, "solvable": True}))
            compare_engines(file, EDGE_CASE_STEPS, rng)
    print(f"the room of quirks agrees over {EDGE_CASE_STEPS} steps under each set of rules")


if __name__ == "__main__":
    main()
