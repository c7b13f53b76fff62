"""The part of a PyMC model's prior that may not integrate to 1.

NUTS needs a density only up to a constant, so PyMC lets a model leave constants out. The evidence
needs them all.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from pymc.model.fgraph import fgraph_from_model, model_from_fgraph
from pytensor.graph import FunctionGraph
from pytensor.graph.traversal import ancestors

from ...problems.density import DensityProblem
from ..user import as_problem
from ..user.copies import transformed

_FLAT = ("Flat", "HalfFlat", "ICAR")
_FREEHAND = ("CustomDist", "Censored", "DiracDelta")
"""Written by hand, or with a point mass that NUTS never visits."""
_UP_TO_A_CONSTANT = ("CAR", "LKJ", "_LKJ")
"""Proper distributions whose density PyMC leaves unnormalised, by the start of their names."""


@dataclass(frozen=True)
class DoubtfulPart:
    """Some variables and Potentials of a model.

    Attributes
    ----------
    freehand
        Whether the user wrote some of its density. A mass other than 1 is then refused, since it
        may be a piece of likelihood. Otherwise it is a constant that PyMC left out.
    fault
        Why the prior is improper, as a clause, if that needs no integral.
    """

    model: Any
    names: tuple[str, ...]
    freehand: bool
    fault: str | None

    @property
    def described(self) -> str:
        """Its variables and Potentials, in words."""
        potentials = {potential.name for potential in self.model.potentials}
        return ", ".join(f"{'the Potential ' * (n in potentials)}{n!r}" for n in self.names)

    @cached_property
    def problem(self) -> DensityProblem:
        """The part and all that it depends on, as a model with no data."""
        return cast(DensityProblem, as_problem(transformed(self.model, self._cut_out)))

    def _cut_out(self, model: Any) -> Any:
        whole: Any
        whole, copies = fgraph_from_model(model)
        part: Any = FunctionGraph(outputs=[copies[model[name]] for name in self.names], clone=False)
        part._coords, part._dim_lengths = whole._coords, whole._dim_lengths
        return model_from_fgraph(part)


def doubtful_part(problem: DensityProblem) -> DoubtfulPart | None:
    """What may leave the prior unnormalised; None if nothing can."""
    model = problem.model
    kinds = {variable.name: _kinds(variable, model) for variable in model.free_RVs}
    flat, custom, scaled = (
        [name for name, own in kinds.items() if any(kind.startswith(starts) for kind in own)]
        for starts in (_FLAT, _FREEHAND, _UP_TO_A_CONSTANT)
    )
    names = dict.fromkeys([*problem.unnormalised, *problem.constraints, *custom, *scaled])
    if not names:
        return None

    reached = {variable.name for variable in ancestors(model.potentials)}
    fault = None
    if unbounded := [name for name in flat if name not in {*reached, *problem.constraints}]:
        fault = f"its prior is improper: it is flat in {', '.join(map(repr, unbounded))}"
    elif data := [variable.name for variable in model.observed_RVs if variable.name in reached]:
        fault = f"a Potential depends on the data in {data[0]!r}, and so is no normalised prior"
    elif model.potentials and not reached & {*kinds}:
        fault = f"the Potential {model.potentials[0].name!r} is a constant, which is not normalised"
    return DoubtfulPart(model, tuple(names), bool(model.potentials or custom), fault)


def _kinds(variable: Any, model: Any) -> set[str]:
    """A variable's distribution and the unnamed ones in it, such as a random walk's first value."""
    others = [other for other in model.basic_RVs if other is not variable]
    parts = (part for part in ancestors([variable], blockers=others) if part not in others)
    return {type(part.owner.op).__name__ for part in parts if part.owner}
