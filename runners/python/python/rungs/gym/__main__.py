"""Serves a Gymnasium environment to `rungs extend`, with one line of JSON per request."""

import argparse
import json
import os
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, TextIO

from rungs._native import Fault, InputError

if TYPE_CHECKING:
    from rungs.gym._finite import FiniteEnvironment


def _reserve_streams() -> tuple[TextIO, TextIO]:
    """Returns private copies of stdin and stdout, which even native code then cannot reach."""
    requests = os.fdopen(os.dup(0), encoding="utf-8")
    responses = os.fdopen(os.dup(1), "w", encoding="utf-8")
    with open(os.devnull, "rb") as empty_input:
        os.dup2(empty_input.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, responses


def _create_environment(name: str, resources: ExitStack) -> "FiniteEnvironment":
    try:
        from rungs.gym._checked import CheckedEnvironment
        from rungs.gym._finite import FiniteEnvironment
    except ImportError as error:
        raise InputError(f"{error}; run `{sys.executable} -m pip install gymnasium`") from None
    # The client enforces the timeout.
    return FiniteEnvironment(resources.enter_context(CheckedEnvironment(name, None)))


def _handle_request(environment: "FiniteEnvironment", request: Any) -> dict[str, Any]:
    match request:
        case {"request": "spaces"}:
            return environment.describe_spaces()
        case {"request": "reset", "seed": int(seed)}:
            return {"observation": environment.reset(seed)}
        case {"request": "step", "action": action}:
            keys = ("observation", "reward", "terminated", "truncated")
            return dict(zip(keys, environment.step(action), strict=True))
    raise InputError(f"invalid request: {request}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m rungs.gym", description=__doc__)
    parser.add_argument("id", help="a Gymnasium id, or MODULE:ID to import MODULE first")
    name = parser.parse_args().id
    requests, responses = _reserve_streams()
    environment = None
    with requests, responses, ExitStack() as resources:
        for line in requests:
            try:
                environment = environment or _create_environment(name, resources)
                response = _handle_request(environment, json.loads(line))
            except (Fault, ValueError) as error:
                response = {"error": str(error)}
            print(json.dumps(response), file=responses, flush=True)


if __name__ == "__main__":
    main()
