"""`rungs.diagnose`."""

from typing import Any

from rungs import _native
from rungs._call import Path, Result, decode_result, encode_options, run_interruptibly
from rungs._log import convert_log


def diagnose(
    log: Any = None,
    *,
    observation: Any = None,
    action: Any = None,
    reward: Any = None,
    next_observation: Any = None,
    episode: Any = None,
    done: Any = None,
    step: Any = None,
    time: Any = None,
    duration: Any = None,
    lags: int | None = None,
    level: float | None = None,
    memory_threshold: float | None = None,
    episode_threshold: float | None = None,
    duration_threshold: float | None = None,
    duration_tolerance: float | None = None,
    extension: Path | None = None,
    **read_options: Any,
) -> Result:
    """Tests whether logged episodes are an MDP and, if not, reports what the model lacks.

    Args:
        log: One or more paths, a Minari dataset or its id, a pandas, Polars or Arrow table, a dict
            of arrays, or a list of dicts. Each row is a step, unless the arrays have a second axis
            of environments or of time.
        observation: With `log`, the name or names of its observation columns, if they are not
            default aliases. Without `log`, the array itself, with steps along its first axis. The
            other roles, from `action` to `duration`, are specified in the same way.
        lags: The maximum lag, in steps, to scan for memory. This and the other settings have the
            meanings and defaults of the flags of `rungs diagnose`.
        extension: A file to write the state extension to.
        read_options: That command's other flags, such as `ignore`, `discrete` or `separator`.

    Returns:
        `type` is "mdp", "pomdp", "smdp", "posmdp" or "abstain". `extension` lists the features that
        repair the state; pass the complete result to `rungs.augment` to apply them.
    """
    roles = {
        "observation": observation,
        "action": action,
        "reward": reward,
        "next_observation": next_observation,
        "episode": episode,
        "done": done,
        "step": step,
        "time": time,
        "duration": duration,
    }
    if log is None:
        if observation is None:
            raise _native.InputError("diagnose needs a log, or an array as observation")
        log, roles = {role: array for role, array in roles.items() if array is not None}, {}
    settings = encode_options(
        lags=lags,
        level=level,
        memory_threshold=memory_threshold,
        episode_threshold=episode_threshold,
        duration_threshold=duration_threshold,
        duration_tolerance=duration_tolerance,
    )
    source, options = convert_log(log, roles | read_options)
    return decode_result(
        run_interruptibly(lambda: _native.diagnose(source, options, settings, extension))
    )
