import ast
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rungs
from rungs.components import Clic, Composer, DialUrl, Monitor, Optic, Relic, World
from rungs.testing import assert_snapshot, record_transcript

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples/python-relic"
RUNG = "agentic-0d"
EXACT = {"type": "exact"}
REJECTED = {"verdict": "rejected", "reason": {"type": "not-differentiated"}}


@pytest.fixture
def load_even(tmp_path, monkeypatch):
    """Returns a function that imports a copy of the example, with `suffix` appended."""

    def load(directory, suffix=""):
        (tmp_path / directory).mkdir()
        (tmp_path / directory / "even.py").write_text((EXAMPLE / "even.py").read_text() + suffix)
        monkeypatch.syspath_prepend(tmp_path / directory)
        monkeypatch.delitem(sys.modules, "even", raising=False)
        return __import__("even").Even

    return load


def test_example_passes_outside_checkout(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "team", ignore=shutil.ignore_patterns("rungs.lock"))
    command = [sys.executable, "-m", "pytest", "-q"]
    result = subprocess.run(command, cwd=tmp_path / "team", capture_output=True, text=True)
    assert "3 passed" in result.stdout, result.stdout


def test_class_and_served_class_give_equal_results(tmp_path, load_even):
    even = load_even(
        "served", "\nif __name__ == '__main__':\n    __import__('rungs').serve(Even)\n"
    )
    command = shlex.join([sys.executable, str(tmp_path / "served/even.py")])
    components = {"relic:inside": even, "relic:outside": command}
    result = rungs.ablate(RUNG, components=components, measures="relic.radius", replications=8)
    metrics = result["rungs"][0]["metrics"]
    inside, outside = (
        {key.replace(name, ""): value for key, value in metrics.items() if name in key}
        for name in ("inside", "outside")
    )
    assert inside == outside
    assert inside["admission.relic=.trials"] == 640
    assert inside["admission.relic=.relic.radius"] == pytest.approx((np.log(160) / 320) ** 0.5)


def test_warns_about_unreported_measure(load_even):
    with pytest.warns(UserWarning, match="`relic.radios`; reported: relic.radius"):
        rungs.ablate(RUNG, components=load_even("typo"), measures="relic.radios", replications=2)


def test_resume_and_lock_detect_changed_class(tmp_path, load_even):
    launch = {"replications": 4, "out": tmp_path / "run", "resume": True}
    file = shutil.copy(EXAMPLE / "even.toml", tmp_path)
    original = load_even("original")
    expected = rungs.run(RUNG, components=original, **launch)
    rungs.register(file, components=original)
    assert rungs.run(RUNG, components=load_even("moved"), **launch) == expected
    # Editing the file does not change a class that is already imported.
    (tmp_path / "original/even.py").write_text("")
    assert rungs.run(RUNG, components=original, **launch) == expected
    changed = load_even("changed", "LEVEL = 0.9\n")
    with pytest.raises(rungs.InputError, match="external component `relic` has changed"):
        rungs.run(RUNG, components=changed, **launch)
    assert rungs.run(file, components=changed)["rungs"][0]["exploratory"]


def test_fingerprint_covers_class_without_source_and_captured_constant():
    def get_digest(source, constant):
        namespace = {"Relic": Relic, "REJECTED": REJECTED, "EXACT": EXACT, "__name__": "notebook"}
        factory = "def make(x):\n class A(Relic):\n  def run(self, task):\n   {}\n return A"
        exec(factory.format(f"{source}; return REJECTED, EXACT"), namespace)
        result = rungs.run(RUNG, components=namespace["make"](constant), replications=1)
        return result["rungs"][0]["registration"]

    cases = [("x + 1", 1), ("x + 1", 1), ("x + 2", 1), ("x + 1", 2)]
    digests = [get_digest(*case) for case in cases]
    assert digests[0] == digests[1] and len(set(digests)) == 3


def test_arm_that_disables_external_stays_built_in(tmp_path, load_even):
    text = (EXAMPLE / "even.toml").read_text()
    text = text.replace(", set = { relic.external = true }", "")
    text = text.replace('name = "base"', 'name = "base", set = { relic.external = false }')
    (tmp_path / "rung.toml").write_text(text)
    result = rungs.run(tmp_path / "rung.toml", components=load_even("even"), replications=4)
    metrics = result["rungs"][0]["metrics"]
    assert metrics["confirmation.base.trials"] < metrics["confirmation.even.trials"] == 640


def test_component_receives_settings_and_upstream_and_may_return_numpy_values():
    class Fixed(Relic):
        def run(self, task):
            assert [packet["kind"] for packet in self.upstream] == ["clic.verdict", "optic.verdict"]
            self.measures["flag"] = np.bool_(True)
            actions = np.array(self.settings["options"]["actions"])
            return {"verdict": "admitted", "extension": {"actions": actions}}, EXACT

    transcript = record_transcript(Fixed, settings={"options": {"actions": [1, 0]}})
    assert "extension: {actions: [1, 0]}" in transcript
    with pytest.raises(rungs.Fault, match="false-positive rate too high"):
        rungs.conform(Fixed, settings={"options": {"actions": [1, 0]}})


