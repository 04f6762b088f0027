"""Base classes for components and worlds. Subclass the one for your role."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from typing import Any, ClassVar, Generic, TypedDict, TypeVar, cast

from rungs._source import SourceRecorder
from rungs.schema import (
    clic,
    composer,
    decisions,
    dial_url,
    gate,
    memory,
    monitor,
    optic,
    planner,
    probes,
    relic,
    world,
)

__all__ = [
    "Clic",
    "Component",
    "Composer",
    "Decisions",
    "DialUrl",
    "Draw",
    "Gate",
    "Memory",
    "ModelComponent",
    "Monitor",
    "Optic",
    "Planner",
    "Probes",
    "Relic",
    "World",
]

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")


class Component(SourceRecorder, ABC, Generic[_Task, _Result]):
    """A component. An instance handles many tasks in turn, which must not affect each other.

    Attributes:
        settings: The role's settings table. Its key `options` is reserved for this component.
        measures: Numbers that describe the current task, which a metric reads as `ROLE.NAME`.
    """

    ROLE: ClassVar[str]
    _TASK_KIND: ClassVar[str]
    _LADDER: ClassVar[str | None] = None

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.measures: dict[str, float] = {}

    @abstractmethod
    def run(self, task: _Task) -> _Result:
        """Decides `task`: yields requests, is sent their evidence, and returns the verdict and its
        uncertainty."""

    @property
    def upstream(self) -> list[dict[str, Any]]:
        """The verdict packets that the current task depends on, earliest first."""
        return self._read_upstream()

    def _start(
        self, kind: str, task: _Task, read_upstream: Callable[[], list[dict[str, Any]]]
    ) -> tuple[object, ...]:
        if kind != self._TASK_KIND:
            raise TypeError(f"{type(self).__name__} handles `{self._TASK_KIND}`; got `{kind}`")
        self.measures, self._read_upstream = {}, read_upstream
        result = self.run(task)
        if not isinstance(result, Generator):
            return self._conclude(result)
        self._conversation: Generator[object, object, object] = result
        return self._observe(None)

    def _observe(self, evidence: object) -> tuple[object, ...]:
        try:
            return (self._conversation.send(evidence),)
        except StopIteration as stop:
            conclusion = stop.value
        return self._conclude(conclusion)

    def _conclude(self, conclusion: object) -> tuple[object, ...]:
        if not isinstance(conclusion, tuple) or len(conclusion) != 2:
            raise TypeError(f"`run` must return (verdict, uncertainty); got {conclusion!r:.200}")
        return (*conclusion, self.measures)


class Clic(Component[clic.Task, clic.Conversation | clic.Conclusion]):
    """Admits that a hidden regime reverses the ranking of two actions."""

    ROLE, _TASK_KIND = "clic", "clic.task"


class Optic(Component[optic.Task, optic.Conversation | optic.Conclusion]):
    """Admits that a probe satisfies its contract."""

    ROLE, _TASK_KIND = "optic", "optic.task"


class Relic(Component[relic.Task, relic.Conversation | relic.Conclusion]):
    """Admits an action for each response of the probe."""

    ROLE, _TASK_KIND = "relic", "relic.task"


class Composer(Component[composer.Task, composer.Conversation | composer.Conclusion]):
    """RELIC on ALFWorld: admits a schema of stages."""

    ROLE, _TASK_KIND, _LADDER = "relic", "relic-schema.task", "alfworld"


class Monitor(Component[monitor.Task, monitor.Conversation | monitor.Conclusion]):
    """Admits that a deployed policy must be revoked."""

    ROLE, _TASK_KIND = "monitor", "monitor.task"


class DialUrl(Component[dial_url.Task, dial_url.Conversation | dial_url.Conclusion]):
    """Admits the type of a process."""

    ROLE, _TASK_KIND = "dial-url", "dial-url.task"


class Memory(Component[memory.MemoryTask, memory.Conversation | memory.Conclusion]):
    """DIAL-URL in `extend`: requests the episodes so far with `{}`, and proposes a model."""

    ROLE, _TASK_KIND, _LADDER = "dial-url", "extend.memory-task", "extend"


class ModelComponent(Component[_Task, _Result]):
    """A component of `extend` that concludes from the model of `Memory`, with no request."""

    @property
    def extension(self) -> memory.StateExtension:
        """The state extension that the current task is about. It has a `model`."""
        return cast(memory.StateExtension, self.upstream[0]["body"]["extension"]["extension"])


class Decisions(ModelComponent[decisions.DecisionsTask, decisions.Conclusion]):
    """CLIC in `extend`: finds the observations at which the best action depends on the history."""

    ROLE, _TASK_KIND, _LADDER = "clic", "extend.decisions-task", "extend"


class Probes(ModelComponent[probes.ProbesTask, probes.Conclusion]):
    """OPTIC in `extend`: finds the probe of each decision, and directs the next episodes."""

    ROLE, _TASK_KIND, _LADDER = "optic", "extend.probes-task", "extend"


class Planner(ModelComponent[planner.PlannerTask, planner.Conclusion]):
    """The planner of `extend`: finds the best policy with memory, and the best one without."""

    ROLE, _TASK_KIND, _LADDER = "planner", "extend.planner-task", "extend"


class Gate(Component[gate.GateTask, gate.Conversation | gate.Conclusion]):
    """RELIC in `extend`: admits that the policy with memory has the larger mean return."""

    ROLE, _TASK_KIND, _LADDER = "relic", "extend.gate-task", "extend"


class Draw(TypedDict):
    """The index of a world in its split, the seed of its parameters, and the seed of one sample."""

    index: int
    world: str
    sample: str


class World(SourceRecorder, ABC):
    """A simulator of regime worlds. Each result must depend only on the arguments and `settings`.

    Attributes:
        settings: The `world` settings table.
    """

    ROLE: ClassVar[str] = "world"

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings

    @abstractmethod
    def get_truth(self, draw: Draw) -> world.Truth:
        """Returns the ground truth, which only the evaluator receives."""

    @abstractmethod
    def sample_clic(self, draw: Draw, request: clic.Request) -> clic.Evidence:
        """Samples the episodes that CLIC requests."""

    @abstractmethod
    def sample_optic(self, draw: Draw, request: optic.Request) -> optic.Evidence:
        """Runs the scripts that OPTIC requests."""

    @abstractmethod
    def sample_relic(self, draw: Draw, request: relic.Request) -> relic.Evidence:
        """Runs the trials that RELIC requests."""

    def _respond(self, method: str, arguments: list[object]) -> object:
        return getattr(self, method)(*arguments)
