"""`rungs.extend` with a learner."""

import copy
import json
import pickle
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from extend_environments import Failing, Point

import rungs
from rungs.gym import AugmentObservation, LearnerObservation

OPTIONS = {"steps": 3000, "episodes": 5}
STORED_RUN = Path(__file__).parents[3] / "tests/stored/learner-1"


def run_episode(env, policy, seed):
    (observation, _), total, truncated = env.reset(seed=seed), 0, False
    while not truncated:
        observation, reward, _, truncated, _ = env.step(policy(observation))
        total += reward
    return total


def train_linear(env, seed):
    """Selects the best of a few linear controllers. It works only on features of unit scale."""
    size = env.observation_space.shape[0]
    position, *others = np.eye(size)
    candidates = [-100 * position - 3 * other for other in [0, *others]]
    policies = [lambda values, weights=weights: [weights @ values] for weights in candidates]
    return max(policies, key=lambda policy: run_episode(env, policy, seed))


def test_hidden_velocity_is_admitted_and_run_replays(tmp_path, run_command, capsys):
    out = tmp_path / "run"
    result = rungs.extend(Point, learner=train_linear, out=out, progress=True, **OPTIONS)
    assert result["decision"] == "admit" and len(result["extended_scores"]) <= 6
    assert result["gate_steps"] == 2 * len(result["extended_scores"]) * 5 * 30
    assert "seed 4 of the extended arm: mean return" in capsys.readouterr().err
    assert "obs_0_difference" in repr(result) and "gain" in (out / "report.html").read_text()
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    assert run_command("verify", out)["intact"] and run_command("replay", out)
    assert "obs_0_difference" in AugmentObservation(Point(), out / "extension.json").feature_names
    with pytest.raises(rungs.InputError, match="LearnerObservation"):
        rungs.load_policy(out)

    env, total = Point(), 0
    action = result.policy.reset(env.reset(seed=0)[0])
    for _ in range(30):
        observation, reward, *_ = env.step(action)
        total, action = total + reward, result.policy.step(observation, reward)
    assert total == run_episode(LearnerObservation(Point(), out), result.policy.model, 0)


def test_markov_environment_abstains_without_training(tmp_path, run_command):
    result = rungs.extend(
        lambda: Point(is_markov=True), learner=pytest.fail, out=tmp_path / "run", **OPTIONS
    )
    assert (result["decision"], result["training_steps"], result.policy) == ("abstain", 0, None)
    assert run_command("replay", tmp_path / "run")


def test_learner_that_ignores_extension_is_not_admitted(tmp_path):
    class Model:
        def predict(self, observation, state, deterministic):
            return 0.0, state

    result = rungs.extend(Point, learner=lambda env, seed: Model(), out=tmp_path / "run", **OPTIONS)
    assert result.policy.reset(np.zeros(1)).shape == (1,)
    assert LearnerObservation(Point(), tmp_path / "run").observation_space.shape == (1,)
    assert result["reason"] == {"type": "inconclusive"} and len(result["baseline_scores"]) == 8


def test_resumed_run_repeats_no_training_and_has_equal_files(tmp_path):
    seeds = []

    def train_or_fail(env, seed):
        seeds.append(seed)
        if len(seeds) in (3, 5):
            raise MemoryError if len(seeds) == 3 else KeyboardInterrupt
        return train_linear(env, seed)

    options = {"learner": train_or_fail, "out": tmp_path / "a", **OPTIONS}
    with pytest.raises(rungs.Fault, match="learner fault in seed 2 of the baseline arm: exception"):
        rungs.extend(Point, **options)
    with pytest.raises(rungs.InputError, match="unfinished run"):
        rungs.extend(Point, **options)
    with pytest.raises(rungs.InputError, match="other settings for `seed`"):
        rungs.extend(Point, resume=True, seed=1, **options)
    with pytest.raises(KeyboardInterrupt):
        rungs.extend(Point, resume=True, **options)
    result = rungs.extend(Point, resume=True, **options)
    assert rungs.extend(Point, resume=True, **options) == result
    assert len(seeds) - 2 == len(set(seeds)) == 2 * len(result["baseline_scores"])
    rungs.extend(Point, learner=train_linear, out=tmp_path / "b", **OPTIONS)
    assert (tmp_path / "a/run.json").read_bytes() == (tmp_path / "b/run.json").read_bytes()


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda result: (np.array([np.nan]), *result[1:]), "invalid observation: `obs_0`"),
        (lambda _: time.sleep(5), "timeout"),
    ],
)
def test_fault_in_rollouts_keeps_readable_log(corrupt, message, tmp_path):
    with pytest.raises(rungs.Fault, match=f"environment fault in the random rollouts: {message}"):
        env = Failing(Point(), corrupt, step_number=1001)
        rungs.extend(env, learner=train_linear, timeout=1, out=tmp_path / "run", **OPTIONS)
    assert rungs.diagnose(tmp_path / "run.progress/rollouts.jsonl")["type"] == "pomdp"


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (lambda env, seed: None, "learner fault .* expected a function"),
        (lambda env, seed: lambda _: [np.nan], "learner fault .* action must be finite"),
        (lambda env, seed: [env.reset(), env.step([np.nan])], "environment fault in seed 1"),
    ],
)
def test_fault_in_trial_names_its_party(learner, message, tmp_path):
    with pytest.raises(rungs.Fault, match=message):
        rungs.extend(Point, learner=learner, out=tmp_path / "run", **OPTIONS)


def test_learner_may_copy_its_environment():
    def train_on_copy(env, seed):
        return train_linear(pickle.loads(pickle.dumps(copy.deepcopy(env))), seed)

    assert rungs.extend(Point, learner=train_on_copy, **OPTIONS)["decision"] == "admit"


def test_stored_run_replays_and_wraps_environment(run_command):
    assert run_command("replay", STORED_RUN)
    assert LearnerObservation(Point(), STORED_RUN).reset(seed=0)[0].shape[0] > 1
    with pytest.raises(rungs.InputError, match=r"spaces of `env` differ.*obs_1"):
        LearnerObservation(Point(is_markov=True), STORED_RUN)


def test_modified_return_is_detected(tmp_path):
    out = shutil.copytree(STORED_RUN, tmp_path / "run")
    path = out / "rungs/extend-learner/trials.json"
    record = json.loads(path.read_text())
    record["trials"][0]["returns"][0] += 1
    path.write_text(json.dumps(record))
    with pytest.raises(rungs.Fault):
        LearnerObservation(Point(), out)
