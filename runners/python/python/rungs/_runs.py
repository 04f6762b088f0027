"""Running rungs and ablations, and reading their packets back."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, TypedDict, Unpack

from rungs._call import (
    Names,
    Path,
    Result,
    decode_result,
    encode_options,
    run_interruptibly,
    wrap_list_options,
)
from rungs._external import Components, encode_components
from rungs._native import DATA_VARIABLE, InputError, Job, Packets


class Launch(TypedDict, total=False):
    """Options shared by `run` and `ablate`: the commands' flags, with `settings` for `--set`.

    `components` is a class from `rungs.components`, several of them, or a mapping from `ROLE` or
    `ROLE:NAME` to a class or a shell command.
    """

    out: Path | None
    replications: int | None
    seed: str | int | None
    settings: Mapping[str, Any]
    games: Path | None
    models: Path | Iterable[Path]
    threads: int
    keep: int
    resume: bool
    components: Components | None
    timeout: float


def run(*targets: Path, **launch: Unpack[Launch]) -> Result:
    """Runs ladders, rungs or registration files; with no target, every ladder.

    Nothing is saved unless `out` is a new run directory. After Ctrl-C, `resume=True` resumes it.

    Returns:
        A dict with `rungs` (each with `id`, `outcome`, `exploratory` and `metrics`) and `folder`.
    """
    return _run_job(launch, lambda job: job.run([os.fspath(target) for target in targets]))


def ablate(
    rung: Path,
    *,
    swap: Mapping[str, Names] | None = None,
    remove: Names | None = None,
    bypass: Names | None = None,
    shuffle_rewards: bool = False,
    force_null: bool = False,
    vary: Mapping[str, Iterable[Any]] | None = None,
    sweep: Literal["grid", "paired", "one-at-a-time"] | None = None,
    base: str | None = None,
    measures: Names | None = None,
    metrics: Mapping[str, str] | None = None,
    **launch: Unpack[Launch],
) -> Result:
    """Runs variations of one arm of `rung`, and compares each with it on the same random streams.

    Args:
        rung: A rung's id, a registration file, or an ablation file with no further changes.
        swap: The variants to substitute for each component, with one arm per variant.
        remove: The components to remove, with one arm per component.
        bypass: The components whose gate to skip, with one arm per component.
        metrics: The expression of each additional metric to compare, by name.
        vary: The values to sweep for each setting, such as "relic.batch". `sweep` combines them.

    Returns:
        The same structure as `run`. The paired differences are the rung's `endpoints`.
    """
    changes = {
        "swap": {
            component: [variants] if isinstance(variants, str) else variants
            for component, variants in (swap or {}).items()
        },
        "shuffle_rewards": shuffle_rewards,
        "force_null": force_null,
        "vary": vary,
        "sweep": sweep,
        "base": base,
        "bypass": [bypass] if isinstance(bypass, str) else bypass,
        "metrics": [{"name": name, "expression": text} for name, text in (metrics or {}).items()],
        **wrap_list_options({"remove": remove, "measures": measures}),
    }
    if os.path.isfile(rung) and not any(changes.values()):
        return _run_job(launch, lambda job: job.ablate_file(rung))
    return _run_job(launch, lambda job: job.ablate(encode_options(rung=rung, **changes)))


def register(file: Path, *, components: Components | None = None) -> Result:
    """Locks the registration `file`, with the fingerprints of `components`, in `rungs.lock`."""
    return _run_job({"components": components}, lambda job: job.register(file))


def diff(
    run_a: Path | Mapping[str, Any], run_b: Path | Mapping[str, Any], *, measures: Names = ()
) -> Result:
    """Compares two run directories, or the results of two runs that were given `out`.

    Returns:
        A dict with `rungs`, each with the changed `settings` and the `differences` of B minus A.
    """
    directories = (_get_directory(run_a), _get_directory(run_b))
    names = [measures] if isinstance(measures, str) else list(measures)
    return _run_job({}, lambda job: job.diff(directories, names))


def packets(
    run: Path | Mapping[str, Any], *, rung: str | None = None, kind: str | None = None
) -> Iterator[dict[str, Any]]:
    """Lazily yields the packets of `run` as plain dicts, each after its parents.

    Args:
        run: A run directory, or the result of a run that was given `out`.
        rung: Yield only the packets of this rung.
        kind: Yield only the packets of this kind, such as "relic.verdict".
    """
    decoded = map(json.loads, Packets(_get_directory(run), rung))
    return (packet for packet in decoded if kind in (None, packet["kind"]))


def _get_directory(run: Path | Mapping[str, Any]) -> Path:
    directory: Path | None = run["folder"] if isinstance(run, Mapping) else run
    if directory is None:
        raise InputError("this run saved no packets: pass an output directory with out=")
    return directory


def _run_job(launch: Launch, work: Callable[[Job], tuple[str, str]]) -> Result:
    seed = launch.get("seed")
    options = wrap_list_options(launch) | {
        "components": None,
        "seed": None if seed is None else str(seed),
        "games": launch.get("games") or os.environ.get(DATA_VARIABLE) or None,
    }
    job = Job(encode_options(**options), encode_components(launch.get("components")))
    return decode_result(run_interruptibly(lambda: work(job), job.stop))
