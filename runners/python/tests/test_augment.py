import copy
import json
import pickle

import gymnasium
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import rungs
from rungs.gym import AugmentObservation, VectorAugmentObservation

COLORS = ["red", "green", "blue"]
INPUTS = [
    {"name": "obs.color", "role": "observation", "labels": sorted(COLORS)},
    {"name": "obs.position[0]", "role": "observation", "labels": []},
    {"name": "obs.position[1]", "role": "observation", "labels": []},
    {"name": "action", "role": "action", "labels": ["0", "1", "2"]},
    {"name": "reward", "role": "reward", "labels": []},
    {"name": "duration", "role": "duration", "labels": []},
]


class RandomEnv(gymnasium.Env):
    """Has random observations, rewards, durations and episode lengths, and records its steps."""

    def __init__(self):
        self.metadata = {}
        position = spaces.Box(-np.inf, np.inf, (2,), np.float64)
        self.observation_space = spaces.Dict(color=spaces.Discrete(3), position=position)
        self.action_space = spaces.Discrete(3)
        self.rows, self.episode = [], -1

    def sample_observation(self):
        color, position = int(self.np_random.integers(3)), self.np_random.normal(size=2)
        observation = {"color": COLORS[color], "position": position}
        self.rows.append({"episode": self.episode, "obs": observation})
        return {"color": color, "position": position}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episode += 1
        return self.sample_observation(), {}

    def step(self, action):
        reward, duration, end = self.np_random.random(3)
        self.rows[-1] |= {"action": int(action), "reward": reward, "duration": duration}
        return self.sample_observation(), reward, end < 0.1, end > 0.95, {"duration": duration}


def create_extension(inputs, definitions):
    features = [
        {"name": f"f{index}", "predictive": index % 2 == 0, "definition": definition}
        for index, definition in enumerate(definitions)
    ]
    return {"inputs": inputs, "features": features}


def sample_extension(rng):
    """Returns an extension that has every type of feature, with random columns and parameters."""
    names = [column["name"] for column in INPUTS]

    def sample_column(first=1):
        return names[rng.integers(first, len(names))]

    def sample_terms():
        return [
            {"column": sample_column(), "next": bool(rng.integers(2)), "weight": rng.normal()}
            for _ in range(2)
        ]

    slope = {"response": sample_terms(), "regressor": sample_terms(), "intercept": rng.normal()}
    definitions = [
        *({"type": "lag", "column": name, "lag": int(rng.integers(1, 6))} for name in names),
        *({"type": kind, "column": sample_column()} for kind in ["difference", "sum"]),
        *({"type": kind, "column": sample_column(0)} for kind in ["first", "run-length"]),
        {"type": "latch", "column": "obs.color", "values": COLORS[: rng.integers(1, 3)]},
        {"type": "step-index"},
        {"type": "count", "column": "obs.color", "value": COLORS[rng.integers(3)]},
        {"type": "conditional-mean", "column": sample_column(), "given": "action", "value": "1"},
        {"type": "moving-average", "column": sample_column(), "decay": rng.random()},
        {"type": "running-slope", "prior_weight": 0.5, **slope},
    ]
    return create_extension(INPUTS, definitions)


def assert_equals_offline(env, extension, online):
    """Asserts that `online` has the features that `augment` computes from the log of `env`."""
    table = rungs.augment(env.rows, extension)
    codes = {label: code for code, label in enumerate(sorted(COLORS))} | {"(none)": -1}
    columns = [table[f"obs_{feature['name']}"] for feature in extension["features"]]
    offline = np.array([[codes.get(value, value) for value in column] for column in columns]).T
    assert len(online) == len(env.rows)
    # An episode that has only its first observation is not part of a log.
    assert len(offline) >= len(online) - 3
    np.testing.assert_array_equal(np.array(online)[table["source_row"]], offline)


