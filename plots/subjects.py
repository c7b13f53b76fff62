"""What a picture is of: the posterior behind a result, and one part of it by name."""

from collections.abc import Sequence
from typing import Any

from ..analytic import Posterior
from ..problems import Problem
from ..problems.labels import label
from ..problems.validation import shown
from ..solving import solve

NO_POSTERIOR = "The prior gives these data no probability, so there is no posterior."


def solved(result: Any, picture: str) -> Posterior:
    """The exact posterior: given, held by a check, or found for a problem."""
    if isinstance(result, Problem) or hasattr(result, "free_RVs"):
        result = solve(result)
    found = getattr(result, "posterior", result)
    if not isinstance(found, Posterior):
        raise unsuited(picture, "a problem, its exact posterior or a check that has one", result)
    return found


def position(name: Any, names: Sequence[str]) -> int:
    """Where a face, group or parameter lies among `names`."""
    if label(name) not in names:
        raise ValueError(f"{shown(name)} is not among {shown(list(names))}")
    return names.index(label(name))


def unsuited(picture: str, wanted: str, result: Any) -> ValueError:
    """The error for a result that this picture cannot show."""
    return ValueError(f"{picture} needs {wanted}, not this {type(result).__name__}")
