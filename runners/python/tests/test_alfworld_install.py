"""Tests of `install` and `load_config`. Each `install` test runs in a new interpreter."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from rungs import InputError
from rungs.alfworld import load_config

INSTALL = "import rungs.alfworld; rungs.alfworld.install()\n"
SETTINGS = "a: {count: 1, flag: true, rate: 0.1, name: x, items: [1]}\n"


@pytest.fixture
def run_script(tmp_path):
    """Returns a function that writes `files`, runs `script` next to them and returns its output."""

    def run_with_files(script, files=()):
        for name, text in dict(files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        result = subprocess.run(
            [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
        )
        return result.stdout + result.stderr

    return run_with_files


def test_reference_package_supplies_only_undefined_names(run_script):
    files = {
        "alfworld/__init__.py": "raise RuntimeError",
        "alfworld/agents/environment/__init__.py": "raise RuntimeError",
        "alfworld/agents/agent.py": "NAME = 'agent'",
        "alfworld/agents/modules/generic.py": "to_pt = load_config = 'generic'",
        "alfworld/agents/utils/misc.py": "add_task_to_grammar = str.upper",
    }
    script = """
from alfworld.agents.agent import NAME
from alfworld.agents.environment import AlfredTWEnv
from alfworld.agents.modules.generic import load_config, to_pt
from alfworld.agents.utils.misc import add_task_to_grammar
print(NAME, to_pt, add_task_to_grammar("misc"), load_config is rungs.alfworld.load_config)
"""
    assert run_script(INSTALL + script, files) == "agent generic MISC True\n"


def test_replaces_vendored_environment(run_script):
    files = {"client/alfworld/agents/environment/__init__.py": "raise RuntimeError"}
    script = """
from client.alfworld.agents.environment import get_environment
print(get_environment("AlfredTWEnv") is rungs.alfworld.AlfredTWEnv)
"""
    assert run_script(INSTALL + INSTALL + script, files) == "True\n"


def test_installed_textworld_keeps_its_own_games(run_script):
    files = {
        "textworld/__init__.py": "start = 'start'",
        "textworld/gym/__init__.py": "Agent = 'agent'",
        "textworld/gym/utils.py": "register_games = lambda files, *_: files[0]\nmake = str.upper",
    }
    script = """
import textworld.gym
print(textworld.start, textworld.gym.Agent, textworld.gym.make(textworld.gym.register_game("a.z8")))
"""
    assert run_script(INSTALL + script, files) == "start agent A.Z8\n"


def test_reads_data_directory_at_import(run_script):
    script = """
import os
os.environ.setdefault("ALFWORLD_DATA", "games")
import alfworld
print(alfworld.ALFWORLD_DATA)
"""
    assert run_script(INSTALL + script) == "games\n"


def test_rejects_install_after_import(run_script):
    output = run_script("import alfworld\n" + INSTALL, {"alfworld/__init__.py": ""})
    assert "ImportError: call rungs.alfworld.install() before importing alfworld" in output


def test_error_message_names_unsupported_feature(run_script):
    script = """
from alfworld.agents.environment.alfred_tw_env import AlfredDemangler
from alfworld.agents.utils.misc import Demangler
from textworld import EnvInfos, gym
for call in (
    Demangler,
    lambda: AlfredDemangler(shuffle=True),
    lambda: gym.register_game("a"),
    lambda: gym.register_game("a", EnvInfos(facts=True), 1, True, wrappers=[AlfredDemangler, list]),
    lambda: gym.make("a"),
):
    try:
        call()
    except (AttributeError, rungs.InputError) as error:
        print(error)
"""
    assert run_script(INSTALL + script).splitlines() == [
        "rungs does not define alfworld.agents.utils.misc.Demangler: install alfworld to use it",
        "AlfredDemangler(shuffle=True) is not supported",
        "wrappers must include AlfredDemangler: rungs plays only ALFWorld",
        "register_games does not support auto_reset, list, request_infos facts",
        "no environment is registered as 'a'",
    ]


@pytest.fixture
def load_text(tmp_path, monkeypatch):
    """Returns a function that calls `load_config` on a file with `text`, and with `overrides`."""

    def load_with_overrides(text, *overrides, encoding="utf-8"):
        monkeypatch.chdir(tmp_path)
        if text is not None:
            Path("base.yaml").write_text(text, encoding)
        monkeypatch.setattr(sys, "argv", ["train.py", "base.yaml", *overrides])
        return load_config()

    return load_with_overrides


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_overrides_have_type_of_setting(load_text, encoding):
    overrides = "-p a.count=5 a.flag=False a.rate=1e-4 -p a.name=007 a.items=[2,3] a.new=b=c"
    expected = {"count": 5, "flag": False, "rate": 1e-4, "name": "007", "items": [2, 3]}
    actual = load_text(SETTINGS, *overrides.split(), encoding=encoding)
    assert actual == {"a": expected | {"new": "b=c"}}


@pytest.mark.parametrize(
    ("text", "override", "message"),
    [
        (None, "a.count=1", "base.yaml: cannot be read"),
        ("", "a.count=1", "base.yaml: the top level must be a YAML mapping"),
        ("a:\n\tb: 1", "a.count=1", r'(?s)base.yaml: invalid YAML.*"base.yaml", line 2'),
        (SETTINGS, "a.count", "-p a.count: expected section.key=value"),
        (SETTINGS, "b.count=1", "has no section 'b'"),
        (SETTINGS, "a.items=[", "-p a.items=.: invalid YAML"),
    ],
)
def test_error_message_names_invalid_file_or_override(load_text, text, override, message):
    with pytest.raises(InputError, match=message):
        load_text(text, "-p", override)


def test_documentation_examples_print_expected_output(run_script, data_directory, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/alfworld-agents.md").read_text()
    (config,) = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    monkeypatch.setenv("ALFWORLD_DATA", str(data_directory / "alfworld/games"))
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(examples) == 3
    for example in examples:
        script = f"import sys; sys.argv[1:] = ['base_config.yaml']\n{example}"
        output = run_script(script, {"base_config.yaml": config.replace("json_2.1.1/", "")})
        assert output.splitlines() == re.findall(r"print\(.*\)  # (.*)", example)
