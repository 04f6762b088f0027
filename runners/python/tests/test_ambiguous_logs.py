"""Tests of `rungs.diagnose` on tables whose layout has more than one reading."""

import re

import numpy as np
import pandas as pd
import pytest

import rungs

SEEDS = range(20)


def simulate_mdp(rng, episode_count=80, step_count=15):
    """Returns a switch that the action mostly toggles, rewarded if they are equal."""
    shape = (episode_count, step_count)
    action = rng.integers(2, size=shape)
    toggle = action ^ (rng.random(shape) < 0.3)
    obs = (rng.integers(2, size=(episode_count, 1)) + toggle.cumsum(axis=1) - toggle) % 2
    columns = {"obs": obs, "action": action, "reward": (obs == action).astype(int)}
    return pd.DataFrame(
        {"episode": np.arange(obs.size) // step_count}
        | {name: values.ravel() for name, values in columns.items()}
    )


def simulate_recall(rng):
    """Returns random bits, with a reward for the action that equals the bit two steps earlier."""
    log = simulate_mdp(rng)
    log["obs"] = rng.integers(2, size=len(log))
    return log.assign(reward=(log.groupby("episode").obs.shift(2) == log.action).astype(int))


def simulate_chains(rng, names):
    switches = rng.random((600, len(names))) < 0.2
    states = (rng.integers(2, size=(600, 1)) + switches.cumsum(axis=1)) % 2
    return pd.DataFrame(np.array(["off", "on"])[states], columns=names)


def add_column(name, generate_values, simulate=simulate_mdp):
    return lambda rng: simulate(rng).assign(**{name: lambda log: generate_values(rng, log)})


def log_next_observation(rng):
    log = simulate_mdp(rng)
    return log.assign(obs=log.groupby("episode").obs.shift(-1)).dropna()


def interleave_runs(rng):
    log = simulate_mdp(rng, 3, 1200).rename(columns={"episode": "lane"})
    return log.iloc[np.arange(len(log)).reshape(3, -1).T.ravel()].reset_index(drop=True)


def shuffle_rows(rng):
    log = simulate_recall(rng)
    return log.assign(ply=log.groupby("episode").cumcount()).sample(frac=1, random_state=rng)


REFUSED_LOGS = {
    "late": (log_next_observation, {}, "`late=", {"late": ["action", "reward"]}, "mdp"),
    "interleaved": (
        lambda rng: interleave_runs(rng).drop(columns="lane"),
        {},
        "`interleaved=3`",
        {"interleaved": 3},
        "mdp",
    ),
    "unrecognized id": (interleave_runs, {}, 'episode="lane"', {"episode": "lane"}, "mdp"),
    "running total": (
        add_column("reward", lambda _, log: log.groupby("episode").reward.cumsum()),
        {},
        "running total",
        {"cumulative_reward": True},
        "mdp",
    ),
    "unrecognized step": (shuffle_rows, {}, 'step="ply"', {"step": "ply"}, "pomdp"),
    "unused durations": (
        add_column("elapsed", lambda rng, log: rng.integers(1, 4, len(log))),
        {},
        'duration="elapsed"',
        {"duration": "elapsed"},
        "smdp",
    ),
    "episode total": (
        add_column("duration", lambda _, log: 1 + log.episode % 7),
        {},
        "constant in each episode",
        {"ignore": "duration"},
        "mdp",
    ),
    "wall clock": (
        add_column("timestamp", lambda rng, log: 1.75e9 + rng.random(len(log)).cumsum() / 50),
        {},
        "wall clock",
        {"duration": "none"},
        "mdp",
    ),
    "step columns": (
        lambda rng: simulate_chains(rng, [f"w{index}" for index in range(6)]),
        {"observation": "w*"},
        "`sequences=True`",
        {"sequences": True},
        "mdp",
    ),
    "delimited paths": (
        lambda rng: {"path": [" > ".join(row) for row in simulate_chains(rng, range(6)).values]},
        {"observation": "path"},
        "hold a sequence",
        {"sequences": True},
        "mdp",
    ),
}


@pytest.mark.parametrize("case", REFUSED_LOGS)
def test_ambiguous_log_is_refused_until_corrected(case):
    generate, options, message, correction, expected = REFUSED_LOGS[case]
    for seed in SEEDS:
        log = generate(np.random.default_rng(seed))
        with pytest.raises(rungs.InputError, match=re.escape(message)):
            rungs.diagnose(log, **options)
    assert rungs.diagnose(log, **options, **correction)["type"] == expected


def test_float_that_is_constant_in_each_episode_is_continuous():
    episode = np.arange(1200) // 15
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        goal = rng.normal(size=80)[episode]
        observation = np.stack([goal, goal + rng.normal(size=len(goal))], axis=1)
        result = rungs.diagnose(observation=observation, episode=episode, lags=2)
        assert result["reading"]["columns"][1]["kind"] == "continuous"
        assert result["type"] != "pomdp"


def test_exact_name_selects_one_column():
    generate = add_column(
        "obs.RT", lambda rng, log: rng.integers(900, size=len(log)), simulate_recall
    )
    for seed in SEEDS:
        log = generate(np.random.default_rng(seed))
        assert rungs.diagnose(log, observation="obs")["type"] == "pomdp"


def test_step_columns_keep_table_order():
    names = [f"{day}_x" for day in ["mon", "tue", "wed", "thu", "fri", "sat"]]
    for seed in SEEDS:
        log = simulate_chains(np.random.default_rng(seed), names)
        assert rungs.diagnose(log, observation="*_x", sequences=True)["type"] == "mdp"
