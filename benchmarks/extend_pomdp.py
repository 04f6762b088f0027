"""A `.pomdp` reader and a vectorized simulator for the benchmarks, independent of the Rust code."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

DISCOUNT = 0.95
EPISODE_LENGTH = 150
MAX_EPISODE_COUNT = 200_000
_SECTION = re.compile(
    r"(?<![\w-])(discount|values|states|actions|observations|start(?:\s+\w+)?|T|O|R)\s*:"
)
_AXES = {
    "T": ("actions", "states", "states"),
    "O": ("actions", "states", "observations"),
    "R": ("actions", "states", "states", "observations"),
}


@dataclass(frozen=True)
class Model:
    """The tables of a model, with the axes of `_AXES`."""

    actions: list[str]
    observations: list[str]
    start: Floats
    transitions: Floats
    emissions: Floats
    rewards: Floats

    def compute_mean_rewards(self) -> Floats:
        """Returns the mean reward of each action, state and next state."""
        return np.asarray((self.rewards * self.emissions[:, None]).sum(axis=3))


@dataclass(frozen=True)
class Reference:
    """A model's published returns without memory and with the best planner."""

    path: Path
    memoryless: float
    planner: float

    @property
    def gap(self) -> float:
        return self.planner - self.memoryless


class BatchPolicy(Protocol):
    """A policy that runs a batch of episodes. Actions and observations are indices."""

    def reset(self, episode_count: int) -> Indices: ...

    def step(self, rewards: Floats, observations: Indices) -> Indices: ...


def read_references(directory: Path) -> dict[str, Reference]:
    """Reads `values.csv`. The keys are the file names without their suffixes."""
    with (directory / "values.csv").open(encoding="utf-8") as file:
        return {
            row["file"].partition(".")[0]: Reference(
                directory / row["file"], float(row["memoryless_value"]), float(row["planner_value"])
            )
            for row in csv.DictReader(file)
        }


def read_model(path: Path) -> Model:
    """Reads a valid model that is small enough for dense tables."""
    parts = _SECTION.split(re.sub(r"#.*", "", path.read_text(encoding="utf-8")))
    sections = list(zip(parts[1::2], parts[2::2], strict=True))
    header = {key: body.split() for key, body in sections if key not in _AXES}
    names = {
        axis: [str(index) for index in range(int(words[0]))] if words[0].isdecimal() else words
        for axis, words in header.items()
        if axis in _AXES["O"]
    }

    def find_index(axis: str, word: str) -> int | slice:
        if word == "*":
            return slice(None)
        return int(word) if word.isdecimal() else names[axis].index(word)

    start = np.ones(len(names["states"]))
    for key, words in header.items():
        if not key.startswith("start") or words == ["uniform"]:
            continue
        if key == "start" and len(words) == len(start) and not words[0][0].isalpha():
            start = np.array(words, float)
        else:
            start[:] = key.endswith("exclude")
            for word in words:
                start[find_index("states", word)] = not key.endswith("exclude")
    start /= start.sum()

    tables = {key: np.zeros([len(names[axis]) for axis in axes]) for key, axes in _AXES.items()}
    for key, body in sections:
        if key not in tables:
            continue
        *leading, (last, *values) = (field.split() for field in body.split(":"))
        index = tuple(map(find_index, _AXES[key], [*(field[0] for field in leading), last]))
        shape = tables[key].shape[len(index) :]
        match values:
            case ["uniform"]:
                tables[key][index] = 1 / shape[-1]
            case ["identity"]:
                tables[key][index] = np.eye(shape[-1])
            case ["reset"]:
                tables[key][index] = start
            case _:
                tables[key][index] = np.array(values, float).reshape(shape)
    transitions, emissions = (tables[key] / tables[key].sum(-1, keepdims=True) for key in "TO")
    rewards = -tables["R"] if header.get("values") == ["cost"] else tables["R"]
    return Model(names["actions"], names["observations"], start, transitions, emissions, rewards)


def format_revealed_model(model: Model) -> str:
    """Returns the text of a model like `model` whose observation is the state."""
    action_count, state_count, _ = model.transitions.shape
    lines = [
        f"discount: {DISCOUNT}\nvalues: reward\nstates: {state_count}",
        f"actions: {action_count}\nobservations: {state_count}",
        "start: " + " ".join(f"{probability:.12f}" for probability in model.start),
        *(f"O: * : {state} : {state} 1.0" for state in range(state_count)),
    ]
    rewards = model.compute_mean_rewards()
    for cell in map(tuple, np.argwhere(model.transitions)):
        index = " : ".join(map(str, cell))
        lines.append(f"T: {index} {model.transitions[cell]:.12f}")
        lines.append(f"R: {index} : * {rewards[cell]:.12f}")
    return "\n".join(lines) + "\n"