@pytest.mark.parametrize("seed", range(10))
def test_wrapper_equals_augment(seed):
    rng = np.random.default_rng(seed)
    extension = sample_extension(rng)
    env = AugmentObservation(RandomEnv(), extension, labels={"obs.color": COLORS})
    observations = [env.reset(seed=seed)[0]]
    for _ in range(150):
        observation, _, terminated, truncated, _ = env.step(rng.integers(3))
        observations += [observation, env.reset()[0]] if terminated or truncated else [observation]
    assert all(observation in env.observation_space for observation in observations)
    assert_equals_offline(env.unwrapped, extension, [item["features"] for item in observations])


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("seed", range(4))
def test_vector_wrapper_equals_augment(mode, seed):
    rng = np.random.default_rng(seed)
    extension = sample_extension(rng)
    vector = SyncVectorEnv([RandomEnv] * 3, autoreset_mode=mode)
    envs = VectorAugmentObservation(vector, extension, labels={"obs.color": COLORS})
    online = [[row] for row in envs.reset(seed=seed)[0]["features"]]
    for step in range(120):
        observations, _, terminated, truncated, info = envs.step(rng.integers(3, size=3))
        assert observations in envs.observation_space
        for index, rows in enumerate(online):
            if "final_obs" in info and info["_final_obs"][index]:
                rows.append(info["final_obs"][index]["features"])
            rows.append(observations["features"][index])
        # In every mode, some environments are also reset in the middle of an episode.
        mask = np.array([step == 40, step == 80, False])
        mask |= (terminated | truncated) & (mode == AutoresetMode.DISABLED)
        if mask.any():
            features = envs.reset(options={"reset_mask": mask})[0]["features"]
            np.testing.assert_array_equal(features[~mask], observations["features"][~mask])
            for index in np.flatnonzero(mask):
                online[index].append(features[index])
    for env, rows in zip(vector.envs, online, strict=True):
        assert_equals_offline(env, extension, rows)


def create_lag_extension(name, labels=(), role="observation"):
    column = {"name": name, "role": role, "labels": list(labels)}
    return create_extension([column], [{"type": "lag", "column": name, "lag": n} for n in (1, 2)])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("obs_2", {}),
        ("observation[2]", {}),
        ("angle", {"observation_names": ["x", "speed", "angle", "spin"]}),
    ],
)
def test_features_are_appended_to_box_observation(name, options):
    env = AugmentObservation(gymnasium.make("CartPole-v1"), create_lag_extension(name), **options)
    first, second, third = env.reset(seed=0)[0], env.step(0)[0], env.step(1)[0]
    assert env.feature_names == ["f0", "f1"]
    assert third in env.observation_space
    assert list(third[4:]) == [second[2], first[2]]
    assert list(copy.deepcopy(env).step(0)[0]) == list(env.step(0)[0])


def test_predictive_only_on_tuple_observation():
    extension = create_lag_extension("obs_1", map(str, range(1, 11)))
    env = AugmentObservation(gymnasium.make("Blackjack-v1"), extension, predictive_only=True)
    first = env.reset(seed=0)[0]
    assert list(first["features"]) == [-1]
    assert list(env.step(1)[0]["features"]) == [first["observation"][1]]


@pytest.mark.parametrize(
    ("extension", "options", "message"),
    [
        (create_lag_extension("angle"), {}, "pass observation_names"),
        (create_lag_extension("obs_4"), {}, "none of the 4 values"),
        (create_lag_extension("x"), {"observation_names": ["x"]}, "each of the 4 values"),
        (create_lag_extension("action", ["left", "right"], "action"), {}, "pass labels"),
        (create_lag_extension("duration", role="duration"), {}, "pass duration_key"),
        ([{"name": "f0"}], {}, "complete result of rungs.diagnose"),
    ],
)
def test_mismatched_environment_is_rejected(extension, options, message):
    with pytest.raises(rungs.InputError, match=message):
        env = AugmentObservation(gymnasium.make("CartPole-v1"), extension, **options)
        env.reset(seed=0)
        env.step(0)


def test_non_finite_observation_is_rejected():
    env = gymnasium.make("CartPole-v1")
    env = gymnasium.wrappers.TransformObservation(env, lambda values: values * np.nan, None)
    with pytest.raises(rungs.InputError, match="`obs_0` must be finite"):
        AugmentObservation(env, create_lag_extension("obs_0")).reset()


@pytest.fixture(scope="module")
def log():
    """Returns a log whose reward is for repeating the side that was observed two steps earlier."""
    rng = np.random.default_rng(0)
    side, action, step = *rng.integers(2, size=(2, 4000)), np.arange(4000) % 40
    return {
        "episode": np.arange(4000) // 40,
        "side": np.array(["heads", "tails"])[side],
        "action": action,
        "reward": ((action == np.roll(side, 2)) & (step >= 2)).astype(int),
    }


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_augment_returns_same_table_type(log, container):
    table = container(log)
    augmented = rungs.augment(
        table, create_lag_extension("side", ["heads", "tails"]), observation="side"
    )
    assert type(augmented) is type(table)
    assert list(np.asarray(augmented["obs_f1"])[:4]) == ["(none)", "(none)", *log["side"][:2]]
    assert rungs.diagnose(augmented)["type"] != "pomdp"


