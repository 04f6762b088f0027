import copy
import json
import pickle
import random
import shutil

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from rungs import InputError
from rungs._native import PendingPlans
from rungs.alfworld import BatchEnv, Episode, Game, get_environment

GYM_ID = "rungs.alfworld.gym:ALFWorld-v0"
PLAN_KEY = "extra.expert_plan"


@pytest.fixture
def config(data_directory, monkeypatch):
    monkeypatch.setenv("ALFWORLD_DATA", str(data_directory / "alfworld/games"))
    return {
        "dataset": {
            "data_path": "$ALFWORLD_DATA/train",
            "eval_ood_data_path": "${ALFWORLD_DATA}/valid_unseen",
        },
        "env": {"task_types": [1, 2, 3, 4, 5, 6]},
        "general": {"training_method": "dqn"},
        "rl": {"training": {"max_nb_steps_per_episode": 3}},
        "dagger": {"training": {"max_nb_steps_per_episode": 50}},
    }


def select_games(config, train_eval="train"):
    return get_environment("AlfredTWEnv")(config, train_eval=train_eval)


def test_walkthrough_matches_reference_transcript(data_directory):
    transcript = min((data_directory / "alfworld/transcripts/train").iterdir())
    lines = [json.loads(line) for line in transcript.read_text().splitlines()]
    start = next(n for n, line in enumerate(lines) if line.get("episode") == "walkthrough")
    reset, *steps = lines[start:]
    file = str(data_directory / "alfworld/games" / reset["game"])

    def build_infos(line, gamefile):
        commands = [line["admissible_commands"]]
        return {"admissible_commands": commands, "won": [line["won"]], "extra.gamefile": [gamefile]}

    env = BatchEnv([file], 1, 50)
    assert env.reset() == ((reset["observation"],), build_infos(reset, file))
    for line in steps:
        observations, rewards, dones = (line["observation"],), (int(line["won"]),), (line["won"],)
        result = (observations, rewards, dones, build_infos(line, None))
        assert env.step([line["command"]]) == result
    assert result[1] == (1,)
    assert env.step([None]) == result


def test_step_limit_terminates_all_games(config):
    env = select_games(config).init_env(batch_size=2)
    env.reset()
    assert [env.step(["look", "?"])[2] for _ in range(3)] == [(False, False)] * 2 + [(True, True)]
    assert env.step(["inventory"] * 2)[0][1] == "Nothing happens."
    with pytest.raises(InputError, match="a batch of 2"):
        env.step(["look"])
    with pytest.raises(InputError, match=r"a list with a command for each game.*\['go'\]"):
        env.step("go")


def test_filters_games_by_type_and_count(config):
    assert select_games(config, "eval_out_of_distribution").num_games == 134
    config["env"]["task_types"] = [2]
    assert select_games(config).num_games == 9
    config["dataset"]["num_train_games"] = 4
    assert ["look_at_obj" in file for file in select_games(config).game_files] == [True] * 4


def test_seeded_game_order_matches_textworld(config):
    files = sorted(select_games(config).game_files)[:4]
    env = BatchEnv(files, 4)
    assert env.seed(7) == [7]
    order = [files.index(file) for _ in range(2) for file in env.reset()[1]["extra.gamefile"]]
    assert order == [2, 1, 0, 3, 3, 1, 2, 0]


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("env", "domain_randomization", True),
        ("env", "goal_desc_human_anns_prob", 0.5),
        ("env", "task_types", [9]),
        ("general", "training_method", "ppo"),
        ("dataset", "data_path", "no/such/directory"),
        ("dataset", "data_path", None),
    ],
)
def test_error_message_names_invalid_setting(config, section, key, value):
    config[section][key] = value
    with pytest.raises(InputError, match=f"{section}.{key}"):
        select_games(config).init_env(1)


def test_evaluation_ignores_training_only_settings(config):
    config["env"]["domain_randomization"] = True
    config["general"]["training_method"] = "dagger"
    observations, infos = select_games(config, "eval_out_of_distribution").init_env(1).reset()
    assert "extra.expert_plan" not in infos
    assert "Your task is to: " in observations[0]


@pytest.fixture
def dagger_env(config):
    config["general"]["training_method"] = "dagger"
    return select_games(config).init_env(batch_size=54)


