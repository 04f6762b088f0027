"""`rungs.extend` on finite environments, its policies, and `python -m rungs.gym`."""

import _thread
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from extend_environments import Failing, Point, Recall
from gymnasium import spaces

import rungs
from rungs.gym import AugmentObservation

STEPS = 1000
SPACES = {
    "start": (spaces.Discrete(3, start=-1), (-1, 1, 0), spaces.Discrete(2, start=5), (5, 6)),
    "arrays": (
        spaces.MultiBinary((1, 2)),
        np.array([[[1, 0]], [[0, 1]], [[0, 0]]], np.int8),
        spaces.MultiDiscrete([2, 2], start=[1, 0]),
        np.array([[1, 1], [2, 0]]),
    ),
    "tuples": (
        spaces.Tuple([spaces.Box(-1, 1, (2,), np.int8), spaces.Discrete(2)]),
        [(np.array([cue, 0], np.int8), 1) for cue in (-1, 1, 0)],
        spaces.Tuple([spaces.Discrete(2), spaces.Discrete(2)]),
        ((0, 1), (1, 0)),
    ),
    "dicts": (
        spaces.Dict({"reward": spaces.Discrete(2), "cue": spaces.MultiDiscrete([3])}),
        [{"reward": True, "cue": np.array([cue])} for cue in range(3)],
        spaces.Dict({"press": spaces.Box(0, 1, (1,), np.uint8)}),
        [{"press": np.array([answer], np.uint8)} for answer in range(2)],
    ),
}


def measure_return(env, policy):
    total = 0
    for seed in range(20):
        action, terminated = policy.reset(env.reset(seed=seed)[0]), False
        while not terminated:
            observation, reward, terminated, _, _ = env.step(action)
            total, action = total + reward, policy.step(observation, reward)
    return total / 20


@pytest.fixture
def importable_environments(monkeypatch):
    paths = [str(Path(__file__).parent), *sys.path]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(paths))


@pytest.mark.parametrize("name", SPACES)
def test_stored_policy_and_extension_use_native_values(name, tmp_path):
    env = Recall(*SPACES[name])
    result = rungs.extend(lambda: Recall(*SPACES[name]), steps=STEPS, out=tmp_path / "run")
    assert result["decision"] == "admit" and result["learning_steps"] <= STEPS
    assert measure_return(env, rungs.load_policy(tmp_path / "run")) == 1
    assert measure_return(env, pickle.loads(pickle.dumps(result)).policy) == 1
    wrapped, features = AugmentObservation(env, tmp_path / "run/extension.json"), {}
    for seed in range(10):
        wrapped.reset(seed=seed)
        wrapped.step(env.actions[0])
        features[env.cue] = wrapped.step(env.actions[0])[0]["features"]
    assert not np.allclose(features[0], features[1])


def test_id_gives_equal_policy_in_process_and_through_command(
    tmp_path, run_command, importable_environments
):
    name = "extend_environments:NoisyRecall-v0"
    result = rungs.extend(name, steps=STEPS, seed=3, out=tmp_path / "a")
    expected = run_command("extend", name, "--steps", STEPS, "--seed", 3, "--out", tmp_path / "b")
    assert {**result, "directory": None} == {**expected, "directory": None}
    assert (tmp_path / "a/policy.json").read_bytes() == (tmp_path / "b/policy.json").read_bytes()
    assert run_command("verify", tmp_path / "a")["intact"]


def test_model_file_runs_without_gymnasium_values(tmp_path):
    model = tmp_path / "coin.pomdp"
    model.write_text(
        "discount: 0.9\nvalues: reward\nstates: 1\nactions: stay win\nobservations: same\n"
        "T: * identity\nO: * uniform\nR: win : * : * : * 1\n"
    )
    result = rungs.extend(model, steps=500)
    assert (result["decision"], result["directory"]) == ("abstain", None)
    assert [result.policy.reset(), result.policy.step("same", 1)] == ["win", "win"]
    with pytest.raises(rungs.InputError, match="invalid observation"):
        result.policy.step("other", 1)


