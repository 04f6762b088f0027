"""One test per published ALFWorld client, with the imports and calls that the client uses.

Each result is compared with a transcript recorded from alfworld 0.4.2. With
`RUNGS_TEST_REFERENCE=1`, the same tests run on the installed reference package instead of rungs.
"""

import importlib
import json
import os
import pickle
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType

import pytest
import yaml
from omegaconf import OmegaConf

IS_REFERENCE = bool(os.environ.get("RUNGS_TEST_REFERENCE"))
PLAN_KEY = "extra.expert_plan"
CONFIG = """
dataset:
  data_path: '$ALFWORLD_DATA/train'
  eval_id_data_path: null
  eval_ood_data_path: '$ALFWORLD_DATA/valid_unseen'
  num_train_games: -1
  num_eval_games: -1
logic: {domain: '$ALFWORLD_DATA/alfred.pddl', grammar: '$ALFWORLD_DATA/alfred.twl2'}
env:
  type: AlfredTWEnv
  domain_randomization: False
  task_types: [1, 2, 3, 4, 5, 6]
  expert_type: handcoded
  goal_desc_human_anns_prob: 0.0
general: {training_method: dagger}
rl: {training: {max_nb_steps_per_episode: 50}}
dagger: {training: {max_nb_steps_per_episode: 50}}
"""


class Dataset:
    """A data directory with a few official games, and the reference's walkthrough of each."""

    def __init__(self, source, directory):
        self.source, self.directory, self.walkthroughs = source, directory, {}

    def add_games(self, split, count, release=""):
        transcripts = sorted((self.source / f"transcripts{release}").glob(f"{split}/*"))
        for transcript in transcripts[:count]:
            lines = [json.loads(line) for line in transcript.read_text().splitlines()]
            start = next(n for n, line in enumerate(lines) if line.get("episode") == "walkthrough")
            file = self.directory / lines[start]["game"]
            file.parent.mkdir(parents=True)
            shutil.copyfile(self.source / f"games{release}" / lines[start]["game"], file)
            self.walkthroughs[file] = lines[start:]
            write_task_metadata(file)
        assert len(self.walkthroughs) == count
        game = json.loads(file.read_text())
        (self.directory / "alfred.pddl").write_text(game["pddl_domain"])
        (self.directory / "alfred.twl2").write_text(game["grammar"])
        return [str(file) for file in self.walkthroughs]

    def check_episode(self, reset_result, step, *, has_expert=False):
        """Plays the walkthrough with `step`, checks each result, and returns the game file."""
        file = reset_result[1]["extra.gamefile"][0]
        first_line, *lines = self.walkthroughs[Path(file).absolute()]

        def check_infos(infos, line, gamefile):
            expected = {
                "admissible_commands": [line["admissible_commands"]],
                "won": [line["won"]],
                "extra.gamefile": [gamefile],
            }
            if has_expert:
                # The two experts differ, so only the plan's type and admissibility are checked.
                (plan,) = infos.pop(PLAN_KEY)
                assert type(plan) is list and plan[0] in line["admissible_commands"]
                # The reference's expert also leaves its own input in infos.
                assert bool(infos.pop("facts", None)) == IS_REFERENCE
            assert infos == expected

        assert reset_result[0] == (first_line["observation"],)
        check_infos(reset_result[1], first_line, file)
        for line in lines:
            *columns, infos = step([line["command"]])
            assert columns == [(line["observation"],), (int(line["won"]),), (line["won"],)]
            check_infos(infos, line, None)
        assert infos["won"] == [True]
        return file


def write_task_metadata(game_file):
    """Writes the part of `traj_data.json` that the reference and its expert read."""
    task_type, item, _, target, _ = game_file.parts[-3].split("-")
    parameters = {"object_target": item, "parent_target": target, "toggle_target": target}
    parameters |= {"mrecep_target": "", "object_sliced": False}
    metadata = {"task_type": task_type, "pddl_params": parameters}
    game_file.with_name("traj_data.json").write_text(json.dumps(metadata))


