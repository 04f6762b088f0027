import pickle
import tarfile

import minari
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rungs

STEPS = 4000


@pytest.fixture(scope="module")
def log():
    """Returns a log with memory: each observation equals the action two steps earlier."""
    rng = np.random.default_rng(0)
    action = rng.integers(2, size=STEPS)
    return {
        "episode": np.arange(STEPS) // 40,
        "observation": np.roll(action, 2),
        "action": action,
        "reward": rng.integers(2, size=STEPS) / 2,
    }


def extract_finding(result):
    return result["type"], result["memory"]["gain"]["estimate"], result["reading"]["steps"]


def test_array_input_matches_cli_on_file(log, tmp_path, run_command):
    file = tmp_path / "log.csv"
    pd.DataFrame(log).to_csv(file, index=False)
    assert rungs.diagnose(file) == run_command("diagnose", file)
    assert extract_finding(rungs.diagnose(**log)) == extract_finding(rungs.diagnose(file))
    assert rungs.diagnose(**log)["type"] == "pomdp"


@pytest.mark.parametrize(
    "container",
    [
        dict,
        pd.DataFrame,
        pl.DataFrame,
        pa.table,
        lambda log: pd.DataFrame(log).set_index("episode"),
        lambda log: pd.DataFrame(log).convert_dtypes(),
        lambda log: pd.DataFrame(log).astype("category"),
        lambda log: pd.DataFrame(log).to_records(index=False),
        lambda log: pd.DataFrame(log).to_dict("records"),
        lambda log: pd.DataFrame(log).to_dict("list"),
    ],
)
def test_result_is_independent_of_container_type(log, container):
    assert extract_finding(rungs.diagnose(container(log))) == extract_finding(rungs.diagnose(**log))


@pytest.mark.parametrize(
    "encode_values",
    [
        lambda values: values.astype(bool),
        lambda values: values.astype(">u2"),
        lambda values: values.astype(np.float16),
        lambda values: np.repeat(values, 2)[::2],
        lambda values: np.array(["left", "right"])[values],
        lambda values: np.asfortranarray(np.eye(2, dtype=int)[values]),
        lambda values: np.eye(2, dtype=int)[values].reshape(-1, 1, 2),
        lambda values: np.stack([values, values], axis=1).astype(str),
        lambda values: pd.Series(list(np.eye(2, dtype=int)[values])),
        lambda values: {"side": values, "constant": np.zeros_like(values)},
        lambda values: [{"side": side} for side in values],
        lambda values: [(side, ("a", 1)) for side in values],
    ],
)
def test_result_is_independent_of_observation_encoding(log, encode_values):
    result = rungs.diagnose(**log | {"observation": encode_values(log["observation"])})
    assert extract_finding(result) == pytest.approx(extract_finding(rungs.diagnose(**log)))


def test_recognizes_all_missing_value_types(log):
    is_missing = np.arange(STEPS) % 97 == 5
    floats = np.where(is_missing, np.nan, log["observation"])
    pairs = zip(is_missing, log["observation"], strict=True)
    texts = [np.nan if missing else "ab"[value] for missing, value in pairs]
    encodings = [
        floats,
        texts,
        np.ma.array(log["observation"], mask=is_missing),
        pd.Series(floats).astype("Int64"),
        pd.Series(floats).astype("boolean"),
        pd.Series(texts, dtype="string"),
    ]
    findings = [
        extract_finding(rungs.diagnose(**log | {"observation": values})) for values in encodings
    ]
    assert findings == [pytest.approx(findings[0])] * len(encodings)
    assert findings[0][2] < STEPS - is_missing.sum() + 1


def test_detects_holding_times_from_timestamps_and_durations(log):
    durations = pd.to_timedelta(1 + log["action"], unit="min")
    offsets = durations.to_series().cumsum() - durations
    starts = pd.Timestamp("2024-03-30", tz="Europe/Paris") + offsets
    for times in ({"duration": durations}, {"time": starts}, {"time": starts.dt.tz_convert(None)}):
        assert rungs.diagnose(**log, **times)["type"] == "posmdp"


def test_accepts_explicit_columns_and_settings(log):
    frame = pd.DataFrame(log).rename(columns={"observation": "lamp", "action": "lever"})
    options = {"observation": "lamp", "action": ["lever"], "memory_threshold": 2}
    assert rungs.diagnose(frame, **options)["type"] == "pomdp"
    assert rungs.diagnose(frame, **options, episode_threshold=1000)["type"] == "mdp"


def test_reads_complete_and_filtered_minari_datasets(data_directory, tmp_path):
    with tarfile.open(data_directory / "minari/datasets.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    directories = [path.parent for path in tmp_path.rglob("main_data.hdf5")]
    assert directories
    for directory in directories:
        dataset = minari.MinariDataset(directory)
        assert rungs.diagnose(dataset, lags=1)["reading"]["steps"] == dataset.total_steps
        filtered = dataset.filter_episodes(lambda episode: episode.id % 2 == 0)
        assert rungs.diagnose(filtered, lags=1)["reading"]["steps"] == filtered.total_steps


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs a log"),
        ({"log": "no-such-file.csv"}, "no-such-file.csv"),
        ({"log": np.arange(9)}, "no column names"),
        ({"observation": "state"}, "single value"),
        ({"observation": [1, 2, 3, 4], "action": [1]}, "action"),
        ({"observation": [1, 2], "colour": "red"}, "colour"),
        ({"observation": [1, 2], "lags": -1}, "lags"),
        ({"observation": [1, 2], "level": float("nan")}, "level"),
    ],
)
def test_error_message_names_invalid_input(arguments, message):
    with pytest.raises(rungs.InputError, match=message):
        rungs.diagnose(**arguments)


def test_result_pickles_with_summary_repr(log):
    result = rungs.diagnose(log)
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result
    assert repr(copy).startswith(result["summary"][0])


def test_named_tuples_equal_their_frame():
    action = np.random.default_rng(0).integers(2, size=STEPS)
    episode = np.arange(STEPS) // 40
    frame = pd.DataFrame({"episode": episode, "obs": np.roll(action, 2), "action": action})
    assert rungs.diagnose(list(frame.itertuples(index=False))) == rungs.diagnose(frame)
