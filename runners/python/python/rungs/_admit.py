"""Admission gates for user-supplied trials and episode results."""

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, TypedDict, Unpack

from rungs import _native
from rungs._call import (
    Names,
    Path,
    Result,
    convert_source,
    decode_result,
    encode_options,
    run_interruptibly,
    wrap_list_options,
)


class GateOptions(TypedDict, total=False):
    """The sequential gate's options, which are the flags of `rungs admit`."""

    level: float
    power: float
    tolerance: float
    batch: int
    max_batch: int
    budget: int
    horizon: int
    final: bool
    lower_is_better: bool
    higher_is_better: bool


def admit(
    trials: Any,
    *,
    range: tuple[float, float] = (0, 1),
    context: Names | None = None,
    action: Names | None = None,
    reward: str | None = None,
    contexts: Iterable[Hashable] = (),
    actions: Iterable[Hashable] = (),
    weights: Mapping[Any, float] | None = None,
    **options: Any,
) -> Result:
    """Decides from `trials` whether to admit a context-dependent policy.

    The error rate is preserved when the call is repeated with more trials.

    Args:
        trials: A path or a table, as for `diagnose`, with one trial per row.
        range: The minimum and maximum possible reward.
        context: The context column, if its name is not a default alias; likewise `action` and
            `reward`.
        contexts: Additional contexts that have no trials yet; likewise `actions`.
        weights: The relative frequency of each context in deployment. The default is uniform.
        options: The other flags of `rungs admit`, such as `level`, `tolerance` or `skip_missing`.

    Returns:
        `decision` is "admit", "continue" or "abstain". `policy` maps each context to its action,
        and `next` lists the trials to run. Labels are strings, as in a file.
    """
    gate, rows = _split_options(options)
    names = wrap_list_options({"context": context, "action": action})
    columns = encode_options(**names, reward=reward)
    source, layout = convert_source(trials), _encode_layout(contexts, actions, weights)
    arguments = (source, range, columns, rows, layout, encode_options(**gate))
    return decode_result(run_interruptibly(lambda: _native.admit(*arguments)))


def compare(
    baseline: Any,
    candidate: Any = None,
    *others: Any,
    gate: Literal["sequential", "b3", "b3-interval"] | None = None,
    margin: float | None = None,
    range: tuple[float, float] | None = None,
    paired: bool | Literal["rows"] = True,
    id: Names | None = None,
    score: str | None = None,
    cluster: Names | None = None,
    agent: str | None = None,
    agents: Names | None = None,
    category: str | None = None,
    report: Path | None = None,
    triggered: str | None = None,
    invalid: str | None = None,
    rows: Literal["episodes", "steps"] | None = None,
    task_count: int | None = None,
    min_success: float | None = None,
    min_trigger: float | None = None,
    max_invalid: int | None = None,
    **options: Any,
) -> Result:
    """Decides whether a candidate agent may replace a baseline, or ranks any number of agents.

    With two positional arguments this is `rungs admit --baseline`. Each is a path or a table, as
    for `diagnose`, with one episode per row, or only the scores: a list, an array, a Series, or a
    dict from game to score.

    With one argument or more than two, it is `rungs compare`. A single argument is a table with a
    column of agents or one column per agent, a matrix, a list of paths or tables, or a dict from
    each agent's name to its results. One agent's matrix has a row per seed and a column per task.

    With one argument and `gate`, the two `agents` are the baseline and the candidate in it.

    The other arguments are those commands' flags, such as `final=True`, `horizon=30` or
    `lower_is_better=True`. `paired=False` is `--unpaired`, and `paired="rows"` is `--pair-rows`.

    Returns:
        For two agents, `decision` is "admit", "continue" or "abstain", and `gain` lies between
        `low` and `high`. A ranking has `agents`, and `pairs` with `better`, `worse` and `decided`.
    """
    clauses = {"min_success": min_success, "min_trigger": min_trigger, "max_invalid": max_invalid}
    rule: str | None = encode_options(gate=gate or "sequential", margin=margin, **clauses)
    named: list[tuple[str | None, Any]]
    if candidate is not None and not others:
        if (agent, agents, category, report) != (None,) * 4:
            raise _native.InputError(
                "agent, agents, category and report belong to a ranking; pass the results in a list"
            )
        named = [("baseline", baseline), ("candidate", candidate)]
    elif gate is not None and agents is not None and not others:
        if (category, report) != (None, None):
            raise _native.InputError("category and report belong to a ranking; omit gate")
        named = _name_results(baseline, is_long_table=agent is not None)
    elif rule != encode_options(gate="sequential"):
        raise _native.InputError("gate, margin and B3's thresholds need a baseline and a candidate")
    else:
        results = [baseline, candidate, *others] if others else baseline
        named, rule = _name_results(results, is_long_table=agent is not None), None
    score = score or _find_series_name([results for _, results in named])
    lists = {"id": id, "cluster": cluster, "agents": agents}
    columns = encode_options(
        **{name: [value] if isinstance(value, str) else value for name, value in lists.items()},
        score=score,
        agent=agent,
        category=category,
        triggered=triggered,
        invalid=invalid,
        rows=rows,
        task_count=task_count,
    )
    settings, row_options = _split_options(options)
    pairing = '"by-row"' if paired == "rows" else '"by-id"' if paired else '"unpaired"'
    encoded = (columns, row_options, pairing, encode_options(**settings))
    sources = [(name, convert_source(_wrap_scores(results, score))) for name, results in named]
    return decode_result(
        run_interruptibly(lambda: _native.compare(sources, range, encoded, rule, report))
    )


