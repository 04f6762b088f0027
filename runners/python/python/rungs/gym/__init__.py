"""Gymnasium wrappers that add a state extension to the observations of a live environment.

They run the same native code as `rungs.augment`, so online and offline values are equal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["AugmentObservation", "LearnerObservation", "VectorAugmentObservation"]

if TYPE_CHECKING:
    from rungs.gym._encoded import LearnerObservation
    from rungs.gym._wrappers import AugmentObservation, VectorAugmentObservation
else:
    # `python -m rungs.gym` must start without Gymnasium, in order to report that it is missing.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = "_encoded" if name == "LearnerObservation" else "_wrappers"
        return getattr(import_module(f"{__name__}.{module}"), name)
