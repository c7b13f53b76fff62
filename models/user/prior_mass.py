"""What keeps a PyMC model's prior from integrating to 1.

NUTS needs a density only up to a constant, so PyMC leaves some out: K! for K ordered values, the
mass that a bounding transform cuts off, and those of CAR and, in PyMC 5, of LKJ. The evidence is
that of the normalised prior, and needs them all.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pymc.distributions.multivariate import LKJCorrRV, _LKJCholeskyCovRV
from pymc.distributions.transforms import Ordered, _default_transform
from pymc.model.fgraph import fgraph_from_model, model_from_fgraph
from pytensor.graph import FunctionGraph
from pytensor.graph.traversal import ancestors
from scipy.special import betaln

from ...problems import InputError, Problem
from ...problems.problem import LogMass
from ..backend.graphs import in_doubles
from ..backend.load import pm
from .graphs.copies import transformed
from .graphs.editing import evaluated, is_random
from .structure.families import (
    IMPROPER,
    NORMALISED,
    POSITIVE,
    UP_TO_A_CONSTANT,
    family,
    is_known,
    parts,
)

Integrate = Callable[[Problem], LogMass]

_CRITICAL = 4.0
"""Standard errors by which a prior's estimated mass may miss 1. A normal error does so 6 times in
100,000."""
_SINGLE_PRECISION = 1e-5
"""What a constant typed into a Potential may be off by. Single precision holds a log constant of up
to about 100 this closely."""


class PriorMass:
    """A model's free variables and Potentials, sorted by what is known of their integrals."""

    def __init__(self, problem: Any) -> None:
        self._problem = problem
        model = problem.model
        variables = set(model.basic_RVs)
        made_of = {rv.name: list(parts(rv, variables)) for rv in model.free_RVs}

        def having(test: Callable[[Any], bool]) -> list[str]:
            return [name for name, found in made_of.items() if any(map(test, found))]

        self.flat = having(lambda part: family(part) in IMPROPER)
        self.unknown = having(lambda part: not is_known(part))
        """The variables whose density someone else wrote."""
        self.scaled = having(lambda part: family(part) in UP_TO_A_CONSTANT)
        self._reads = {
            potential.name: {each.name for each in ancestors([potential]) if each in variables}
            for potential in model.potentials
        }

    def log_omitted(self, integrate: Integrate) -> LogMass:
        """The log of the constant by which PyMC's own distributions miss a mass of 1.

        What the user wrote may be a piece of likelihood, and so is never divided out. But it may
        supply the constant, and then none is missing.
        """
        omitted = self._log_mass(self._omitting(), integrate)
        if omitted[0] == math.inf:  # an improper prior has no constant to restore
            omitted = self._log_mass([n for n in self._omitting() if self._formula(n)], integrate)
        may_be_supplied = omitted[0] != 0 and self._reads and not self._reading_data()
        if may_be_supplied and _matches(self._log_mass(self._doubtful(), integrate), 0.0):
            return 0.0, 0.0
        return omitted

    def require_proper(self, integrate: Integrate) -> None:
        """Raise `InputError`, with the cause as a clause, unless `log_omitted` normalises it."""
        shaped = set(self._problem.constraints).union(*self._reads.values())
        unbounded = [name for name in self.flat if name not in shaped]
        if unbounded:
            names = ", ".join(map(repr, unbounded))
            raise InputError(f"its prior is improper: it is flat in {names}")
        for name in self._reading_data():
            raise InputError(f"the Potential {name!r} reads the data, and is no normalised prior")
        if not (self.flat or self.unknown or self._reads):
            return

        doubtful = [name for name in self._doubtful() if self._formula(name) is None]
        cause = ", ".join(f"the Potential {n!r}" if n in self._reads else repr(n) for n in doubtful)
        value, se = self._log_mass(self._doubtful(), integrate)
        if not math.isfinite(value):
            how = "is improper" if value > 0 else "may be improper: it could not be integrated"
            raise InputError(f"its prior, given {cause}, {how}")
        omitted, omitted_se = self.log_omitted(integrate)
        if not _matches((value, math.hypot(se, omitted_se)), omitted):
            raise InputError(
                f"its prior is improper, or not normalised: given {cause}, it integrates to "
                f"exp({value - omitted:.4g}), and not to 1. A likelihood belongs in an observed "
                "variable, and a bound in pm.Truncated"
            )

    def _omitting(self) -> list[str]:
        """The variables of PyMC's own whose densities lack a constant."""
        problem = self._problem
        names = dict.fromkeys([*problem.constraints, *self.scaled])
        endless = [n for n in self.flat if np.isinf(problem.bounds[:, problem.columns(n)]).any()]
        return [name for name in names if name not in self.unknown and name not in endless]

    def _doubtful(self) -> list[str]:
        """Every term that is not known to integrate to 1."""
        variables = [*self.flat, *self.unknown, *self._problem.constraints, *self.scaled]
        return [*dict.fromkeys(variables), *self._reads]

    def _reading_data(self) -> list[str]:
        return [name for name, read in self._reads.items() if read & set(self._problem.observed)]

    def _log_mass(self, names: list[str], integrate: Integrate) -> LogMass:
        """The integral of these terms: by formula where there is one, and otherwise numerically."""
        formulas = {name: self._formula(name) for name in names}
        known = {name: mass for name, mass in formulas.items() if mass is not None}
        others = [name for name in names if name not in known]
        value, se = 0.0, 0.0
        if others:
            model = transformed(self._problem.model, partial(_cut_out, others))
            part = type(self._problem)(model, as_written=True)
            known = {name: mass for name, mass in known.items() if name not in part.shapes}
            value, se = integrate(part)
        return value + sum(known.values()), se

    def _formula(self, name: str) -> float | None:
        """The log integral of one term, where a formula gives it."""
        model = self._problem.model
        variable = model[name]
        if name in self._reads:
            return None if self._reads[name] else float(evaluated(variable).sum())
        if name not in self._problem.constraints:
            return _lkj_log_mass(variable)
        transform = model.rvs_to_transforms[variable]
        if _is_ordered_sample(variable, transform) and name not in self.flat + self.unknown:
            # Identically distributed values are as likely to fall in any one order.
            *rows, length = self._problem.shapes[name]
            return -math.lgamma(length + 1) * math.prod(rows)
        return None


