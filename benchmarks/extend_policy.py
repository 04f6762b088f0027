"""Runs a stored policy on a batch of episodes, independently of the Rust code."""

import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from extend_pomdp import Floats, Indices, Model

# The weight of the pooled transitions in each hidden state's, as in `rungs-features`.
SHRINKAGE_COUNT = 0.02


def encode_labels(labels: list[str]) -> tuple[dict[str, float], float]:
    """Returns the value of each label, and that of a feature that has copied none yet."""
    try:
        numbers = {label: float(label) for label in labels}
    except ValueError:
        return {label: float(index) for index, label in enumerate(labels)}, -1.0
    return numbers, math.floor(min(0.0, *numbers.values())) - 1.0 if labels else 0.0


class FeatureBatch:
    """The history features that form a model's contexts."""

    def __init__(self, extension: dict[str, Any]) -> None:
        inputs = extension["inputs"]
        self.encodings = {column["name"]: encode_labels(column["labels"]) for column in inputs}
        self._observation_name = inputs[0]["name"]
        self._names = extension["model"]["columns"]
        self._definitions = {
            feature["name"]: feature["definition"]
            for feature in extension["features"]
            if feature["name"] in self._names
        }

    def reset(self, observations: Floats) -> Floats:
        """Starts the episodes, and returns one row of context values for each."""
        self._history: dict[str, list[Floats]] = {name: [] for name in self.encodings}
        self._values: dict[str, Any] = {}
        return self.step(observations)

    def step(self, observations: Floats, **others: Floats) -> Floats:
        """Completes a step. `others` has the encoded `action` and the `reward`."""
        for name, values in {self._observation_name: observations, **others}.items():
            self._history[name].append(values)
        self._values = {self._observation_name: observations} | {
            name: np.broadcast_to(self._compute_feature(name, definition), observations.shape)
            for name, definition in self._definitions.items()
        }
        columns = [self._values[name] for name in self._names]
        return np.array(columns, float).reshape(len(columns), len(observations)).T

    def _compute_feature(self, name: str, definition: dict[str, Any]) -> Any:
        column = definition.get("column", "action")
        history, (codes, missing) = self._history[column], self.encodings[column]
        latest = history[-1] if history else np.nan
        match definition["type"]:
            case "lag":
                age = definition["lag"] + (column == self._observation_name)
                return history[-age] if len(history) >= age else missing
            case "first":
                return history[0] if history else missing
            case "latch":
                is_retained = np.isin(latest, [codes[label] for label in definition["values"]])
                return np.where(is_retained, latest, self._values.get(name, missing))
            case "step-index":
                return len(history)
            case "count":
                return self._values.get(name, 0) + (latest == codes[definition["value"]])
            case "run-length":
                is_equal = len(history) > 1 and latest == history[-2]
                return np.where(is_equal, self._values.get(name, 0) + 1, 0)
        raise NotImplementedError(f"the evaluator has no `{definition['type']}` feature")


