"""What every exact posterior offers: to its user, and to the checks that judge other answers."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import methodcaller
from typing import Any

import numpy as np

from ..display import Block, Result, interval, number
from ..problems import Array
from ..problems.faces import aligned, is_named, per_face
from ..problems.validation import real
from .distributions.distribution import Distribution
from .distributions.scores import Observed

Values = dict[str, Array]
"""Points of the parameter space: an array for each variable, with one row a point."""

MAX_ROWS = 50
"""Printed tables stop here. `to_dict` and exported tables hold every row."""


class NoPosterior(ValueError):
    """The prior gives the data no probability."""

    def __init__(self, problem: object) -> None:
        super().__init__(
            f"{problem} The prior gives these data no probability: "
            "the evidence is 0, and there is no posterior."
        )


class NoExactAnswer(ValueError):
    """The exact side has no method for this problem, or could not vouch for its result."""


@dataclass(frozen=True)
class Coordinate:
    """One scalar of the parameter, with its exact marginal distribution."""

    label: str
    variable: str
    index: tuple[int, ...]
    marginal: Distribution
    predicts: bool = True
    """Whether its mean is the probability of an outcome on the next trial."""


class Posterior(Result):
    """An exact posterior. For a die or groups, results are arrays in the order given.

    Arguments such as `x` and `q` broadcast against that last axis, as in SciPy.
    """

    problem: Any
    log_evidence: float
    """log P(counts), with the binomial or multinomial coefficient, as PyMC defines it."""
    evidence_error: float = 0.0
    """An estimate of the error in `log_evidence`, where that is more than rounding."""

    @property
    @abstractmethod
    def marginals(self) -> Sequence[Distribution]:
        """The distribution of each face, group or parameter."""

    @property
    @abstractmethod
    def method(self) -> str:
        """How the answer was computed: "closed form" or "quadrature"."""

    @abstractmethod
    def coordinates(self) -> list[Coordinate]:
        """Every scalar that a sampler draws."""

    @abstractmethod
    def probes(self) -> Values:
        """Points across the posterior, in its tails and at its edges."""

    @abstractmethod
    def log_density(self, values: Values) -> Array:
        """The joint log density at each point; at a point mass, the log of that mass."""

    @abstractmethod
    def columns(self, mass: float = 0.95) -> dict[str, Any]:
        """The summary as the columns of a table, unrounded."""

    @abstractmethod
    def blocks(self, mass: float = 0.95) -> list[Block]:
        """The summary for reading, with intervals of this mass."""

    @abstractmethod
    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        """The summary as plain values, with intervals of this mass."""

    def dependence(
        self, draws: Mapping[str, Observed], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        """Series with mean 0 and variance 1 if the draws have the right joint distribution.

        `scores` holds the normal scores of each coordinate. Each key says what its series tests.
        """
        return {}

    def broken_constraint(self, draws: Mapping[str, Observed]) -> str | None:
        """A sentence on a rule that ties the coordinates together and that the draws break."""
        return None

    def closed_form_gap(self) -> float | None:
        """How far two exact methods are apart, where both apply."""
        return None

    def require(self) -> None:
        """Raise `NoPosterior` if the evidence is 0."""
        if self.log_evidence == -np.inf:
            raise NoPosterior(self.problem)

    @property
    def _single(self) -> Distribution | None:
        """One distribution that answers for all the marginals at once, if there is one."""
        return None

    def mean(self) -> Any:
        """The posterior mean, which is also the probability on the next trial."""
        return self._each("mean")

    def std(self) -> Any:
        """The posterior standard deviation."""
        return self._each("std")

    def var(self) -> Any:
        """The posterior variance."""
        return self._each("var")

    def median(self) -> Any:
        """The posterior median."""
        return self._each("median")

    def logpdf(self, x: Any) -> Any:
        """The log density."""
        return self._each("logpdf", x)

    def pdf(self, x: Any) -> Any:
        """The density."""
        with np.errstate(over="ignore"):
            return np.exp(self.logpdf(x))

    def cdf(self, x: Any) -> Any:
        """P(θ ≤ x)."""
        return self._each("cdf", x)

    def sf(self, x: Any) -> Any:
        """P(θ > x)."""
        return self._each("sf", x)

    def logcdf(self, x: Any) -> Any:
        """log P(θ ≤ x), accurate far beyond where the CDF underflows."""
        return self._each("logcdf", x)

    def logsf(self, x: Any) -> Any:
        """log P(θ > x)."""
        return self._each("logsf", x)

    def ppf(self, q: Any) -> Any:
        """The quantile function: the inverse of `cdf`."""
        return self._each("ppf", q)

    def eti(self, mass: float = 0.95) -> Any:
        """The equal-tailed interval: (low, high), or one such row for each face or group."""
        if single := self._single:
            return single.eti(mass)
        return np.array(self._ask(lambda marginal: marginal.eti(mass)))

    def hdi(self, mass: float = 0.95) -> Any:
        """The highest-density interval, shaped as `eti`; in several pieces, a tuple of them."""
        return single.hdi(mass) if (single := self._single) else self._regions(mass)

    def _regions(self, mass: float) -> Any:
        regions = self._ask(lambda marginal: marginal.hdi(mass))
        return np.array(regions) if all(np.ndim(r) == 1 for r in regions) else regions

    def _ask(self, question: Callable[[Any], Any]) -> list[Any]:
        """Each marginal's answer, worked out once for those that are alike."""
        answers = {marginal: question(marginal) for marginal in dict.fromkeys(self.marginals)}
        return [answers[marginal] for marginal in self.marginals]

    def _each(self, name: str, *x: Any) -> Any:
        """Call one method of every marginal, with its own column of `x` if that is given."""
        x = tuple(map(self._in_order, x))
        if single := self._single:
            return getattr(single, name)(*x)
        return self._each_at(name, *x) if x else np.array(self._ask(methodcaller(name)))

    def _in_order(self, x: Any) -> Any:
        """`x` with one entry for each face or group along its last axis, or one for all."""
        names = getattr(self.problem, "faces", None) or getattr(self.problem, "names", None)
        if names and is_named(x):
            return aligned("x", per_face("x", x, real), names)
        if names and len(names) > 1 and np.shape(x)[-1:] not in ((), (1,), (len(names),)):
            raise ValueError(
                f"the last axis runs over the {len(names):,} faces or groups, but has "
                f"{np.shape(x)[-1]:,} values; to ask each about several, give a column: [[a], [b]]"
            )
        return x

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Pickle the question, since the answer holds closures and is quick to find again."""
        if isinstance(self.problem, str):
            return super().__reduce_ex__(protocol)
        return type(self), self._arguments()

    def _arguments(self) -> tuple[Any, ...]:
        return (self.problem,)

    def _each_at(self, name: str, x: Any) -> Array:
        x = np.broadcast_arrays(x, np.empty(len(self.marginals)))[0]
        columns = [getattr(part, name)(x[..., k]) for k, part in enumerate(self.marginals)]
        return np.stack(columns, axis=-1)


def region_text(region: Any, scale: float) -> str:
    """An interval, or a region in several pieces, in words."""
    pieces = np.reshape(region, (-1, 2)).tolist()
    shown = [
        number(low, scale) if low == high else interval((low, high), min(scale, high - low))
        for low, high in pieces
    ]
    return (
        " and ".join(shown) if len(shown) < 7 else f"{len(shown)} pieces, {shown[0]} to {shown[-1]}"
    )
