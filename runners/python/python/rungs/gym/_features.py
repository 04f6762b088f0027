"""Feeds the steps of one or more environments to the native trackers."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
from gymnasium import Space, spaces
from gymnasium.vector.utils import iterate
from numpy.typing import NDArray

from rungs._augment import Extension, convert_extension
from rungs._native import InputError, TrackerBatch
from rungs.gym._components import Component, ComponentIndex, LeafPath

# The transitions of `TrackerBatch.update_features`.
IDLE, STEP, RESET = 0, 1, 2


class WrapperOptions(TypedDict, total=False):
    """The keyword arguments of both wrappers; see `AugmentObservation`."""

    observation_names: Sequence[str] | None
    action_names: Sequence[str] | None
    labels: Mapping[str, Sequence[str]] | None
    duration_key: str
    predictive_only: bool


class FeatureStream:
    """Computes features for `count` environments with the given spaces, and appends them."""

    def __init__(
        self,
        extension: Extension,
        observation_space: Space[Any],
        action_space: Space[Any],
        count: int,
        *,
        observation_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
        labels: Mapping[str, Sequence[str]] | None = None,
        duration_key: str = "duration",
        predictive_only: bool = False,
    ) -> None:
        self._trackers = TrackerBatch(convert_extension(extension), count)
        self._count = count
        self._labels = dict(labels or {})
        self._duration_key = duration_key
        definition = json.loads(self._trackers.extension)
        self._inputs: list[dict[str, Any]] = definition["inputs"]
        self._is_text = self._trackers.list_text_inputs()
        self._codes: dict[tuple[int, object], float] = {}
        logged_names = definition.get("log", {})
        if "model" in definition:
            # A model reads the entire observation, and lists its labels in the environment's order.
            names = [column["name"] for column in self._inputs if column["role"] == "observation"]
            logged_names = {"observation": names}
            known_labels = {column["name"]: column["labels"] for column in self._inputs}
            self._labels = known_labels | self._labels
        indices = {
            role: ComponentIndex(space, role, specified, logged_names.get(role, ()))
            for role, space, specified in [
                ("observation", observation_space, observation_names),
                ("action", action_space, action_names),
            ]
        }
        self._has_json_actions = any(map(_has_json_actions, self._inputs))
        if self._has_json_actions:
            del indices["action"]
        self._groups = self._group_inputs(indices)
        features = definition["features"]
        self._is_selected = np.array(
            [feature["predictive"] or not predictive_only for feature in features], bool
        )
        self.feature_names: list[str] = [
            feature["name"] for feature in features if feature["predictive"] or not predictive_only
        ]
        self.space = _extend_space(observation_space, len(self.feature_names))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restores `state`. Unpickled trackers encode the labels again, in their original order."""
        self.__dict__.update(state)
        keys, self._codes = list(self._codes), {}
        for input_index, value in keys:
            self._encode_label(input_index, value)

    def _group_inputs(
        self, indices: Mapping[str, ComponentIndex]
    ) -> dict[tuple[str, LeafPath], dict[int, int]]:
        """Maps each array that is read to its flat indices, and those to input indices."""
        groups: dict[tuple[str, LeafPath], dict[int, int]] = {}
        for input_index, column in enumerate(self._inputs):
            role, name = column["role"], column["name"]
            component = indices[role].find_component(name) if role in indices else Component((), 0)
            group = groups.setdefault((role, component.path), {})
            if component.index in group:
                other = self._inputs[group[component.index]]["name"]
                advice = f"; pass {role}_names" if role in indices else ""
                raise InputError(
                    f"the columns `{other}` and `{name}` match the same {role} value{advice}"
                )
            group[component.index] = input_index
        return groups

    def encode_actions(self, actions: Any, space: Space[Any] | None = None) -> NDArray[np.float64]:
        """Returns new inputs with one action, or with a batch of `actions` from `space`."""
        if self._has_json_actions:
            actions = [
                json.dumps(action, separators=(",", ":"), sort_keys=True, default=_convert_to_list)
                for action in ([actions] if space is None else iterate(space, actions))
            ]
        return self.encode_values("action", actions)

    def encode_values(
        self, role: str, values: Any, inputs: NDArray[np.float64] | None = None
    ) -> NDArray[np.float64]:
        """Writes the `values` of `role` to `inputs`, which has one row for each environment."""
        if inputs is None:
            inputs = np.zeros((self._count, len(self._inputs)))
        for (group_role, path), group in self._groups.items():
            if group_role != role:
                continue
            leaf = values
            for key in path:
                leaf = leaf[key]
            matrix = np.asarray(leaf).reshape(len(inputs), -1)
            if role == "reward" and matrix.shape[1] != 1:
                raise InputError(f"the reward must be a scalar; got {matrix.shape[1]} values")
            for flat_index, input_index in group.items():
                column = matrix[:, flat_index]
                if self._is_text[input_index] or column.dtype.kind == "U":
                    codes = [self._encode_label(input_index, value) for value in column.tolist()]
                    column = np.array(codes)
                inputs[:, input_index] = column
        return inputs

    def _encode_label(self, input_index: int, value: Any) -> float:
        if (input_index, value) not in self._codes:
            label = self._find_label(self._inputs[input_index], value)
            self._codes[input_index, value] = self._trackers.encode_label(input_index, label)
        return self._codes[input_index, value]

    def _find_label(self, column: Mapping[str, Any], value: Any) -> str:
        name, known = column["name"], column["labels"]
        if isinstance(value, str):
            return value
        if set(known) <= {"false", "true"} and name not in self._labels:
            return "true" if value else "false"
        if value in range(len(self._labels.get(name, ()))):
            return self._labels[name][int(value)]
        raise InputError(
            f"the log has text in `{name}`, such as {known[0]!r}, and the environment has {value}; "
            f"pass labels={{{name!r}: [...]}}, the label of each integer value"
        )

    def encode_durations(
        self, infos: Sequence[Mapping[str, Any]], is_step: Any, inputs: NDArray[np.float64]
    ) -> None:
        """Writes the durations to `inputs`, from the first of `infos` that has each one."""
        if ("duration", ()) not in self._groups:
            return
        key, durations = self._duration_key, np.full(self._count, np.nan)
        for info in reversed(infos):
            if key in info:
                durations = np.where(info.get(f"_{key}", True), info[key], durations)
        if np.any(np.isnan(durations) & is_step):
            raise InputError(
                f"the extension reads step durations, and the step's info has no {key!r}; "
                "pass duration_key"
            )
        self.encode_values("duration", durations, inputs)

    def update_features(self, transitions: Any, inputs: NDArray[np.float64]) -> NDArray[np.float64]:
        """Applies one of `transitions` to each environment, and returns its row of features."""
        values = self._trackers.update_features(np.asarray(transitions, np.uint8), inputs)
        return values.reshape(self._count, len(self._is_selected))[:, self._is_selected]

    def append_features(self, observation: Any, features: NDArray[np.float64]) -> Any:
        """Returns the element of `space` for one observation, or for a batch of them."""
        if isinstance(self.space, spaces.Box):
            return np.concatenate([observation, features], axis=-1, dtype=self.space.dtype)
        return {"features": features, "observation": observation}


def _has_json_actions(column: Mapping[str, Any]) -> bool:
    """Whether `column` is an action with several values, each labelled with the JSON of all."""
    labels = column["labels"] if column["role"] == "action" else []
    return bool(labels) and all(label.startswith(("[", "{")) for label in labels)


def _convert_to_list(values: Any) -> Any:
    return values.tolist()


def _extend_space(space: Space[Any], feature_count: int) -> Space[Any]:
    bound = np.full(feature_count, np.inf)
    if isinstance(space, spaces.Box) and len(space.shape) == 1:
        dtype = np.result_type(space.dtype, np.float32).type
        low = np.concatenate([space.low, -bound], dtype=dtype)
        return spaces.Box(low, np.concatenate([space.high, bound], dtype=dtype), dtype=dtype)
    features = spaces.Box(-bound, bound, dtype=np.float64)
    return spaces.Dict({"features": features, "observation": space})