def test_diagnosis_and_its_file_give_same_repair(log, tmp_path):
    file, out = tmp_path / "extension.json", tmp_path / "augmented.parquet"
    result = rungs.diagnose(log, observation="side", extension=file)
    assert "side_lag_2" in [feature["name"] for feature in result["extension"]]
    assert json.loads(file.read_text())["body"]["features"] == result["extension"]
    written = rungs.augment(log, file, out=out)
    assert written["columns"] == list(rungs.augment(log, result, observation="side"))
    repaired = rungs.diagnose(out)
    assert (repaired["type"], repaired["extension"]) == ("mdp", [])
    assert list(rungs.augment(out, repaired)) == written["columns"]


def test_log_with_one_based_columns_is_not_matched_to_wrong_values(log):
    columns = {"obs_1": log["side"] == "heads", "obs_2": np.zeros(4000)}
    result = rungs.diagnose(log | columns, ignore="side")
    env = gymnasium.make("MountainCar-v0")
    with pytest.raises(rungs.InputError, match="`obs_2`, which matches none of the 2 values"):
        AugmentObservation(env, result)


def test_environment_with_more_values_than_log_is_rejected(log):
    columns = {"obs_0": log["side"] == "heads", "obs_1": np.zeros(4000)}
    result = rungs.diagnose(log | columns, ignore="side")
    env = gymnasium.make("CartPole-v1")
    with pytest.raises(
        rungs.InputError, match="observation of 2 values, and the environment's has 4"
    ):
        AugmentObservation(env, result)
    AugmentObservation(env, result, observation_names=["obs_0", "speed", "obs_1", "spin"])
    AugmentObservation(gymnasium.make("MountainCar-v0"), result)


def test_pickled_wrapper_gives_same_features_after_reset():
    extension = sample_extension(np.random.default_rng(0))
    env = AugmentObservation(RandomEnv(), extension, labels={"obs.color": ["red", "cyan", "teal"]})
    env.reset(seed=0)
    env.step(0)
    restored = pickle.loads(pickle.dumps(env))
    with pytest.raises(rungs.InputError, match="must be reset"):
        restored.step(0)
    expected, features = (
        [wrapper.reset(seed=1)[0]["features"], *(wrapper.step(1)[0]["features"] for _ in range(20))]
        for wrapper in (env, restored)
    )
    np.testing.assert_array_equal(features, expected)


class CoinEnv(gymnasium.Env):
    """Has a constant observation, and rewards its first two steps."""

    observation_space, action_space = spaces.Discrete(1), spaces.MultiDiscrete([2, 2])

    def reset(self, *, seed=None, options=None):
        self.step_count = 0
        return 0, {}

    def step(self, action):
        self.step_count += 1
        return 0, float(self.step_count <= 2), False, False, {}


def test_wrappers_compute_posterior_of_model():
    inputs = [
        {"name": "obs", "role": "observation", "labels": ["dark"]},
        {"name": "action", "role": "action", "labels": ["[0,1]"]},
        {"name": "reward", "role": "reward", "labels": []},
    ]
    # The action is rewarded with probability 3/4 in hidden state 0, and 1/4 in state 1.
    transitions = [
        {"from": 0, "action": 0, "reward": reward, "to": 0, "counts": counts}
        for reward, counts in [(0, [1e6, 0, 0, 3e6]), (1, [3e6, 0, 0, 1e6])]
    ]
    model = {"columns": ["obs"], "action": "action", "reward": "reward", "transitions": transitions}
    model |= {"reward_boundaries": [0.5], "contexts": [{"values": [0], "start": [1, 1]}]}
    extension = create_extension(inputs, [{"type": "belief", "state": 0}]) | {"model": model}
    env = AugmentObservation(CoinEnv(), extension)
    envs = VectorAugmentObservation(SyncVectorEnv([CoinEnv] * 2), extension)
    for wrapper, action in [(env, np.array([0, 1])), (envs, np.array([[0, 1]] * 2))]:
        observations = [wrapper.reset()[0], *(wrapper.step(action)[0] for _ in range(3))]
        beliefs = [observation["features"].flat[-1] for observation in observations]
        assert beliefs == pytest.approx([0.5, 0.75, 0.9, 0.75])
    with pytest.raises(rungs.InputError, match="the environment's has 4"):
        AugmentObservation(gymnasium.make("CartPole-v1"), extension)


@pytest.mark.parametrize("lengths", [[30] * 60, [20, 30, 25] * 20])
def test_list_of_episodes_has_one_row_per_observation(lengths):
    rng = np.random.default_rng(0)
    episodes = [
        {"observations": rng.normal(size=(n + 1, 2)), "actions": rng.normal(size=(n, 1))}
        | {"rewards": rng.normal(size=n)}
        for n in lengths
    ]
    table = rungs.augment(episodes, create_extension([], []))
    expected = np.concatenate([episode["observations"][:, 1] for episode in episodes])
    np.testing.assert_array_equal(table["observations[1]"], expected)
    assert list(np.bincount(table["episode"]) - 1) == lengths
