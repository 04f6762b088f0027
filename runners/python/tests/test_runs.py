import re
import signal
import threading
import time
from pathlib import Path

import pytest

import rungs

RUNG = "agentic-0d.2"


def test_run_matches_cli(tmp_path, run_command):
    python_output, cli_output = tmp_path / "python", tmp_path / "command"
    result = rungs.run(RUNG, out=python_output)
    assert result == run_command("run", RUNG, "--out", cli_output) | {"folder": str(python_output)}
    assert (python_output / "run.json").read_bytes() == (cli_output / "run.json").read_bytes()
    assert "Outcome: passed" in repr(result)


def test_run_with_overrides_is_exploratory_and_writes_no_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = rungs.run(RUNG, replications=4, seed=1, settings={"relic.batch": 10})
    assert result["rungs"][0]["exploratory"]
    assert not list(tmp_path.iterdir())
    with pytest.raises(rungs.InputError, match="out="):
        rungs.packets(result)


def test_packets_are_plain_dicts(tmp_path):
    result = rungs.run("agentic-0a", RUNG, replications=2, out=tmp_path / "run")
    verdicts = list(rungs.packets(result, rung=RUNG, kind="relic.verdict"))
    assert {(type(packet), packet["kind"]) for packet in verdicts} == {(dict, "relic.verdict")}
    assert {packet["registration"] for packet in verdicts} == {result["rungs"][1]["registration"]}
    with pytest.raises(rungs.InputError, match="only agentic-0a"):
        rungs.packets(result, rung="agentic-9")


def test_ablation_matches_cli(tmp_path, run_command):
    flags = ["--swap", "relic=fixed", "--remove", "optic", "--vary", "relic.batch=10,40"]
    expected = run_command("ablate", RUNG, *flags, "--replications", 8, "--out", tmp_path / "run")
    changes = {"swap": {"relic": "fixed"}, "remove": "optic", "vary": {"relic.batch": (10, 40)}}
    assert rungs.ablate(RUNG, **changes, replications=8)["rungs"] == expected["rungs"]
    file = tmp_path / "ablation.toml"
    file.write_text(f'rung = "{RUNG}"\nremove = ["optic"]\n')
    assert rungs.ablate(file, replications=8) == rungs.ablate(RUNG, remove="optic", replications=8)


def test_sigint_stops_run_and_preserves_partial_output(tmp_path):
    # A process that a shell starts in the background inherits SIG_IGN for SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    partial = tmp_path / "run.partial"

    def send_interrupt():
        # This thread runs only if `rungs.run` releases the GIL.
        while not partial.exists():
            time.sleep(0.01)
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=send_interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        rungs.run(RUNG, replications=1_000_000, out=tmp_path / "run")
    assert list(tmp_path.iterdir()) == [partial]
    with pytest.raises(rungs.InputError):
        rungs.run(RUNG, out=tmp_path / "run", resume=True)


def test_resume_rejects_truncated_finished_run(tmp_path):
    launch = {"replications": 4, "out": tmp_path / "run", "resume": True}
    assert rungs.run(RUNG, **launch) == rungs.run(RUNG, **launch)
    journal = tmp_path / "run/rungs" / RUNG / "packets.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(rungs.Fault, match="block 1 is missing"):
        rungs.run(RUNG, **launch)


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        ({"settings": {"relic.bach": 1}}, "relic.bach"),
        ({"replications": -1}, "replications"),
        ({"models": "missing.pomdp"}, "applies only to `dial-url-3`"),
        ({"thread": 1}, "thread"),
        ({"resume": True}, "`resume` requires `out`"),
    ],
)
def test_error_message_names_invalid_input(launch, message):
    with pytest.raises(rungs.InputError, match=message):
        rungs.run(RUNG, **launch)


def test_documentation_examples_print_expected_output(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[3] / "docs/python.md").read_text()
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert examples
    namespace = {}
    for example in examples:
        exec(example, namespace)
        printed = capsys.readouterr().out
        for expected in re.findall(r"print\(.*\)  # (.*)", example):
            assert expected in printed