@pytest.mark.parametrize(
    ("base", "key"),
    [
        (Clic, "actions"),
        (Optic, "primitives"),
        (Monitor, "contexts"),
        (DialUrl, "episodes"),
        (Composer, "kind"),
    ],
)
def test_each_role_receives_its_task(base, key):
    class Failing(base):
        def run(self, task):
            raise RuntimeError(f"received {task[key]}")

    for operation in (rungs.conform, record_transcript):
        with pytest.raises(rungs.Fault, match=r"RuntimeError: received .*\nTraceback"):
            operation(Failing)


@pytest.mark.parametrize(
    ("request_body", "conclusion", "message"),
    [
        ({"type": "trials", "orders": [{"context": 0, "action": 0}]}, None, r"request.orders\[0\]"),
        ({"type": "trials", "orders": [{"context": 0, "action": 0, "trials": 9999}]}, None, "budg"),
        ({"type": "trials", "orders": {1, 2}}, None, "cannot contain a set"),
        (EXACT, None, r"must return \(verdict, uncertainty\)"),
        (EXACT, (REJECTED, {"type": "estimated", "level": float("nan")}), "must be finite"),
    ],
)
def test_invalid_response_is_fault(request_body, conclusion, message):
    class Invalid(Relic):
        def run(self, task):
            yield request_body
            return conclusion

    with pytest.raises(rungs.Fault, match=message):
        rungs.run(RUNG, components=Invalid, replications=1)


def test_invalid_component_is_input_error(load_even):
    even = load_even("even")
    for components, message in [
        (Relic, "must define: run"),
        (even({}), "must be a subclass"),
        ({"optic": even}, "must be `relic"),
        ({"relik": "true"}, "expected a role"),
        ([even, even], "takes one"),
    ]:
        with pytest.raises(rungs.InputError, match=message):
            rungs.run(RUNG, components=components)


def test_world_class_conforms_and_runs_with_its_own_probe(monkeypatch):
    monkeypatch.setattr(sys, "stdin", [])
    simulator = runpy.run_path(ROOT / "examples/my_world.py")["World"]

    class Mine(World):
        def get_truth(self, draw):
            return simulator(draw, self.settings).truth({})

        def sample_clic(self, draw, request):
            return simulator(draw, self.settings).clic(request)

        def sample_optic(self, draw, request):
            return simulator(draw, self.settings).optic(request)

        def sample_relic(self, draw, request):
            return simulator(draw, self.settings).relic(request)

    assert rungs.conform(Mine, settings={"probe": [0]})["conforms"]
    result = rungs.run(RUNG, components=Mine, settings={"world.probe": [0]}, replications=4)
    assert result["rungs"][0]["metrics"]["admission.fixed.value"] == pytest.approx(0.78)


def test_snapshot_fails_when_missing_or_different(tmp_path, monkeypatch, load_even):
    even, file = load_even("even"), tmp_path / "snapshots/even.snap"
    with pytest.raises(AssertionError, match="RUNGS_UPDATE_SNAPSHOTS=1"):
        assert_snapshot(even, file)
    with monkeypatch.context() as patch:
        patch.setenv("RUNGS_UPDATE_SNAPSHOTS", "1")
        assert_snapshot(even, file)
    file.write_text(file.read_text().replace("admitted", "rejected"))
    with pytest.raises(AssertionError, match=r"\+  verdict: admitted"):
        assert_snapshot(even, file)


def test_diff_bypass_and_metrics_match_cli(tmp_path, run_command):
    a = rungs.ablate(RUNG, bypass="optic", metrics={"half": "trials / 2"}, out=tmp_path / "a")
    flags = ["--bypass", "optic", "--metric", "half=trials / 2", "--out", tmp_path / "b"]
    assert a["rungs"] == run_command("ablate", RUNG, *flags)["rungs"]
    assert rungs.diff(a, tmp_path / "b") == run_command("diff", tmp_path / "a", tmp_path / "b")


def test_generated_types_match_schemas():
    def dump_without_docstrings(source):
        tree = ast.parse(source)
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                node.body = [line for line in node.body if not isinstance(line, ast.Expr)]
        return ast.dump(tree)

    generator = runpy.run_path(ROOT / "runners/python/generate_schema.py")
    for name, source in generator["generate_modules"]().items():
        stored = (generator["OUTPUT_DIRECTORY"] / name).read_text()
        assert dump_without_docstrings(stored) == dump_without_docstrings(source), (
            "run runners/python/generate_schema.py"
        )
