"""`rungs.extend`."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

from rungs._call import Path, Result, encode_options, run_interruptibly
from rungs._external import Components, encode_components
from rungs._native import InputError, Job, is_model_name
from rungs._policy import Policy, StoredPolicy
from rungs._progress import ProgressLine


class ExtendResult(Result):
    """The JSON values of a run, and its `policy`.

    That is the admitted policy, or else the memoryless one. With a learner, it is the one that
    scored highest among those that this call trained, and None if there are none.
    """

    def __init__(self, response: tuple[str, str], policy: Policy | None) -> None:
        super().__init__(json.loads(response[0]), response[1])
        self.policy = policy


def extend(
    environment: Any,
    *,
    steps: int | None = None,
    seed: int | str = 0,
    discount: float | None = None,
    horizon: int | None = None,
    out: Path | None = None,
    resume: bool = False,
    timeout: float | None = 30,
    progress: bool | None = None,
    gate_steps: int | None = None,
    settings: Mapping[str, Any] | None = None,
    components: Components | None = None,
    learner: Callable[[Any, int], Any] | None = None,
    episodes: int | None = None,
    max_seeds: int | None = None,
    level: float | None = None,
) -> ExtendResult:
    """Finds the memory that an agent lacks, and admits it if it raises the return.

    Args:
        environment: A `.pomdp` path, a built-in name, a Gymnasium id, a Gymnasium environment, or a
            function that returns one.
        steps: The budget of discovery; with `learner`, the steps of the random rollouts.
        seed: The root of every random seed.
        discount: The discount factor of the returns; with `learner`, 1 by default.
        horizon: The maximum number of steps of an episode.
        out: The run directory to create.
        resume: Whether to continue an unfinished run in `out`.
        timeout: The seconds that a call of a Gymnasium environment may take. To enforce it, the
            environment runs on a thread of its own. None disables both.
        progress: Whether to print progress on stderr; by default, in a terminal or a notebook.
        gate_steps: The budget of the gate. Like `settings` (`--set`) and `components`, it applies
            only without `learner`.
        learner: A function of a Gymnasium environment and a seed that trains a policy. It returns a
            function from an observation to an action, or an object with Stable-Baselines3's
            `predict`. It is required if the observation or the action is continuous.
        episodes: With `learner`, the evaluation episodes of each trained policy.
        max_seeds: With `learner`, the maximum number of training seeds of each arm.
        level: With `learner`, one minus the probability of a false admission.

    Returns:
        A dict with `decision`, `reason`, `returns`, `extension` and `directory`, which also has the
        attribute `policy`.

    Raises:
        Fault: If the environment raises, hangs or returns an invalid value, or the learner fails.
    """
    finite_options = {"gate_steps": gate_steps, "settings": settings, "components": components}
    learner_options = {"episodes": episodes, "max_seeds": max_seeds, "level": level}
    for name, value in (learner_options if learner is None else finite_options).items():
        if value is not None:
            condition = "with" if learner is None else "without"
            raise InputError(f"`{name}` applies only {condition} `learner`")
    if timeout is not None and not 0 < timeout <= 1e6:
        raise InputError(f"`timeout` must be None, or seconds in (0, 1000000]; got {timeout}")
    options = {"steps": steps, "seed": str(seed), "discount": discount, "horizon": horizon}
    is_model = isinstance(environment, os.PathLike) or (
        isinstance(environment, str) and is_model_name(environment)
    )
    line = ProgressLine(progress)
    try:
        if learner is None:
            launch = encode_options(out=out, resume=resume, timeout=timeout, settings=settings)
            job = Job(launch, encode_components(components))
            encoded = encode_options(**options, gate_steps=gate_steps)
            if is_model:
                return _extend_finite(job, encoded, os.fsdecode(environment), job.stop, line)
            return _extend_gymnasium(job, encoded, environment, timeout, line)
        if is_model:
            raise InputError(f"`learner` requires a Gymnasium environment; got {environment}")
        # Gymnasium is optional, so it is imported only here.
        from rungs.gym._learner import LearnerJob

        learner_job = LearnerJob(environment, learner, timeout, line)
        return ExtendResult(*learner_job.run_requests(options | learner_options, out, resume))
    finally:
        line.finish_line()


def _extend_gymnasium(
    job: Job, options: str, source: Any, timeout: float | None, line: ProgressLine
) -> ExtendResult:
    from rungs.gym._checked import CheckedEnvironment
    from rungs.gym._finite import FiniteEnvironment

    with closing(CheckedEnvironment(source, timeout)) as environment:

        def stop_job() -> None:
            job.stop()
            environment.abort_calls()

        return _extend_finite(job, options, FiniteEnvironment(environment), stop_job, line)


def _extend_finite(
    job: Job, options: str, source: object, stop: Callable[[], None], line: ProgressLine
) -> ExtendResult:
    def report_progress(step_count: int, budget: int) -> None:
        if step_count <= budget:
            line.update_line(f"learning: {step_count:,} of {budget:,} steps")
        else:
            line.update_line(f"gate: {step_count - budget:,} steps")

    response, runner = run_interruptibly(lambda: job.extend(source, options, report_progress), stop)
    return ExtendResult(response, StoredPolicy(runner))
