"""What is known of a distribution from its class.

A property holds only for the classes that are listed here. The match is exact, since a subclass
may have any density, and a class's name says nothing.
"""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pymc.distributions.custom import CustomSymbolicDistRV
from pymc.distributions.distribution import PartialObservedRV
from pymc.distributions.mixture import _HurdleRV
from pymc.distributions.multivariate import LKJCorrRV, _LKJCholeskyCovRV
from pymc.distributions.truncated import TruncatedRV
from pytensor.graph.traversal import ancestors
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.random.op import RandomVariable

from ...backend.load import pm
from ..graphs.editing import is_random


def classes(*distributions: Any) -> frozenset[type]:
    """The classes of the operations that these PyMC distributions put in a graph."""
    found = {each.rv_type for each in distributions}
    found |= {type(each.rv_op) for each in distributions if isinstance(each.rv_op, RandomVariable)}
    return frozenset(found)


POSITIVE = classes(
    pm.Beta, pm.Exponential, pm.Gamma, pm.HalfCauchy, pm.HalfNormal, pm.HalfStudentT,
    pm.InverseGamma, pm.Kumaraswamy, pm.LogNormal, pm.Pareto, pm.PolyaGamma, pm.Rice, pm.Wald,
    pm.Weibull,
)  # fmt: skip
"""Normalised densities with no mass below 0."""
_OTHER_DENSITIES = classes(
    pm.AsymmetricLaplace, pm.Cauchy, pm.Dirichlet, pm.ExGaussian, pm.Gumbel, pm.Interpolated,
    pm.KroneckerNormal, pm.Laplace, pm.Logistic, pm.MatrixNormal, pm.Moyal, pm.MvNormal,
    pm.MvStudentT, pm.Normal, pm.SkewNormal, pm.SkewStudentT, pm.StickBreakingWeights, pm.StudentT,
    pm.Triangular, pm.TruncatedNormal, pm.Uniform, pm.VonMises, pm.Wishart, pm.ZeroSumNormal,
)  # fmt: skip
_MASSES = classes(
    pm.Bernoulli, pm.BetaBinomial, pm.Binomial, pm.Categorical, pm.DiracDelta,
    pm.DirichletMultinomial, pm.DiscreteUniform, pm.DiscreteWeibull, pm.Geometric,
    pm.HyperGeometric, pm.Multinomial, pm.NegativeBinomial, pm.Poisson,
)  # fmt: skip
_COMPOUND = classes(
    pm.AR, pm.Censored, pm.EulerMaruyama, pm.GARCH11, pm.Mixture, pm.RandomWalk, pm.Truncated
) | {_HurdleRV, PartialObservedRV}
"""These are normalised if the distributions that they are made from are."""

NORMALISED = POSITIVE | _OTHER_DENSITIES | _MASSES | _COMPOUND
UP_TO_A_CONSTANT = classes(pm.CAR) | {LKJCorrRV, _LKJCholeskyCovRV}
"""Proper, but not normalised by every version of PyMC."""
IMPROPER = classes(pm.Flat, pm.HalfFlat, pm.ICAR)

_NOWHERE_CONSTANT = {
    ps.Abs, ps.Add, ps.ArcCos, ps.ArcCosh, ps.ArcSin, ps.ArcSinh, ps.ArcTan, ps.ArcTanh, ps.Cosh,
    ps.Erf, ps.Erfc, ps.Erfcx, ps.Exp, ps.Exp2, ps.Expm1, ps.Identity, ps.Log, ps.Log1mexp,
    ps.Log1p, ps.Log2, ps.Log10, ps.Mul, ps.Neg, ps.Pow, ps.Reciprocal, ps.Sigmoid, ps.Sinh,
    ps.Softplus, ps.Sqr, ps.Sqrt, ps.Sub, ps.Tanh, ps.TrueDiv,
}  # fmt: skip
"""A function that is constant on no interval takes a density to a density, with no point mass."""


def family(variable: Any) -> type:
    """The class of the operation that makes a variable."""
    return type(variable.owner.op)


def is_continuous(variable: Any) -> bool:
    """Whether it is held in floating point, and not as whole numbers."""
    return bool(variable.dtype.startswith("float"))


def is_derived(variable: Any) -> bool:
    """Whether PyMC works its density out from a graph, as for `pm.CustomDist(dist=...)`."""
    op = variable.owner.op
    return isinstance(op, CustomSymbolicDistRV) and bool(op.inline_logprob)


def is_known(variable: Any) -> bool:
    """Whether its density is PyMC's own, and not one that someone else wrote."""
    return family(variable) in NORMALISED | UP_TO_A_CONSTANT | IMPROPER or is_derived(variable)


def parts(variable: Any, others: Collection[Any] = ()) -> Iterator[Any]:
    """A distribution and all those that it is made from, such as a mixture's components.

    `others` are the variables of its model, which are its parameters and not its parts.
    """
    yield variable
    op, inputs = variable.owner.op, variable.owner.inputs
    if type(op) is TruncatedRV:
        yield from parts(untruncated(variable), others)
        return
    sources = [*inputs, *op.inner_outputs] if is_derived(variable) else inputs
    for source in _nearest_distributions(sources, others):
        yield from parts(source, others)


def untruncated(variable: Any) -> Any:
    """The distribution that `pm.Truncated` cuts. Its last two inputs are the bounds."""
    node = variable.owner
    return node.op.base_rv_op.make_node(*node.inputs[:-2]).default_output()


def point_masses(part: Any) -> list[Any] | None:
    """The values to which one of `parts` gives a probability of their own.

    There are none for a density. The result is None if there may be some that cannot be listed.
    """
    if family(part) in classes(pm.Censored):
        return [bound for bound in part.owner.inputs[1:] if not _is_infinite(bound)]
    if family(part) in classes(pm.DiracDelta):
        return [part.owner.inputs[-1]]
    if not is_continuous(part):
        return None
    if isinstance(part.owner.op, CustomSymbolicDistRV) and _may_pile_up(part.owner.op):
        return None
    return []


def _nearest_distributions(graphs: list[Any], others: Collection[Any]) -> Iterator[Any]:
    """The distributions that these graphs draw from directly, within their loops too."""
    found = {each for each in ancestors(graphs, blockers=others) if is_random(each)}
    for each in ancestors(graphs, blockers=[*others, *found]):
        if each in others or not each.owner:
            continue
        if each in found:
            if isinstance(each.type, pt.TensorType):  # its other output is a generator
                yield each
        elif hasattr(each.owner.op, "inner_outputs"):
            yield from _nearest_distributions(each.owner.op.inner_outputs, ())


def _may_pile_up(op: Any) -> bool:
    """Whether an inner graph passes its draws through a function such as clip or round."""
    for variable in ancestors(op.inner_outputs):
        if not variable.owner or is_random(variable):
            continue
        inner = variable.owner.op
        if hasattr(inner, "inner_outputs") and _may_pile_up(inner):
            return True
        if isinstance(inner, Elemwise) and type(inner.scalar_op) not in _NOWHERE_CONSTANT:
            widens = type(inner.scalar_op) is ps.Cast and is_continuous(variable)
            if not widens and list(_nearest_distributions([variable], ())):
                return True
    return False


def _is_infinite(bound: Any) -> bool:
    return isinstance(bound, pt.TensorConstant) and bool(np.isinf(bound.data).all())