def test_expert_plan_wins_training_games_after_random_commands(dagger_env):
    rng = random.Random(0)
    _, infos = dagger_env.reset()
    for _ in range(10):
        *_, infos = dagger_env.step([rng.choice(row) for row in infos["admissible_commands"]])
    # A random command can take an object that fits in no receptacle, which is a dead end.
    is_winnable = [
        won or plan != ["look"] for won, plan in zip(infos["won"], infos[PLAN_KEY], strict=True)
    ]
    assert sum(is_winnable) >= 50
    for _ in range(max(map(len, infos[PLAN_KEY]))):
        *_, infos = dagger_env.step([plan[0] for plan in infos[PLAN_KEY]])
    assert infos["won"] == is_winnable
    assert infos[PLAN_KEY] == [["look"]] * 54


def test_expert_plan_is_computed_on_first_read_for_its_own_step(dagger_env):
    expected_plans = dagger_env.reset()[1][PLAN_KEY]
    *_, infos = dagger_env.step(["look"] * 54)
    dagger_env.step([plan[0] for plan in expected_plans])
    assert PLAN_KEY in infos and PLAN_KEY in list(infos) and infos.get("won") == infos["won"]
    assert isinstance(dict.get(infos, PLAN_KEY), PendingPlans)
    assert infos[PLAN_KEY] == expected_plans
    assert infos[PLAN_KEY] is infos[PLAN_KEY]


@pytest.mark.parametrize(
    "convert",
    [
        dict,
        copy.copy,
        copy.deepcopy,
        lambda infos: infos.copy(),
        lambda infos: {**infos},
        lambda infos: infos | {},
        lambda infos: {} | infos,
        lambda infos: dict(infos.items()),
        lambda infos: dict(zip(infos, infos.values(), strict=True)),
        lambda infos: dict(infos.popitem() for _ in range(4)),
        lambda infos: {key: infos.get(key) for key in infos},
        lambda infos: {key: infos.setdefault(key) for key in infos},
        lambda infos: {key: infos.pop(key) for key in list(infos)},
        lambda infos: eval(repr(infos)),
        lambda infos: json.loads(json.dumps(infos)),
        lambda infos: pickle.loads(pickle.dumps(infos)),
    ],
)
def test_lazy_infos_converts_to_plain_dict(data_directory, convert):
    file = min((data_directory / "alfworld/games/train").glob("*/*/game.tw-pddl"))
    env = BatchEnv([str(file)], expert_plan=True)
    actual = convert(env.reset()[1])
    assert type(actual) is dict
    assert actual[PLAN_KEY] == [Episode(Game(file)).find_plan()]
    assert actual == env.reset()[1] == env.reset()[1]


def test_dead_end_has_no_plan(data_directory):
    games = data_directory / "alfworld/games/valid_unseen"
    file = min(games.glob("*-PepperShaker-None-Drawer-10/*/game.tw-pddl"))
    episode, env = Episode(Game(file)), BatchEnv([str(file)], expert_plan=True)
    env.reset()
    # No receptacle of this kitchen can contain a paper towel roll.
    for command in episode.admissible_commands:
        episode.step(command)
        env.step([command])
        if takes := [item for item in episode.admissible_commands if "take papertowel" in item]:
            break
    assert episode.find_plan()
    episode.step(takes[0])
    assert episode.find_plan() is None
    assert env.step(takes[:1])[3][PLAN_KEY] == [["look"]]


def test_step_accepts_any_sequence_and_requires_reset(config):
    env = select_games(config).init_env(batch_size=1)
    with pytest.raises(RuntimeError, match=r"call reset\(\) before step"):
        env.step(["look"])
    env.reset()
    assert env.step(["\ud83d"])[0] == ("Nothing happens.",)
    env.step(("inventory",))
    assert env.render("text") == "> inventory\nYou are not carrying anything.\n\n"
    env.close()
    with pytest.raises(RuntimeError, match=r"call reset\(\) before step"):
        env.step(["look"])


def test_rejects_visual_environment():
    with pytest.raises(InputError, match="AlfredThorEnv"):
        get_environment("AlfredThorEnv")


