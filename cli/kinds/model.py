"""`model`: a user's own PyMC model, named as FILE.py:name."""

from typing import Any

from ...models.user import as_problem, is_model
from ...problems import Problem
from ...problems.density import DensityProblem
from ...problems.validation import shown
from ..data import Data
from ..request import Request
from ..user_code import UserCode
from .kind import ProblemKind, Stated


def load_model(name: str) -> Problem:
    """The model with this name, or the one that the function with this name returns."""
    code = UserCode(name, "model")
    found = code.load()
    if not is_model(found) and callable(found):
        with code.blamed("failed"):
            found = found()
    if not (is_model(found) or isinstance(found, DensityProblem)):
        raise ValueError(f"{name} gives {shown(found)}, which is not a pm.Model")
    return as_problem(found)


def _unnamed(request: Request, stated: Stated) -> Data:
    raise ValueError("there is no model: name it as FILE.py:name, before any --samples")


class _UserCodeKind(ProblemKind):
    """A kind whose FILE names an object in the user's code, and not a table."""

    def check_files(self, request: Request) -> None:
        if len(names := request["file"]) > 1:
            raise ValueError(f"name one model, not {names}; `obverse compare model` takes several")

    def from_files(self, paths: list[str], **given: Any) -> Data:
        return Data([load_model(paths[0])])


MODEL = _UserCodeKind("model", typed=(), table=(), model=(), from_typed=_unnamed)
