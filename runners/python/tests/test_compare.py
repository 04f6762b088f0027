import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import rungs

SCORES = pd.DataFrame(
    np.random.default_rng(0).normal([0, 50, 500], 100, (12, 3)).round(), columns=["0", "1", "2"]
)


def list_pairs(ranking):
    return [(pair["better"], pair["worse"], pair["decided"]) for pair in ranking["pairs"]]


@pytest.mark.parametrize(
    "arguments",
    [
        [SCORES],
        [SCORES.to_numpy()],
        [SCORES.to_dict("list")],
        [SCORES.melt(var_name="model", value_name="return")],
        [SCORES.melt(var_name="model", value_name="return").to_dict("records")],
        [{name: column.to_frame("score") for name, column in SCORES.items()}],
        [list(SCORES.to_numpy().T)],
        list(SCORES.to_numpy().T),
    ],
)
def test_ranking_accepts_every_container(arguments):
    expected = rungs.compare(SCORES, final=True)
    assert [pair[2] for pair in list_pairs(expected)] == [True, True, False]
    assert rungs.compare(*arguments, final=True)["pairs"] == expected["pairs"]


def test_ranking_matches_cli_and_writes_report(tmp_path, run_command):
    file, page = tmp_path / "scores.npy", tmp_path / "ranking.html"
    np.save(file, SCORES.to_numpy())
    ranking = rungs.compare(file, horizon=30, paired="rows", report=page)
    assert ranking == run_command("compare", file, "--horizon", 30, "--pair-rows")
    assert ranking["tests"][0]["name"] == "sign-flip"
    assert "pairs decided" in page.read_text()


def test_reads_last_evaluation_of_stable_baselines(tmp_path):
    files = [tmp_path / name / "evaluations.npz" for name in ("ppo", "sac")]
    for file, (_, scores) in zip(files, SCORES[["0", "2"]].items(), strict=True):
        file.parent.mkdir()
        results = np.array([np.zeros(12), scores])
        np.savez(file, timesteps=[500, 1000], results=results, ep_lengths=np.ones((2, 12), int))
    result = rungs.compare(*files)
    assert (result["decision"], result["candidate"]["episodes"]) == ("admit", 12)
    assert result["candidate"]["mean"] == pytest.approx(SCORES["2"].mean())


def test_reads_unfinished_inspect_archive(tmp_path):
    files = [tmp_path / "old.eval", tmp_path / "new.eval"]
    for file, grade in zip(files, "IC", strict=True):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("_journal/start.json", json.dumps({"eval": {"model": file.stem}}))
            for index in range(5):
                sample = {"id": index, "epoch": 1, "scores": {"match": {"value": grade}}}
                archive.writestr(f"samples/{index}_epoch_1.json", json.dumps(sample))
    result = rungs.compare(*files, final=True)
    assert (result["decision"], result["p_value"]) == ("admit", pytest.approx(1 / 32))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rungs.compare(SCORES, margin=1), "need a baseline"),
        (lambda: rungs.compare(SCORES, SCORES, agent="model"), "belong to a ranking"),
        (lambda: rungs.compare(SCORES, final=True, horizon=30), "cannot be used with"),
        (lambda: rungs.Gate(final=True), "only to agents"),
    ],
)
def test_error_message_names_invalid_option(call, message):
    with pytest.raises(rungs.InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("header", "format_row", "expected_message"),
    [
        ("id,metric,score", lambda i, _: f"{i // 2},m{i % 2},{1 - i % 2}", "differ in `metric`"),
        (
            "difficulty,score",
            lambda i, agent: "easy,1" if i < 10 + 40 * agent else "hard,0",
            "frequencies of the values of `difficulty`",
        ),
        ("task,score,total", lambda i, agent: f"t{i},5,{10 + agent}", "out of `total`"),
        ("0.5", lambda i, _: f"{i % 2}", 'header="score"'),
    ],
)
def test_refuses_incomparable_rows(tmp_path, header, format_row, expected_message):
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for agent, file in enumerate(files):
        file.write_text("\n".join([header, *(format_row(i, agent) for i in range(60)), ""]))
    with pytest.raises(ValueError, match=expected_message):
        rungs.compare(*files, final=True)


def test_matrices_and_pivot_tables_match_long_table():
    scores = np.random.default_rng(1).normal(np.arange(6) * 10, 1, (2, 4, 6))
    scores[1] += 2
    index = pd.MultiIndex.from_product([["a", "b"], range(4), range(6)])
    table = pd.Series(scores.ravel(), index).rename_axis(["model", "seed", "task"])
    expected = rungs.compare(table, final=True)["pairs"]
    assert expected[0]["gain"] == pytest.approx(scores[1].mean() - scores[0].mean())
    for results in ({"a": scores[0], "b": scores[1]}, table.unstack(["model", "seed"])):
        assert rungs.compare(results, final=True)["pairs"] == expected
    result = rungs.compare(table, agents=["a", "b"], gate="sequential", final=True)
    assert (result["decision"], result["gain"]) == ("admit", pytest.approx(expected[0]["gain"]))


def test_series_keep_their_ids_and_metric():
    old = pd.Series(np.arange(2.0, 12), [f"t{index}" for index in range(10)], name="loss")
    results = {"old": old.rename_axis("task"), "new": old.rename_axis("task")[::-1] - 1}
    with pytest.raises(rungs.InputError, match="lower values of `loss`"):
        rungs.compare(results, final=True)
    ranking = rungs.compare(results, final=True, lower_is_better=True)
    assert list_pairs(ranking) == [("new", "old", True)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: rungs.compare(SCORES, final=True, horizon=30),
            "`horizon=` cannot be used with `final=True`",
        ),
        (
            lambda: rungs.admit({"action": [1], "--score": [1]}),
            "specify it with `reward=` (or pass `header=` if the file has no header). "
            "The columns are `action`, `--score`",
        ),
        (
            lambda: rungs.admit({"action": [1, 2], "reward": [1, 0], "n tries": [1, 1]}, count="x"),
            "`count=` specifies",
        ),
        (
            lambda: rungs.compare({"game": [1], "won": [1]}, {"seed": [1], "won": [1]}),
            "with `id=`, or pass `paired=False`",
        ),
        (
            lambda: rungs.admit({"action": ["up", "Up"], "reward": [1, 0]}),
            'pass `labels="fold"` to merge them, or `labels="exact"` to keep',
        ),
    ],
)
def test_error_message_names_keyword_arguments(call, message):
    with pytest.raises(rungs.InputError) as error:
        call()
    assert message in str(error.value)


def test_result_text_names_keyword_arguments():
    text = repr(rungs.compare([0, 1, 0], [1, 1, 0]))
    assert "`final=True`" in text and "--" not in text
