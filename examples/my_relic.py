"""A RELIC as a process: allocate trials evenly, and admit where Hoeffding intervals separate."""

import json
import math
import sys
from typing import Any

Json = dict[str, Any]
LEVEL = 0.95


def build_request(task: Json) -> Json:
    cells = [(c, a) for c in range(task["contexts"]) for a in range(task["actions"])]
    trials = task["budget"] // len(cells)
    orders = [{"context": c, "action": a, "trials": trials} for c, a in cells]
    return {"kind": "relic.request", "version": 1, "body": {"type": "trials", "orders": orders}}


def estimate_cell(task: Json, batch: Json) -> Json:
    minimum, maximum = task["reward_range"]
    alpha = (1 - LEVEL) / (task["contexts"] * task["actions"])
    radius = (maximum - minimum) * math.sqrt(math.log(2 / alpha) / (2 * batch["trials"]))
    mean = batch["sum"] / batch["trials"]
    name = f"context {batch['context']}, action {batch['action']}"
    bounds = {"low": mean - radius, "high": mean + radius}
    return {"name": name, "estimate": mean, **bounds, "samples": batch["trials"]}


def compute_verdict(task: Json, cells: list[Json]) -> Json:
    policy = []
    for context in range(task["contexts"]):
        row = cells[context * task["actions"] :][: task["actions"]]
        best = max(row, key=lambda cell: cell["estimate"])
        if any(cell["high"] >= best["low"] for cell in row if cell is not best):
            return {"verdict": "abstained", "reason": {"type": "budget-spent", "context": context}}
        policy.append(row.index(best))
    if len(set(policy)) == 1:
        return {"verdict": "rejected", "reason": {"type": "not-differentiated"}}
    return {"verdict": "admitted", "extension": {"actions": policy}}


for line in sys.stdin:
    packet = json.loads(line)
    if packet["kind"] == "relic.task":
        task = packet["body"]
        response = build_request(task)
    else:
        cells = [estimate_cell(task, batch) for batch in packet["body"]["batches"]]
        uncertainty = {"type": "estimated", "method": "hoeffding", "level": LEVEL}
        uncertainty["intervals"] = cells
        body = compute_verdict(task, cells)
        response = {"kind": "relic.verdict", "version": 1, "body": body, "uncertainty": uncertainty}
    print(json.dumps(response), flush=True)
