import copy
import pickle
import random

import numpy as np
import pandas as pd
import pytest

import rungs


def run_gate(gate, get_probability):
    """Runs the trials that `gate` requests until it decides. Returns the result and the trials."""
    rng, trials = random.Random(0), []
    while (result := gate.ask())["decision"] == "continue":
        for request in result["next"]:
            cell = {"context": request["context"], "action": request["action"]}
            for _ in range(request["trials"]):
                trials.append({**cell, "reward": rng.random() < get_probability(**cell)})
                gate.tell(**trials[-1])
    return result, trials


def get_match_probability(context, action):
    return 0.9 if context == action else 0.1


def test_gate_result_uses_original_labels():
    result, trials = run_gate(rungs.Gate([0, 1], [0, 1]), get_match_probability)
    assert (result["decision"], result["policy"]) == ("admit", {0: 0, 1: 1})
    assert result["trials"] == len(trials)


def test_gate_abstains_when_one_action_suffices():
    result, _ = run_gate(
        rungs.Gate(["dry", "wet"], [0, 1]), lambda context, action: get_match_probability(1, action)
    )
    assert result["reason"] == {"type": "one-action-suffices", "action": 1}


def test_gate_matches_admit_and_cli(tmp_path, run_command):
    result, trials = run_gate(rungs.Gate(["a", "b"], ["a", "b"], level=0.99), get_match_probability)
    file = tmp_path / "trials.csv"
    pd.DataFrame(trials).to_csv(file, index=False)
    assert rungs.admit(file, level=0.99) == run_command("admit", file, "--level", 0.99)
    assert result.items() <= rungs.admit(trials, level=0.99).items()


def test_accepts_explicit_columns_and_range():
    ratings = {"who": ["a", "b"], "item": ["x", "y"], "stars": [1, 5]}
    names = {"context": "who", "action": "item", "reward": "stars"}
    result = rungs.admit(ratings, **names, range=(1, 5), actions=["z"])
    assert (result["decision"], len(result["intervals"])) == ("continue", 6)
    with pytest.raises(rungs.InputError, match="stars"):
        rungs.admit(ratings, **names)


def test_compare_matches_cli(tmp_path, run_command):
    files = [tmp_path / "old.csv", tmp_path / "new.csv"]
    for file, wins in zip(files, (4, 36), strict=True):
        pd.DataFrame({"game": range(40), "won": [n < wins for n in range(40)]}).to_csv(file)
    flags = ["admit", "--baseline", files[0], "--candidate", files[1]]
    for gate in ("sequential", "b3", "b3-interval"):
        assert rungs.compare(*files, gate=gate) == run_command(*flags, "--gate", gate)
    frames = [pd.read_csv(file) for file in files]
    assert rungs.compare(*frames)["decision"] == "admit"
    assert rungs.compare(*reversed(frames))["decision"] == "abstain"
    assert rungs.compare(*frames, gate="b3", min_success=0.95)["decision"] == "abstain"


def test_gate_resumes_after_pickle_or_copy():
    gate = rungs.Gate([0, 1], [(0,), (1,)], level=0.99, range=(0, 5))
    for reward in (0.3, 4, 4):
        gate.tell(1, (0,), reward)
    for clone in (pickle.loads(pickle.dumps(gate)), copy.copy(gate), copy.deepcopy(gate)):
        assert clone.ask() == gate.ask()
        clone.tell(0, (1,), 5)
        assert (clone.ask()["trials"], gate.ask()["trials"]) == (4, 3)


@pytest.mark.parametrize(
    ("container", "paired"),
    [
        (list, False),
        (np.array, False),
        (lambda wins: list(np.array(wins)), False),
        (pd.Series, False),
        (lambda wins: pd.Series(wins).rename_axis("game"), True),
        (lambda wins: dict(enumerate(wins)), True),
    ],
)
def test_compare_accepts_score_sequences(container, paired):
    result = rungs.compare(*(container([n < wins for n in range(40)]) for wins in (10, 30)))
    assert (result["decision"], result["gain"], result["paired"]) == ("admit", 0.5, paired)


def test_compare_sums_rewards_of_step_rows():
    steps = {"episode": [0, 0, 1, 1], "step": [0, 1, 0, 1], "reward": [0.5, 0.5, 0, 0.5]}
    with pytest.raises(rungs.InputError, match="steps"):
        rungs.compare(steps, steps)
    assert rungs.compare(steps, steps, rows="steps")["candidate"]["mean"] == 0.75


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rungs.Gate(level=2), "level"),
        (lambda: rungs.Gate(contexts="dry,wet"), "contexts takes a list"),
        (lambda: rungs.admit({"action": [1], "reward": [1]}, actions="ab"), "actions takes a list"),
        (lambda: rungs.Gate(levle=0.9), "levle"),
        (lambda: rungs.Gate().tell("a", "x", 7), "7"),
        (lambda: rungs.admit({"action": [1], "reward": [1]}, levle=0.9), "levle"),
        (lambda: rungs.compare({"won": [1]}, {"won": [1]}, gate="b4"), "b4"),
        (lambda: rungs.compare({"won": [1]}, {"won": [1]}, gate="b3", budget=9), "budget"),
        (lambda: rungs.compare({"won": [1]}, {"won": [1]}, min_success=1), "min_success"),
        (lambda: rungs.compare({"won": [1]}, {"won": [3]}), "candidate"),
    ],
)
def test_error_message_names_invalid_input(call, message):
    with pytest.raises(rungs.InputError, match=message):
        call()