class Gate:
    """An ask-and-tell gate. `ask` returns what `admit` would on the trials passed to `tell`.

    Results identify contexts and actions by the caller's values, such as numbers or tuples. A gate
    can be pickled or copied, and resumed later.
    """

    def __init__(
        self,
        contexts: Iterable[Hashable] = (),
        actions: Iterable[Hashable] = (),
        *,
        range: tuple[float, float] = (0, 1),
        weights: Mapping[Any, float] | None = None,
        **options: Unpack[GateOptions],
    ) -> None:
        self._contexts, self._actions = _LabelMap(), _LabelMap()
        self._trial_counts: Counter[tuple[str, str, float]] = Counter()
        named = {self._contexts.intern_label(key): value for key, value in (weights or {}).items()}
        layout = _encode_layout(
            map(self._contexts.intern_label, _require_collection("contexts", contexts)),
            map(self._actions.intern_label, _require_collection("actions", actions)),
            named,
        )
        self._design = (range, layout, encode_options(**options))
        self._gate = _native.Gate(*self._design)

    def tell(self, context: Hashable, action: Hashable, reward: float) -> None:
        """Records one trial, whether or not `ask` requested it."""
        cell = self._contexts.intern_label(context), self._actions.intern_label(action)
        self._gate.tell(*cell, reward)
        self._trial_counts[*cell, float(reward)] += 1

    def ask(self) -> Result:
        """Returns the decision on the recorded trials, with the trials to run in `next`."""
        result = decode_result(self._gate.ask())
        context, action = self._contexts.labels, self._actions.labels
        for key in ("policy", "leaders"):
            result[key] = {context[name]: action[best] for name, best in result[key].items()}
        for cell in (*result["next"], *result["intervals"]):
            cell.update(context=context[cell["context"]], action=action[cell["action"]])
        result["weights"] = {context[name]: weight for name, weight in result["weights"].items()}
        if "action" in (result["reason"] or ()):
            result["reason"]["action"] = action[result["reason"]["action"]]
        return result

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "_trial_counts": self._trial_counts.copy()}
        del state["_gate"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._gate = _native.Gate(*self._design)
        for trial in self._trial_counts.elements():
            self._gate.tell(*trial)

    def __repr__(self) -> str:
        return f"<Gate told of {self._trial_counts.total()} trials>"


class _LabelMap:
    """A two-way map between the caller's labels and the strings that the native gate uses."""

    def __init__(self) -> None:
        self.labels: dict[str, Hashable] = {}
        self._names: dict[Hashable, str] = {}

    def intern_label(self, label: Hashable) -> str:
        name = self._names.setdefault(label, str(label))
        self.labels.setdefault(name, label)
        return name


def _name_results(results: Any, *, is_long_table: bool) -> list[tuple[str | None, Any]]:
    """Splits `results` into sources, each with its agent's name unless the source names it."""
    if _is_matrix(results):
        return [(None, {"matrix": results})]
    if _has_named_column_levels(results):
        return [(None, results.melt(value_name="score", ignore_index=False))]
    if isinstance(results, Mapping) and not is_long_table:
        if any(map(_is_whole_result, results.values())) or len(set(map(len, results.values()))) > 1:
            return [(str(name), member) for name, member in results.items()]
    elif isinstance(results, list | tuple) and not any(map(_is_record, results)):
        return [
            (None if _is_path(member) or hasattr(member, "columns") else str(index), member)
            for index, member in enumerate(results)
        ]
    return [(None, results)]


def _has_named_column_levels(results: Any) -> bool:
    """Whether `results` is a pandas pivot table with several keys, such as a model and a seed."""
    names = getattr(getattr(results, "columns", None), "names", ())
    return len(names) > 1 and None not in names


def _find_series_name(results: list[Any]) -> str | None:
    """Returns the name of the metric if `results` are Series that all have the same name."""
    names = {member.name if hasattr(member, "to_frame") else None for member in results}
    return name if len(names) == 1 and isinstance(name := names.pop(), str) else None


def _is_matrix(value: Any) -> bool:
    return getattr(value, "ndim", None) == 2 and not hasattr(value, "columns")


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_whole_result(value: Any) -> bool:
    """Whether `value` is a path or a table, and therefore not a column of a table."""
    is_table = isinstance(value, Mapping) or hasattr(value, "columns") or _is_matrix(value)
    # A Series with a named index has its own ids, whose order may differ between agents.
    has_ids = any(getattr(getattr(value, "index", None), "names", ()))
    return is_table or has_ids or _is_path(value)


def _is_record(value: Any) -> bool:
    """Whether `value` is one row of a table, which has a label besides its scores."""
    return isinstance(value, Mapping) and any(isinstance(cell, str) for cell in value.values())


def _wrap_scores(results: Any, name: str | None) -> Any:
    """Wraps bare scores in a table with the column `name`. Returns other `results` unchanged."""
    name = name or "score"
    if hasattr(results, "to_frame"):
        return results.to_frame(name)
    if _is_matrix(results):
        seeds, tasks = map(range, results.shape)
        if len(tasks) == 1:
            return {name: results[:, 0]}
        return {
            "seed": [seed for seed in seeds for _ in tasks],
            "task": [task for _ in seeds for task in tasks],
            name: results.reshape(-1),
        }
    if isinstance(results, Mapping):
        if results and all(map(_is_score, results.values())):
            return {"id": [str(game) for game in results], name: list(results.values())}
    elif isinstance(results, list | tuple):
        if all(map(_is_score, results)):
            return {name: results}
    elif getattr(results, "ndim", None) == 1 and not getattr(results.dtype, "names", None):
        return {name: results}
    return results


def _is_score(value: Any) -> bool:
    return value is None or isinstance(value, int | float) or getattr(value, "ndim", None) == 0


def _require_collection(option: str, labels: Iterable[Hashable]) -> Iterable[Hashable]:
    if isinstance(labels, str):
        raise _native.InputError(f"{option} takes a list, such as {labels.split(',')}, not a str")
    return labels


def _split_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
    """Splits `options` into the gate's options and the JSON-encoded table options."""
    gate = {name: value for name, value in options.items() if name in GateOptions.__optional_keys__}
    table_options = {name: value for name, value in options.items() if name not in gate}
    return gate, encode_options(**wrap_list_options(table_options))


def _encode_layout(
    contexts: Iterable[Hashable], actions: Iterable[Hashable], weights: Mapping[Any, float] | None
) -> str:
    return encode_options(
        contexts=[str(label) for label in _require_collection("contexts", contexts)],
        actions=[str(label) for label in _require_collection("actions", actions)],
        weights={str(label): weight for label, weight in (weights or {}).items()},
    )
