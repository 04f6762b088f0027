"""Testing and serving one external component."""

import contextlib
import sys
from collections.abc import Mapping
from typing import Any

from rungs._call import Result, decode_result, encode_options, run_interruptibly
from rungs._external import Components, Definition, encode_components
from rungs._native import Job
from rungs.components import Component


def conform(
    component: Components,
    *,
    settings: Mapping[str, Any] | None = None,
    budget: int | None = None,
    worlds: int | None = None,
    ladder: str | None = None,
    composer: bool = False,
    timeout: float | None = None,
) -> Result:
    """Runs the conformance suite of the role of `component`: a class, or `{role: command}`.

    Args:
        settings: The role's settings table.
        budget: The task's budget, in the role's unit.
        worlds: The number of worlds of each kind.
        ladder: The ladder whose role a command implements, such as `extend`. A class has its own.
        composer: Whether a command for `relic` is ALFWorld's schema composer.
        timeout: The timeout for each response of a command, in seconds.

    Raises:
        Fault: If a check fails.
    """
    definitions = encode_components(component)
    job = Job(encode_options(timeout=timeout), definitions)
    ladder = ladder or get_class_ladder(definitions)
    options = encode_options(
        settings=settings, budget=budget, worlds=worlds, ladder=ladder, composer=composer
    )
    return decode_result(run_interruptibly(lambda: job.conform(options), job.stop))


def serve(component: type[Component[Any, Any]]) -> None:
    """Serves `component` on stdin and stdout, for `--component`. What it prints goes to stderr."""
    with contextlib.redirect_stdout(sys.stderr):
        Job("{}", encode_components(component)).serve()


def get_class_ladder(definitions: list[Definition]) -> str | None:
    """Returns the ladder of the only class in `definitions`, if its role's name is ambiguous."""
    match definitions:
        case [(_, (type() as component, _))] if issubclass(component, Component):
            return component._LADDER
    return None
