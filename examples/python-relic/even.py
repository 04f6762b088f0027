"""A RELIC that allocates its budget evenly, and admits where Hoeffding intervals separate."""

import math

from rungs.components import Relic
from rungs.schema import relic


class Even(Relic):
    def run(self, task: relic.Task) -> relic.Conversation:
        cells = [(c, a) for c in range(task["contexts"]) for a in range(task["actions"])]
        trials = task["budget"] // len(cells)
        orders = [relic.Order(context=c, action=a, trials=trials) for c, a in cells]
        evidence = yield {"type": "trials", "orders": orders}

        low, high = task["reward_range"]
        radius = (high - low) * math.sqrt(math.log(2 * len(cells) / 0.05) / (2 * trials))
        means = [batch["sum"] / trials for batch in evidence["batches"]]
        intervals = [
            relic.Estimate(name=f"context {c}, action {a}", estimate=mean, samples=trials,
                           low=mean - radius, high=mean + radius)
            for (c, a), mean in zip(cells, means, strict=True)
        ]  # fmt: skip
        self.measures["radius"] = radius
        return decide_policy(means, task["actions"], radius), {
            "type": "estimated", "method": "hoeffding", "level": 0.95, "intervals": intervals
        }  # fmt: skip


def decide_policy(means: list[float], action_count: int, radius: float) -> relic.Verdict:
    rows = [means[start : start + action_count] for start in range(0, len(means), action_count)]
    for context, row in enumerate(rows):
        if max(row) - sorted(row)[-2] <= 2 * radius:
            return {"verdict": "abstained", "reason": {"type": "budget-spent", "context": context}}
    actions = [row.index(max(row)) for row in rows]
    if len(set(actions)) == 1:
        return {"verdict": "rejected", "reason": {"type": "not-differentiated"}}
    return {"verdict": "admitted", "extension": {"actions": actions}}
