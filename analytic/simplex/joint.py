"""A die's prior or posterior as weighted components, of which there may be only one."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...problems import Array, Die, Dirichlet, LogisticNormal, Point, Prior
from ..distributions.marginal import Marginal
from ..distributions.mixture import MixedMarginal
from ..numerics.special import log_sum, normalise
from .component import Component, Density, PointMass
from .dirichlet import DirichletDensity
from .logistic_normal import LogisticDensity


def component(prior: Prior) -> Component:
    """The exact rule for each prior of a die."""
    match prior:
        case Point(value):
            return PointMass(np.array(value))
        case Dirichlet(alpha):
            return DirichletDensity(np.array(alpha))
        case LogisticNormal(mu):
            return LogisticDensity.prior(np.array(mu), prior.covariance())
    raise ValueError(f"the prior {prior} has no exact rule")


class Joint:
    """The joint distribution of a die's probabilities."""

    def __init__(self, log_weights: Array, components: Sequence[Component]) -> None:
        self.log_weights, self.components = log_weights, components
        pairs = zip(log_weights.tolist(), components, strict=True)
        self._live = [(weight, part) for weight, part in pairs if weight > -np.inf]
        self.densities = [(w, part) for w, part in self._live if isinstance(part, Density)]
        """The log weight of each component that has a density, with that component."""
        numeric = any(part.method == "quadrature" for part in components)
        self.method = "quadrature" if numeric else "closed form"

    @classmethod
    def prior_of(cls, die: Die) -> Self:
        """The die's prior."""
        weights, parts = zip(*die.components(), strict=True)
        return cls(np.log(weights), [component(part) for part in parts])

    def observe(self, counts: Array) -> tuple[float, Self]:
        """Bayes' rule: the log probability of these counts, and the distribution after them."""
        if not counts.any():
            return 0.0, self
        evidences, parts = zip(*(part.observe(counts) for part in self.components), strict=True)
        total, log_weights = normalise(self.log_weights + evidences)
        return total, type(self)(log_weights, parts)

    @cached_property
    def atoms(self) -> dict[tuple[float, ...], float]:
        """The log mass of each distinct point that holds any."""
        masses: dict[tuple[float, ...], float] = {}
        for weight, part in self._live:
            if isinstance(part, PointMass):
                point = tuple(part.theta.tolist())
                masses[point] = float(np.logaddexp(masses.get(point, -np.inf), weight))
        return masses

    @property
    def only_density(self) -> Density | None:
        """The component that holds all the mass, if there is one and it has a density."""
        return self.densities[0][1] if len(self._live) == len(self.densities) == 1 else None

    @cached_property
    def marginals(self) -> list[Marginal]:
        """Each face's distribution. Faces that are alike share one object."""
        signatures = np.array([part.signatures() for _, part in self._live]).T.tolist()
        alike = {tuple(signature): face for face, signature in enumerate(signatures)}
        shared = {signature: self._marginal(face) for signature, face in alike.items()}
        return [shared[tuple(signature)] for signature in signatures]

    def log_density(self, log_theta: Array) -> Array:
        """The log density. Point masses have none."""
        terms = [weight + part.log_density(log_theta) for weight, part in self.densities]
        return log_sum([np.full(log_theta.shape[:-1], -np.inf), *terms])

    def rvs(self, size: Any = None, random_seed: Any = None) -> Array:
        """Independent random points, with the faces along the last axis."""
        rng = np.random.default_rng(random_seed)
        which = np.asarray(rng.choice(len(self.components), size, p=np.exp(self.log_weights)))
        draws = np.empty((*which.shape, len(self.components[0].signatures())))
        for index in np.unique(which):
            chosen = which == index
            draws[chosen] = self.components[index].draws(chosen.sum(), rng)
        return draws

    def loo_scores(self, counts: Array) -> Array:
        """log P(face k | the counts with one roll of it left out); 0 for a face never rolled."""
        evidences, hits, misses = np.stack([part.left_out(counts) for _, part in self._live], 1)
        weights = np.array([[weight] for weight, _ in self._live]) + evidences
        weights -= weights.max(axis=0)
        # From the odds, so that a probability within rounding of 1 keeps its logarithm.
        log_odds_against = log_sum(weights + misses) - log_sum(weights + hits)
        scores = np.zeros(len(counts))
        scores[counts > 0] = -np.logaddexp(0, log_odds_against)
        return scores

    def p_greater(self, first: int, second: int) -> float:
        """P(θ_first > θ_second)."""
        if first == second:
            return 0.0
        total = sum(np.exp(weight) * part.p_greater(first, second) for weight, part in self._live)
        return min(float(total), 1.0)

    def p_likeliest(self) -> Array:
        """For each face, the probability that its θ is the largest."""
        total = sum(np.exp(weight) * part.p_likeliest() for weight, part in self._live)
        return np.asarray(np.minimum(total, 1))

    def _marginal(self, face: int) -> Marginal:
        if density := self.only_density:
            return density.marginal(face)
        log_weights = np.array([weight for weight, _ in self._live])
        return MixedMarginal(log_weights, [part.marginal(face) for _, part in self._live])