@pytest.fixture
def dataset(data_directory, tmp_path, monkeypatch, restore_imports):
    monkeypatch.setenv("ALFWORLD_DATA", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    if IS_REFERENCE:
        # Version 0.4 does not export the class here, and `generic` imports PyTorch at the top.
        import alfworld.agents.environment as environment

        environment.AlfredTWEnv = environment.get_environment("AlfredTWEnv")
        monkeypatch.setitem(sys.modules, "torch", ModuleType("torch"))
    else:
        importlib.import_module("rungs.alfworld").install()
    return Dataset(data_directory / "alfworld", tmp_path)


@pytest.fixture
def restore_imports(monkeypatch):
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    yield
    for name in [] if IS_REFERENCE else list(sys.modules):
        if name.partition(".")[0] in ("alfworld", "textworld"):
            del sys.modules[name]


@pytest.fixture
def config():
    return yaml.safe_load(CONFIG)


def create_games(config, split="eval_out_of_distribution"):
    """Creates the environment class as ReAct and the clients derived from it do."""
    import alfworld.agents.environment

    return getattr(alfworld.agents.environment, config["env"]["type"])(config, train_eval=split)


def create_subclass_instance(config, game_files):
    """Creates an instance of a subclass that skips the base constructor, as AgentBench does."""
    from alfworld.agents.environment.alfred_tw_env import AlfredTWEnv

    class SelectedGames(AlfredTWEnv):
        def __init__(self):
            self.config, self.train_eval = config, "eval_out_of_distribution"
            self.get_game_logic()
            self.game_files, self.num_games = game_files, len(game_files)

    return SelectedGames()


def test_alfworld_readme(dataset, monkeypatch):
    import alfworld.agents.modules.generic as generic
    from alfworld.agents.environment import get_environment

    dataset.add_games("valid_train", 1)
    Path("base.yaml").write_text(CONFIG)
    override = "dataset.data_path=$ALFWORLD_DATA/valid_train"
    monkeypatch.setattr(sys, "argv", ["train.py", "base.yaml", "-p", override])
    config = generic.load_config()
    env = get_environment(config["env"]["type"])(config, train_eval="train").init_env(batch_size=1)
    dataset.check_episode(env.reset(), env.step, has_expert=True)


def test_verl_agent(dataset, config):
    from alfworld.agents.environment import get_environment

    def transfer(result):
        """Adds a key to infos and pickles the result, as a Ray actor does."""
        result[-1]["observation_text"] = result[0]
        result = pickle.loads(pickle.dumps(result))
        assert result[-1].pop("observation_text") == result[0]
        return result

    dataset.add_games("train", 1)
    games = get_environment(config["env"]["type"])(config, train_eval="train")
    env = pickle.loads(pickle.dumps(games)).init_env(batch_size=1)
    env.seed(1000)
    dataset.check_episode(
        transfer(env.reset()), lambda commands: transfer(env.step(commands)), has_expert=True
    )


def test_react(dataset, config):
    dataset.add_games("valid_unseen", 1, "-legacy")
    env = create_games(config).init_env(batch_size=1)
    dataset.check_episode(env.reset(), env.step)


def test_reflexion(dataset, config):
    import alfworld.agents.environment

    files = dataset.add_games("valid_unseen", 2, "-legacy")
    orders = []
    for _ in range(2):
        importlib.reload(alfworld)
        importlib.reload(alfworld.agents.environment)
        env = create_games(config).init_env(batch_size=1)
        orders.append([dataset.check_episode(env.reset(), env.step) for _ in files])
        env.close()
    assert orders[0] == orders[1]
    assert sorted(orders[0]) == sorted(files)


def test_expel(dataset):
    file = os.path.relpath(dataset.add_games("valid_unseen", 2, "-legacy")[1])
    config = OmegaConf.create(CONFIG.replace("$ALFWORLD_DATA/", ""))
    OmegaConf.set_struct(config, True)
    games = create_games(config)
    assert games.num_games == 2
    games.game_files = [file]
    env = games.init_env(batch_size=1)
    assert dataset.check_episode(env.reset(), env.step) == file


def test_agentboard(dataset, config):
    files = sorted(dataset.add_games("valid_unseen", 3))
    games = create_games(config)
    games.game_files.sort()
    env = games.init_env(1)

    def step(commands):
        for command in ("not a command", *commands):
            *columns, infos = env.step([command])
            admissible = list(infos["admissible_commands"][0])
            infos["admissible_commands"][0].append("check valid actions")
        return *columns, infos | {"admissible_commands": [admissible]}

    assert [dataset.check_episode(env.reset(), step) for _ in range(2)] == files[:2]


def test_agentbench(dataset, config):
    files = dataset.add_games("valid_unseen", 2)
    envs = [create_subclass_instance(config, [file]).init_env(batch_size=1) for file in files]
    # The reference's grammar parser is not thread-safe.
    with ThreadPoolExecutor(1 if IS_REFERENCE else 2) as pool:
        played = pool.map(
            dataset.check_episode, [env.reset() for env in envs], [env.step for env in envs]
        )
        assert list(played) == files


def test_agentgym(dataset, config):
    import alfworld.agents.modules.generic  # noqa: F401
    import textworld.agents
    import textworld.gym  # noqa: F401
    from alfworld.agents.utils.misc import (  # noqa: F401
        Demangler,
        add_task_to_grammar,
        get_templated_task_desc,
    )

    files = dataset.add_games("train", 1)
    games = create_subclass_instance(config, [])
    assert games.game_logic["grammar"] == Path("alfred.twl2").read_text()
    games.game_files, games.num_games = files, 1
    env = games.init_env(batch_size=1)
    dataset.check_episode(env.reset(), env.step)


def test_ragen(dataset, config):
    import textworld.gym
    from alfworld.agents.environment.alfred_tw_env import AlfredDemangler, AlfredInfos, AlfredTWEnv

    dataset.add_games("train", 1)
    (file,) = AlfredTWEnv(config=config, train_eval="train").game_files
    env_id = textworld.gym.register_game(
        file,
        request_infos=textworld.EnvInfos(won=True, admissible_commands=True, extras=["gamefile"]),
        batch_size=1,
        asynchronous=False,
        max_episode_steps=config["rl"]["training"]["max_nb_steps_per_episode"],
        wrappers=[AlfredDemangler(), AlfredInfos()],
    )
    env = textworld.gym.make(env_id)
    dataset.check_episode(env.reset(), env.step)
    env.close()


def test_unbatched_textworld_env_returns_only_requested_infos(dataset):
    import textworld.gym
    from alfworld.agents.environment.alfred_tw_env import AlfredDemangler

    (file,) = dataset.add_games("train", 1)
    infos = textworld.EnvInfos(won=True)
    options = {"max_episode_steps": 1, "wrappers": [AlfredDemangler]}
    env = textworld.gym.make(textworld.gym.register_games([file], infos, **options))
    assert env.reset() == (dataset.walkthroughs[Path(file)][0]["observation"], {"won": False})
    assert env.step("inventory") == ("You are not carrying anything.", 0, True, {"won": False})
