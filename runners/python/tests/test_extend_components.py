import math
import shlex
import sys

import pytest

import rungs
from rungs.components import Decisions, Gate, Memory, Planner, Probes
from rungs.testing import record_transcript

EXACT = {"type": "exact"}


class HoeffdingGate(Gate):
    """A fixed-sample test, which reports one interval for each of the three quantities."""

    PAIR_COUNT, RADIUS_FACTOR = 400, 1.0

    def run(self, task):
        pairs = (yield {"pairs": min(self.PAIR_COUNT, task["pairs"])})["returns"]
        count, width = len(pairs), task["range"][1] - task["range"][0]
        radius = self.RADIUS_FACTOR * 2 * width * math.sqrt(math.log(6 / 0.05) / (2 * count))
        baseline, candidate = (sum(values) / count for values in zip(*pairs, strict=True))
        gain = candidate - baseline
        means = {"memoryless return": baseline, "extended return": candidate, "gain": gain}
        intervals = [
            {"name": name, "estimate": x, "low": x - radius, "high": x + radius, "samples": count}
            for name, x in means.items()
        ]
        verdict = {"verdict": "abstained", "reason": {"type": "budget-exhausted"}}
        if gain > radius:
            verdict = {"verdict": "admitted", "extension": {"gain": gain}}
        method = {"type": "estimated", "method": "hoeffding", "level": 0.95}
        return verdict, method | {"intervals": intervals}


class ImmediateRewardDecisions(Decisions):
    """Finds the contexts whose hidden states are rewarded for different actions."""

    def run(self, task):
        rewarded = {}
        for transition in self.extension["model"]["transitions"]:
            if transition["reward"] > 0:
                rewarded.setdefault(transition["from"], set()).add(transition["action"])
        points = [
            {"contexts": [context], "actions": sorted(actions), "regret": 0.5, "explained": True}
            for context, actions in rewarded.items()
            if len(actions) > 1
        ]
        if not points:
            return {"verdict": "abstained", "reason": {"type": "no-aliasing"}}, EXACT
        return {"verdict": "admitted", "extension": {"points": points}}, EXACT


def test_classes_select_their_ladder_and_conform():
    assert rungs.conform(HoeffdingGate, worlds=20)["conforms"]
    assert rungs.conform({"clic": ImmediateRewardDecisions})["conforms"]
    assert record_transcript(ImmediateRewardDecisions).startswith("extend.decisions-task")


def test_gate_without_margin_fails():
    class PointEstimateGate(HoeffdingGate):
        RADIUS_FACTOR = 0.0

    with pytest.raises(rungs.Fault, match="where the policies have equal mean returns"):
        rungs.conform(PointEstimateGate, worlds=40)


@pytest.mark.parametrize(
    ("base", "reason"), [(Memory, "no-steps"), (Probes, "no-subgoal"), (Planner, "empty-model")]
)
def test_component_that_always_abstains_fails(base, reason):
    class AlwaysAbstain(base):
        def run(self, task):
            return {"verdict": "abstained", "reason": {"type": reason}}, EXACT

    with pytest.raises(rungs.Fault, match="statistical power too low"):
        rungs.conform(AlwaysAbstain)


def test_served_class_conforms():
    command = {"clic": shlex.join([sys.executable, __file__])}
    assert rungs.conform(command, ladder="extend")["conforms"]


if __name__ == "__main__":
    rungs.serve(ImmediateRewardDecisions)
