"""Diagnose what an agent's model lacks, and admit extensions only through preregistered gates.

Each function returns the dict that its command prints under `--json`. `rungs.alfworld` has the
ALFWorld environments, and `rungs.gym` the wrappers that apply a state extension.
"""

from rungs._admit import Gate, admit, compare
from rungs._augment import augment
from rungs._call import Result
from rungs._conform import conform, serve
from rungs._diagnose import diagnose
from rungs._extend import ExtendResult, extend
from rungs._native import Fault, InputError, __version__
from rungs._policy import Policy, load_policy
from rungs._runs import ablate, diff, packets, register, run

__all__ = [
    "ExtendResult",
    "Fault",
    "Gate",
    "InputError",
    "Policy",
    "Result",
    "__version__",
    "ablate",
    "admit",
    "augment",
    "compare",
    "conform",
    "diagnose",
    "diff",
    "extend",
    "load_policy",
    "packets",
    "register",
    "run",
    "serve",
]
