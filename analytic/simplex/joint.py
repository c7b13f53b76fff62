"""A die's prior or posterior as weighted components, of which there may be only one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...problems import Array
from ...problems.caching import cached_property
from ..distributions import Distribution, MixtureDistribution
from ..numerics.special import log, log_sum, normalise
from .component import Component, FaceDensity, PointMass
from .modes import joint_modes, log_density


class SimplexMixture:
    """The joint distribution of a die's probabilities."""

    def __init__(self, log_weights: Array, components: Sequence[Component]) -> None:
        self.log_total, self.log_weights = normalise(log_weights)
        self.components = components
        self.faces = len(components[0].signatures())
        pairs = zip(self.log_weights.tolist(), components, strict=True)
        self._live = [(weight, part) for weight, part in pairs if weight > -np.inf]
        self.densities = [(w, part) for w, part in self._live if isinstance(part, FaceDensity)]
        """The log weight of each component that has a density, with that component."""
        numeric = any(part.method == "quadrature" for part in components)
        self.method = "quadrature" if numeric else "closed form"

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
    def only_density(self) -> FaceDensity | None:
        """The component that holds all the mass, if there is one and it has a density."""
        return self.densities[0][1] if len(self._live) == len(self.densities) == 1 else None

    @cached_property
    def marginals(self) -> list[Distribution]:
        """Each face's distribution. Faces that are alike share one object."""
        signatures = np.array([part.signatures() for _, part in self._live]).T.tolist()
        alike = {tuple(signature): face for face, signature in enumerate(signatures)}
        shared = {signature: self._marginal(face) for signature, face in alike.items()}
        return [shared[tuple(signature)] for signature in signatures]

    def log_density(self, log_theta: Array) -> Array:
        """The log density. Point masses have none."""
        return log_density(self.densities, log_theta)

    def log_density_or_mass(self, theta: Array) -> Array:
        """The log density of each row, or at a point mass the log of that mass."""
        pairs = zip(theta.tolist(), self.log_density(log(theta)), strict=True)
        return np.array([self.atoms.get(tuple(point), density) for point, density in pairs])

    def mean(self) -> Array:
        """Each face's expected probability."""
        return np.asarray(sum(np.exp(weight) * part.mean() for weight, part in self._live))

    @cached_property
    def modes(self) -> Array:
        """The points of highest density, one a row; none if the top is flat."""
        return joint_modes(self.atoms, self.densities, self.faces)

    def rvs(self, size: Any = None, random_seed: Any = None) -> Array:
        """Independent random points, with the faces along the last axis."""
        rng = np.random.default_rng(random_seed)
        which = np.asarray(rng.choice(len(self.components), size, p=np.exp(self.log_weights)))
        draws = np.empty((*which.shape, self.faces))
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

    def log_p_order(self, faces: Sequence[int]) -> float:
        """log P(these faces' probabilities rise strictly)."""
        return min(float(log_sum([w + part.log_p_order(faces) for w, part in self._live])), 0.0)

    def p_likeliest(self) -> Array:
        """For each face, the probability that its θ is the largest."""
        total = sum(np.exp(weight) * part.p_likeliest() for weight, part in self._live)
        return np.asarray(np.minimum(total, 1))

    def _marginal(self, face: int) -> Distribution:
        if self.only_density:
            return self.only_density.marginal(face)
        log_weights = np.array([weight for weight, _ in self._live])
        return MixtureDistribution(log_weights, [part.marginal(face) for _, part in self._live])