class StoredPolicy:
    """The policy in `directory`, as a `BatchPolicy` of `model`.

    The arrays have one more context than the policy's model, which stands for all unknown ones.
    """

    def __init__(self, directory: Path, model: Model, rng: np.random.Generator) -> None:
        file = json.loads((directory / "policy.json").read_text(encoding="utf-8"))
        spaces, extension, controller = (
            file["policy"]["body"][key] for key in ("spaces", "extension", "controller")
        )
        assert spaces["actions"] == model.actions
        self._rng, self._features = rng, FeatureBatch(extension)
        [column] = spaces["observation"]
        codes, action_codes = (self._features.encodings[n][0] for n in (column["name"], "action"))
        self._observation_codes = np.array([codes[name] for name in model.observations])
        self._placeholder = codes[column["labels"][spaces["placeholder"][0]]]
        self._action_codes = np.array([action_codes[name] for name in model.actions])
        self._build_filter(extension["model"], len(model.actions))
        fallback = [{"values": [0.0], "probabilities": controller["fallback"]}]
        all_rules: list[list[dict[str, Any]]] = [*controller["rules"], []]
        self._rules = [
            [np.array([rule[key] for rule in rules or fallback]) for key in fallback[0]]
            for rules in all_rules
        ]

    def _build_filter(self, model: dict[str, Any], action_count: int) -> None:
        contexts = model["contexts"]
        self._context_values = np.array([context["values"] for context in contexts], float)
        self._boundaries = np.array(model["reward_boundaries"])
        size = max(len(context["start"]) for context in contexts)
        self._starts = np.zeros((len(contexts) + 1, size))
        for row, context in zip(self._starts, contexts, strict=False):
            row[: len(context["start"])] = context["start"]
        self._visits = self._starts.copy()
        groups = defaultdict(list)
        for transition in model["transitions"]:
            shape = len(contexts[transition["from"]]["start"]), -1
            counts = np.reshape(transition["counts"], shape)
            counts = np.pad(counts, [(0, size - length) for length in counts.shape])
            groups[transition["from"], transition["action"]].append((transition, counts))
        axes = len(contexts) + 1, action_count, len(self._boundaries) + 1, len(contexts) + 1
        self._block_indices, blocks = np.zeros(axes, np.int32), [np.zeros((size, size))]
        for (source, action), group in groups.items():
            totals = sum(counts.sum(axis=1, keepdims=True) for _, counts in group)
            for transition, counts in group:
                if transition["to"] is None:
                    continue
                self._visits[transition["to"]] += counts.sum(axis=0)
                pooled = counts.sum(axis=0) / max(float(np.sum(totals)), 1e-300)
                level = np.searchsorted(self._boundaries, transition["reward"], "right")
                self._block_indices[source, action, level, transition["to"]] = len(blocks)
                blocks.append((counts + SHRINKAGE_COUNT * pooled) / (totals + SHRINKAGE_COUNT))
        self._blocks = np.array(blocks)

    def reset(self, episode_count: int) -> Indices:
        rows = self._features.reset(np.full(episode_count, self._placeholder))
        self._contexts = self._find_contexts(rows)
        return self._select_actions(self._starts[self._contexts])

    def step(self, rewards: Floats, observations: Indices) -> Indices:
        rows = self._features.step(
            self._observation_codes[observations],
            action=self._action_codes[self.actions],
            reward=rewards,
        )
        levels = np.searchsorted(self._boundaries, rewards, "right")
        previous, self._contexts = self._contexts, self._find_contexts(rows)
        blocks = self._blocks[self._block_indices[previous, self.actions, levels, self._contexts]]
        return self._select_actions(np.einsum("ni,nij->nj", self._beliefs, blocks))

    def find_possible_actions(self) -> Indices:
        """Returns the actions that the first episode could take, up to rounding of rule values."""
        values, probabilities = self._rules[self._contexts[0]]
        expected = values @ self._beliefs[0, : values.shape[1]]
        return np.flatnonzero(probabilities[expected >= expected.max() - 1e-9].any(axis=0))

    def _find_contexts(self, rows: Floats) -> Indices:
        contexts = np.full(len(rows), len(self._context_values))
        for index, values in enumerate(self._context_values):
            contexts[(rows == values).all(axis=1)] = index
        return contexts

    def _select_actions(self, weights: Floats) -> Indices:
        is_impossible = weights.sum(axis=1) < np.finfo(float).tiny
        weights[is_impossible] = self._visits[self._contexts[is_impossible]]
        self._beliefs = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-308)
        self.actions: Indices = np.zeros(len(weights), np.intp)
        for context in np.flatnonzero(np.bincount(self._contexts)):
            rows = np.flatnonzero(self._contexts == context)
            values, probabilities = self._rules[context]
            best = (self._beliefs[rows, : values.shape[1]] @ values.T).argmax(axis=1)
            thresholds = probabilities.cumsum(axis=1)[best, :-1]
            self.actions[rows] = (self._rng.random((len(rows), 1)) >= thresholds).sum(axis=1)
        return self.actions