def test_skips_unsolvable_game_and_reports_corrupt_file(config, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        shutil.copyfile(select_games(config).game_files[0], tmp_path / name / "game.tw-pddl")
    config["dataset"]["data_path"] = str(tmp_path)
    (tmp_path / "b/game.tw-pddl").write_text('{"solvable": false}')
    assert select_games(config).game_files == [str(tmp_path / "a/game.tw-pddl")]
    (tmp_path / "b/game.tw-pddl").write_text('{"solvable": tr')
    with pytest.raises(InputError, match=r"b/game\.tw-pddl: the file is truncated"):
        select_games(config)


def test_legacy_command_syntax_warns_once():
    episode = Episode(Game.household(1))
    with pytest.warns(UserWarning, match="expects `move OBJECT to RECEPTACLE`") as warnings:
        assert not any(episode.step("put mug 1 in/on desk 1") for _ in range(3))
    assert len(warnings) == 1


def test_deepcopy_snapshots_episode_state():
    episode = Episode(Game.household("kitchen", "pick_heat_then_place_in_recep"))
    saved = copy.deepcopy(episode)
    assert episode.step("go to fridge 1")
    assert "go to fridge 1" in set(saved.admissible_commands) - set(episode.admissible_commands)
    assert repr(saved) == f'<Episode "{saved.game.task}", not won>'


def test_gymnasium_accepts_generated_games():
    env = gymnasium.make(GYM_ID, render_mode="ansi")
    check_env(env.unwrapped)
    assert env.reset(seed=0)[1]["source"] == "generated"
    assert [env.step("look")[3] for _ in range(50)] == [False] * 49 + [True]


def test_gymnasium_accepts_official_games_and_defaults_to_train_split(data_directory):
    env = gymnasium.make(GYM_ID, games=data_directory / "alfworld/games")
    check_env(env.unwrapped)
    assert all("/train/" in env.reset(seed=seed)[1]["gamefile"] for seed in range(20))


def test_gymnasium_accepts_home_directory_and_single_task_type(data_directory, monkeypatch):
    monkeypatch.setenv("HOME", str(data_directory))
    env = gymnasium.make(GYM_ID, games="~/alfworld/games", task_types="look_at_obj_in_light")
    _, info = env.reset(seed=0)
    assert (info["source"], info["task_type"]) == ("files", "look_at_obj_in_light")


def test_gymnasium_terminates_on_win(data_directory):
    games = data_directory / "alfworld/games/valid_seen"
    file = min(games.glob("pick_and_place*/*/game.tw-pddl"))
    env = gymnasium.make(GYM_ID)
    env.reset(options={"gamefile": file})
    walkthrough = json.loads(file.read_text())["walkthrough"]
    *before, last = (env.step(command)[1:3] for command in walkthrough)
    assert (set(before), last) == ({(0.0, False)}, (1.0, True))


def test_gymnasium_samples_games_without_replacement(data_directory):
    env = gymnasium.make(GYM_ID, games=data_directory / "alfworld/games/valid_unseen")

    def sample_games(seed, count):
        return [env.reset(seed=None if n else seed)[1]["gamefile"] for n in range(count)]

    played = sample_games(0, 2 * 134 + 5)
    first, second = played[:134], played[134:268]
    assert len(set(first)) == len(set(second)) == 134
    assert first != second
    assert sample_games(0, 134) == first != sample_games(1, 134)


def test_gymnasium_rejects_non_string_action():
    env = gymnasium.make(GYM_ID)
    env.reset(seed=0)
    with pytest.raises(InputError, match="a command string, such as 'look'; got 0"):
        env.step(0)


@pytest.mark.parametrize("options", [{}, {"context": "spawn"}, {"shared_memory": False}])
def test_async_vector_observations_match_sync(options):
    def collect_observations(mode, options):
        envs = gymnasium.make_vec(GYM_ID, 2, vectorization_mode=mode, vector_kwargs=options)
        first, info = envs.reset(seed=0)
        history = [first]
        for step in range(55):
            commands = [choices[step % len(choices)] for choices in info["admissible_commands"]]
            observed, *_, info = envs.step(commands)
            history.append(observed)
        envs.close()
        return history

    history = collect_observations("async", options)
    assert all("Your task is to: " in text for text in history[0])
    assert history == collect_observations("sync", {})
