"""Inputs on which a gate could decide from the wrong unit or from part of the results."""

import numpy as np
import pandas as pd
import pytest

import rungs


@pytest.fixture(params=range(20))
def rng(request):
    return np.random.default_rng(request.param)


def draw_trials(rng, cells, columns=("context", "action")):
    """Returns Bernoulli trials for `cells`, each of which is its labels, a rate and a count."""
    rows = [(*labels, rng.random() < rate) for *labels, rate, count in cells for _ in range(count)]
    return pd.DataFrame(rows, columns=[*columns, "reward"])


def test_unique_shared_column_pairs_results(rng):
    results = pd.DataFrame({"doc_id": range(300), "score": rng.integers(2, size=300)})
    result = rungs.compare(results, results[(results.score == 1) | (results.doc_id % 5 == 0)])
    assert (result["decision"], result["paired"], result["gain"]) == ("continue", True, 0)


def test_results_missing_at_end_block_decision(rng):
    wins = rng.random(400) < 0.5
    scores = (rng.random(400) < 0.55, wins[wins | (rng.random(400) < 0.1)])
    agents = [{"episode": np.arange(len(won)), "success": won} for won in scores]
    assert rungs.compare(*agents)["decision"] == "continue"
    assert rungs.compare(*agents[::-1])["decision"] == "continue"
    assert rungs.compare(*agents, skip_missing=True)["decision"] == "admit"
    assert rungs.compare(*agents[::-1], skip_missing=True)["reason"] == {"type": "worse"}


def test_episodes_count_by_training_seed(rng):
    seed, episode = np.divmod(np.arange(450), 150)
    agents = [
        {"seed": seed, "episode": episode, "success": rng.random(450) < np.array(rates)[seed]}
        for rates in ([0.2, 0.4, 0.7], [0.8, 0.8, 0.4])
    ]
    result = rungs.compare(*agents)
    assert (result["decision"], result["candidate"]["episodes"]) == ("continue", 3)
    assert rungs.compare(*agents, cluster="none")["decision"] == "admit"


def test_confounder_is_rejected(rng):
    cells = [
        (day, context, action, rate, 300 if (context == action) == (day == 1) else 60)
        for day, rate in ((1, 0.2), (2, 0.6))
        for context in "AB"
        for action in "AB"
    ]
    trials = draw_trials(rng, cells, ("day", "context", "action"))
    with pytest.raises(rungs.InputError, match="`day` predicts both"):
        rungs.admit(trials)
    assert rungs.admit(trials, ignore="day")["decision"] == "admit"


def test_gain_holds_at_observed_frequencies(rng):
    rare = [("r", "A", 0, 20), ("r", "B", 1, 20), ("s", "A", 1, 20), ("s", "B", 0, 20)]
    clear = [("c", "A", 0.9, 980), ("c", "B", 0.1, 980), *rare[:2]]
    result = rungs.admit(draw_trials(rng, clear))
    assert result["weights"] == {"c": 0.5, "r": 0.5}
    assert result["gain_at_frequencies"] == pytest.approx(0.02)
    tied = [("c", "A", 0.5, 3000), ("c", "B", 0.5, 3000), *rare]
    assert rungs.admit(draw_trials(rng, tied))["decision"] == "continue"


def test_better_arm_is_admitted_without_context(rng):
    trials = draw_trials(rng, [("control", 0.1, 1500), ("treatment", 0.2, 1500)], ["group"])
    assert rungs.admit(trials, action="group")["policy"] == {"all": "treatment"}


def test_abstention_tolerance_is_above_upper_bound(rng):
    agents = [dict(enumerate(rng.integers(2, size=300))) for _ in range(2)]
    results = [rungs.compare(*agents, tolerance=gap) for gap in np.arange(0.02, 0.3, 0.01)]
    small = [result for result in results if result["reason"] == {"type": "gain-too-small"}]
    assert small or results[0]["decision"] != "continue"
    assert all(result["high"] < result["tolerance"] for result in small)


def test_cost_requires_direction(rng):
    agents = [{"cost": scale * rng.random(100)} for scale in (4, 9)]
    with pytest.raises(rungs.InputError, match="`lower_is_better=True`"):
        rungs.compare(*agents, score="cost")
    result = rungs.compare(*agents, score="cost", lower_is_better=True)
    assert result["reason"] == {"type": "worse"}
