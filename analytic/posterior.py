"""What every exact posterior offers: to its user, and to the checks that judge other answers."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Any, Literal

import numpy as np

from ..display import Block, Result, Technical, number, plain
from ..problems import Array, Coin, NoPosterior
from ..problems.caching import cached_property
from ..problems.validation import shown
from .distributions import Distribution, RoundedDraws, Seed, Size
from .marginals import Estimate, Marginals
from .summary import IMPOSSIBLE, estimates_table, interval_columns

Method = Literal["auto", "closed form", "quadrature"]
Values = dict[str, Array]
"""Points of the parameter space: an array for each variable, with one row a point."""


@dataclass(frozen=True)
class Coordinate:
    """One scalar that a sampler draws, `variable[index]`, with its exact marginal distribution."""

    label: str
    variable: str
    index: tuple[int, ...]
    marginal: Distribution
    predicts: bool = True
    """Whether its mean is the probability of an outcome on the next trial."""


class Posterior(Marginals, Result):
    """An exact posterior: a marginal for each scalar, the joint density and the evidence.

    Estimates have one entry for each of `names`, along their last axis, and are plain numbers
    where the problem has a single scalar.
    """

    problem: Any
    log_evidence: float
    """log P(data), with every constant of the likelihood, as PyMC defines it."""
    evidence_error: float = 0.0
    """An estimate of the error in `log_evidence`, where that is more than rounding."""
    from_log_density = False
    """Whether `log_density` is the model's own, so that comparing the two would show nothing."""

    @cached_property
    def names(self) -> Sequence[str]:
        """The faces, the groups or the scalar parameters, in order."""
        own = getattr(self.problem, "names", None)
        return own or [name for each in self.problem.parameters for name in each.scalars]

    @property
    @abstractmethod
    def method(self) -> str:
        """How the answer was computed, such as "closed form" or "quadrature"."""

    @property
    def log_sequence_evidence(self) -> float:
        """log P(one particular order of the observations); NaN where there is no such order."""
        return np.nan

    def coordinates(self) -> list[Coordinate]:
        """Every scalar that a sampler draws."""
        problem = self.problem
        scalars = [(p.name, index) for p in problem.parameters for index in np.ndindex(p.shape)]
        return [
            Coordinate(name, *scalar, marginal, problem.prediction is not None)
            for name, scalar, marginal in zip(self.names, scalars, self.marginals, strict=True)
        ]

    @abstractmethod
    def log_density(self, values: Values) -> Array:
        """The joint log density at each point; at a point mass, the log of that mass."""

    @abstractmethod
    def draw(self, size: int, rng: np.random.Generator) -> Values:
        """Independent points from the joint posterior."""

    def rvs(self, size: Size = None, random_seed: Seed = None) -> Estimate:
        """Independent draws from the joint posterior, shaped `size` and then as `mean()` is."""
        shape = () if size is None else tuple(np.atleast_1d(size).tolist())
        values = self.draw(int(np.prod(shape)), np.random.default_rng(random_seed))
        columns = [
            np.moveaxis(values[each.variable], 0, -1)[each.index] for each in self.coordinates()
        ]
        return np.stack(columns, axis=-1).reshape((*shape, *self._shape_of_one))[()]

    def pointwise_loo(self) -> tuple[Array, Array] | None:
        """log P(observation | all the others) for each distinct one, and how many are like it.

        It is None where no observation can be left out exactly.
        """
        return None

    def elpd_loo(self) -> float:
        """The sum, over observations, of the log probability of each given all the others."""
        if self.log_evidence == -np.inf:
            return -np.inf
        pointwise = self.pointwise_loo()
        return np.nan if pointwise is None else float(np.vdot(*pointwise))

    def require(self) -> None:
        """Raise `NoPosterior` if the evidence is 0."""
        if self.log_evidence == -np.inf:
            raise NoPosterior.impossible(self.problem)

    # What `check` asks, whatever the kind of problem.

    @property
    def log_normaliser(self) -> float:
        """log ∫ likelihood × prior. It exists even where an improper prior leaves no evidence."""
        return self.log_evidence

    @abstractmethod
    def probes(self) -> Values:
        """Points across the posterior, in its tails and at its edges."""

    def rounding(self, values: Values) -> Array | float:
        """How many nats rounding may move `log_density` by, beyond its last digits."""
        return 0.0

    def independent_scores(
        self, draws: Mapping[str, RoundedDraws], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        """Series that are independent standard normals if the draws follow the joint posterior.

        `scores` holds each coordinate's normal scores. Series are shaped (chain, draw), and each
        is keyed by the scalar that it follows, given the earlier ones (Rosenblatt, 1952). A draw
        whose score rounding hides has NaN.
        """
        return {}

    def broken_constraint(self, draws: Mapping[str, RoundedDraws]) -> str | None:
        """A sentence on a rule that ties the coordinates together and that the draws break."""
        return None

    def closed_form_gap(self) -> float | None:
        """How far two exact methods are apart, where both apply."""
        return None

    # The summary. A kind of problem adds its own facts to these three.

    def columns(self, mass: float = 0.95) -> dict[str, Any]:
        """The summary as the columns of a table, unrounded, with a row for each name."""
        return {
            "name": list(self.names),
            "mean": np.atleast_1d(self.mean()),
            "std": np.atleast_1d(self.std()),
            **interval_columns("eti", self._rows(self.eti(mass))),
            **interval_columns("hdi", self._rows(self.hdi(mass))),
        }

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        """The problem and the evidence and, unless that is 0, estimates with this interval mass."""
        impossible = self.log_evidence == -np.inf
        summary = {
            **self.problem.to_dict(),
            "method": self.method,
            "evidence_is_zero": impossible,
            "log_evidence": self.log_evidence,
        }
        if not impossible:
            summary |= {"mean": self.mean(), "std": self.std(), "median": self.median()}
            summary |= {"mass": mass, "eti": self.eti(mass), "hdi": self.hdi(mass)}
        return dict(plain(summary))

    def blocks(self, mass: float = 0.95) -> list[Block]:
        """The summary for reading, with intervals of this mass."""
        if self.log_evidence == -np.inf:
            return [f"{self.problem} {IMPOSSIBLE}"]
        return [
            str(self.problem),
            estimates_table([("", self.names)], self.marginals, mass),
            self._evidence_line(),
        ]

    def _evidence_line(self) -> Technical:
        error = f", with an error near {self.evidence_error:.0e}" if self.evidence_error else ""
        figure = number(self.log_evidence, 1e-4)
        return Technical(f"Log evidence by {self.method}: {figure}{error}.")

    def _rows(self, estimate: Any) -> Any:
        return estimate if self._shape_of_one else [estimate]

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Pickle the problem, which is small and quick to solve again."""
        return type(self), self._arguments()

    def _arguments(self) -> tuple[Any, ...]:
        return (self.problem,)


@singledispatch
def posterior_of(problem: object, *options: Any) -> Posterior:
    """The exact posterior. Each kind of problem registers its own, beside its formula."""
    raise ValueError(
        f"the problem must be a Coin, a Die, a Rate, groups of them or a pm.Model, "
        f"not {shown(problem)}"
    )


def solve(problem: Any, method: Method = "auto") -> Any:
    """The exact posterior of any problem. `method` chooses between a coin's two methods."""
    if method == "auto":
        return posterior_of(problem)
    if not isinstance(problem, Coin):
        raise ValueError(f"method={method!r} applies only to a Coin")
    return posterior_of(problem, method)
