"""A world as a process: one of its two regimes is rarer, and has a higher best reward."""

import json
import random
import sys
from typing import Any

Json = dict[str, Any]
RATES = [0.6, 0.4]


class World:
    def __init__(self, draw: Json, settings: Json) -> None:
        self.probe = settings.get("probe", [0, 1])
        self.means = [[0.7, 0.3], [0.1, 0.9]]
        if random.Random(draw["world"]).random() < 0.5:
            self.means = [row[::-1] for row in self.means]
        self.generator = random.Random(draw["sample"])

    def sample_regimes(self, episodes: int) -> list[int]:
        return self.generator.choices([0, 1], RATES, k=episodes)

    def sample_wins(self, regime: int, action: int, times: int) -> int:
        return sum(self.generator.random() < self.means[regime][action] for _ in range(times))

    def truth(self, _: Json) -> Json:
        baseline = max(sum(RATES[r] * self.means[r][action] for r in (0, 1)) for action in (0, 1))
        truth = {"means": self.means, "response_rates": RATES, "baseline_value": baseline}
        return {"boundary": False, **truth}

    def clic(self, request: Json) -> Json:
        def sample_half(regime: int) -> list[float]:
            pulls = request["pulls"]
            return [
                self.sample_wins(regime, action, pulls) / pulls for action in request["actions"]
            ]

        return {
            "episodes": [
                [sample_half(r), sample_half(r)] for r in self.sample_regimes(request["episodes"])
            ]
        }

    def optic(self, request: Json) -> Json:
        return {"readings": [self.run_script(script) for script in request["scripts"]]}

    def run_script(self, script: Json) -> Json:
        responses, rewards = [], []
        for regime in self.sample_regimes(script["episodes"]):
            for operation in script["operations"]:
                if pull := operation.get("pull"):
                    rewards.append(
                        self.sample_wins(regime, pull["action"], pull["times"]) / pull["times"]
                    )
                else:
                    responses.append(regime if operation["run"] == self.probe else None)
        return {"script": script, "responses": responses, "rewards": rewards}

    def relic(self, request: Json) -> Json:
        batches = []
        for order in request["orders"]:
            wins = self.sample_wins(order["context"], order["action"], order["trials"])
            batches.append({**order, "sum": wins, "squares": wins})
        return {"batches": batches}


for line in sys.stdin:
    packet = json.loads(line)
    role = packet["kind"].removesuffix(".request")
    body = getattr(World(packet["draw"], packet["settings"]), role)(packet["body"])
    kind = "evaluator.regime-truth" if role == "truth" else f"{role}.evidence"
    print(json.dumps({"kind": kind, "version": 1, "body": body}), flush=True)