def loop_forever(_):
    while True:
        pass


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda _: 1 / 0, "exception: ZeroDivisionError"),
        (lambda _: sys.exit(), "exception: SystemExit"),
        (loop_forever, "timeout: `step` did not return in 1 s"),
        (lambda result: (np.nan, *result[1:]), "invalid observation: `obs` .* got nan"),
        (lambda result: (3, *result[1:]), "invalid observation: `obs` .* got 3"),
        (lambda result: (None, *result[1:]), "invalid observation: `obs` .* got None"),
        (lambda result: (result[0], np.nan, *result[2:]), "invalid reward: .* got nan"),
        (lambda result: result[:4], "malformed response: `step` must return 5 values"),
    ],
)
def test_fault_is_named_and_keeps_episodes(corrupt, message, tmp_path):
    with pytest.raises(rungs.Fault, match=f"(?s){message}.*kept in"):
        rungs.extend(Failing(Recall(), corrupt), steps=STEPS, timeout=1, out=tmp_path / "run")
    assert any(path.stat().st_size for path in tmp_path.glob("run.partial/episodes*"))


def test_interrupt_of_blocked_environment_is_resumable(tmp_path):
    # A background job inherits an ignored SIGINT, and `interrupt_main` then has no effect.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    is_released = threading.Event()

    def interrupt(_):
        _thread.interrupt_main()
        is_released.wait()

    with pytest.raises(KeyboardInterrupt):
        rungs.extend(Failing(Recall(), interrupt), steps=STEPS, out=tmp_path / "a")
    is_released.set()
    resumed = Failing(Recall(), None, step_number=-1)
    result = rungs.extend(resumed, steps=STEPS, out=tmp_path / "a", resume=True)
    assert -resumed.remaining < result["learning_steps"] + result["gate_steps"] - 300
    rungs.extend(Recall, steps=STEPS, out=tmp_path / "b", timeout=None)
    assert (tmp_path / "a/run.json").read_bytes() == (tmp_path / "b/run.json").read_bytes()


@pytest.mark.parametrize(
    ("environment", "options", "message"),
    [
        (Point, {}, "`obs_0` is continuous, so bring a learner"),
        ("Missing-v0", {}, "cannot create the Gymnasium environment `Missing-v0`"),
        (lambda: None, {}, "the factory must return a gymnasium.Env"),
        (3, {}, "`environment` must be a path"),
        (lambda: Recall(spaces.Text(3)), {}, "Text spaces are not supported"),
        (Recall, {"max_seeds": 5}, "`max_seeds` applies only with `learner`"),
        (Recall, {"timeout": 0}, "`timeout` must be"),
        (Recall, {"steps": -1}, "steps"),
    ],
)
def test_invalid_input_names_cause(environment, options, message):
    with pytest.raises(rungs.InputError, match=message):
        rungs.extend(environment, **options)


def test_progress_is_printed_on_request(capsys):
    rungs.extend(gymnasium.make("Recall-v0"), steps=500, progress=True)
    assert "of 500 steps" in capsys.readouterr().err


def test_server_keeps_prints_off_protocol_stream(importable_environments):
    requests = [{"request": "spaces"}, {"request": "reset", "seed": 1}, {"request": "other"}]
    process = subprocess.run(
        [sys.executable, "-m", "rungs.gym", "extend_environments:NoisyRecall-v0"],
        input="".join(f"{json.dumps(request)}\n" for request in requests),
        capture_output=True,
        text=True,
        check=True,
    )
    description, reset, invalid = map(json.loads, process.stdout.splitlines())
    assert description["observations"] == [{"name": "obs", "values": [0, 1, 2]}]
    assert reset["observation"] in ([0], [1]) and "invalid request" in invalid["error"]
    assert process.stderr == "Python writes to stdout\nnative code writes to stdout\n"