def _matches(found: LogMass, expected: float) -> bool:
    value, se = found
    return abs(value - expected) <= _CRITICAL * se + _SINGLE_PRECISION


def _cut_out(names: list[str], model: Any) -> Any:
    """These variables and Potentials, with all that they depend on."""
    whole: Any
    whole, copies = fgraph_from_model(model)
    part: Any = FunctionGraph(outputs=[copies[model[name]] for name in names], clone=False)
    part._coords, part._dim_lengths = whole._coords, whole._dim_lengths
    return model_from_fgraph(part)


def _is_ordered_sample(variable: Any, transform: Any) -> bool:
    """Whether ordering is all that constrains entries that are independent and alike."""
    op = variable.owner.op
    if family(variable) not in NORMALISED or op.ndim_supp or op.signature is None:
        return False
    default = type(_default_transform(op, variable))
    added = [t for t in getattr(transform, "transform_list", [transform]) if type(t) is not default]
    if [type(each) for each in added] != [Ordered] or added[0].positive:
        return False
    return all(x.type.shape[-1:] in ((), (1,)) for x in op.dist_params(variable.owner))


def _lkj_log_mass(variable: Any) -> float | None:
    """PyMC's density at the identity over the true one (Lewandowski et al. 2009, equation 16)."""
    if family(variable) not in (LKJCorrRV, _LKJCholeskyCovRV):
        return None
    n, eta, *scales = variable.owner.op.dist_params(variable.owner)
    if not all(family(each) in POSITIVE for each in scales):
        return None
    size = int(evaluated(n).item())
    # Only PyMC 6 takes a random eta, and its constant is right at every value.
    shape = 2.0 if any(map(is_random, ancestors([eta]))) else float(evaluated(eta).item())
    k = np.arange(1, size)
    alpha = shape + (k - 1) / 2
    log_volume = k @ ((2 * shape - 2 + k) * np.log(2) + betaln(alpha, alpha))
    return float(_lkj_at_identity(size, shape, bool(scales)) + log_volume)


def _lkj_at_identity(size: int, eta: float, has_scales: bool) -> float:
    """PyMC's log density of the correlations, where they are all 0."""
    with in_doubles():
        if has_scales:
            scales = pm.Exponential.dist(np.float64(1), shape=size)
            packed = pm.LKJCholeskyCov.dist(np.float64(eta), size, scales, compute_corr=False)
            # Each scale is 1, where its log density is −1.
            return float(evaluated(pm.logp(packed, np.eye(size)[np.tril_indices(size)]))) + size
        variable = pm.LKJCorr.dist(n=size, eta=np.float64(eta))
        # PyMC 6 holds the matrix's Cholesky factor, and PyMC 5 the entries above its diagonal.
        identity = np.eye(size) if variable.ndim == 2 else np.zeros(size * (size - 1) // 2)
        return float(evaluated(pm.logp(variable, identity)))