class Sampler:
    """Draws from the rows of a table of probabilities, in time proportional to their support."""

    def __init__(self, probabilities: Floats) -> None:
        width = (probabilities > 0).sum(axis=1).max()
        self._outcomes = np.argsort(-probabilities, axis=1)[:, :width]
        cumulative = np.take_along_axis(probabilities, self._outcomes, axis=1).cumsum(axis=1)
        self._thresholds = np.ascontiguousarray((cumulative / cumulative[:, -1:])[:, :-1].T)

    def sample_outcomes(self, rows: Indices, rng: np.random.Generator) -> Indices:
        draws, positions = rng.random(len(rows)), rows * self._outcomes.shape[1]
        for thresholds in self._thresholds:
            positions += draws >= thresholds[rows]
        return np.asarray(self._outcomes.take(positions))


class Simulator:
    """Steps a batch of episodes of a model."""

    def __init__(self, model: Model, rng: np.random.Generator) -> None:
        self.model, self._rng = model, rng
        self._transitions = Sampler(model.transitions.reshape(-1, len(model.start)))
        self._emissions = Sampler(model.emissions.reshape(-1, len(model.observations)))

    def sample_start_states(self, count: int) -> Indices:
        return self._rng.choice(len(self.model.start), count, p=self.model.start)

    def sample_step(self, states: Indices, actions: Indices) -> tuple[Indices, Indices, Floats]:
        """Returns the next states, the observations and the rewards."""
        offsets = actions * len(self.model.start)
        next_states = self._transitions.sample_outcomes(offsets + states, self._rng)
        observations = self._emissions.sample_outcomes(offsets + next_states, self._rng)
        rewards = self.model.rewards[actions, states, next_states, observations]
        return next_states, observations, rewards


def _compute_values(model: Model) -> tuple[Floats, Floats]:
    """Returns the optimal state values if the state is observed, and their exact action values."""
    rewards = (model.transitions * model.compute_mean_rewards()).sum(axis=2)
    action_values = rewards
    for _ in range(EPISODE_LENGTH):
        state_values = action_values.max(axis=0)
        action_values = rewards + DISCOUNT * model.transitions @ state_values
    return state_values, action_values


def estimate_return(
    model: Model,
    policy: BatchPolicy,
    rng: np.random.Generator,
    max_error: float,
    threshold: float = -np.inf,
) -> tuple[float, float]:
    """Returns the mean discounted return of `policy`, and its standard error.

    Episodes are added until the error is at most `max_error`, or the mean is 4 errors below
    `threshold`. The sum of the temporal-difference errors of the fully observed model, whose mean
    is 0 under any policy, is a control variate.
    """
    simulator, (state_values, action_values) = Simulator(model, rng), _compute_values(model)
    samples, count = np.zeros((2, 0)), 500
    while True:
        states, actions = simulator.sample_start_states(count), policy.reset(count)
        returns, controls = np.zeros(count), state_values[states] - model.start @ state_values
        for weight in DISCOUNT ** np.arange(EPISODE_LENGTH):
            expected = action_values[actions, states]
            states, observations, rewards = simulator.sample_step(states, actions)
            returns += weight * rewards
            controls += weight * (rewards + DISCOUNT * state_values[states] - expected)
            actions = policy.step(rewards, observations)
        samples = np.hstack([samples, [returns, controls]])
        covariance, total = np.cov(samples), samples.shape[1]
        coefficient = np.clip(covariance[0, 1] / max(covariance[1, 1], 1e-9), 0, 1)
        adjusted = samples[0] - coefficient * samples[1]
        mean, error = float(adjusted.mean()), float(adjusted.std(ddof=1) / total**0.5)
        if error <= max_error or mean + 4 * error < threshold or total >= MAX_EPISODE_COUNT:
            return mean, error
        count = int(np.clip(total * (1.1 * (error / max_error) ** 2 - 1), 250, 4 * total))


def measure_gap_closed(
    reference: Reference,
    model: Model,
    policy: BatchPolicy,
    rng: np.random.Generator,
    threshold: float = -np.inf,
) -> float:
    """Returns the fraction of the gap that `policy` closes, with a standard error of 0.01.

    The error is larger if the fraction is clearly below `threshold`.
    """
    min_return = reference.memoryless + threshold * reference.gap
    mean, _ = estimate_return(model, policy, rng, 0.01 * reference.gap, min_return)
    return (mean - reference.memoryless) / reference.gap
