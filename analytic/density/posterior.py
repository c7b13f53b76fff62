"""The posterior of a user's model: p(s, k, x | data) = p(s | data) p(k | s, data) N(x | s, k)."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...display import plain
from ...problems import Array
from ...problems.caching import cached_property
from ..distributions import Distribution, PointMasses, RoundedDraws
from ..integration import Quadrature, mean_and_std
from ..model_posterior import ModelPosterior
from . import joint
from .collapsed import Collapsed
from .leave_one_out import leave_one_out
from .mixture import NormalMixture
from .prior_mass import log_omitted_mass


class DensityPosterior(ModelPosterior):
    """The exact posterior of a PyMC model. Estimates have one entry for each of `names`.

    Examples
    --------
    >>> import obverse as ob, pymc as pm
    >>> with pm.Model() as model:
    ...     mu, sigma = pm.Flat("mu"), pm.HalfNormal("sigma", 5)
    ...     y = pm.Normal("y", mu, sigma, observed=[1.0, 2.0, 6.0])
    >>> post = ob.solve(model)
    >>> print(post.method, round(post.marginal("mu").median(), 6))
    linear algebra and quadrature 3.0
    """

    def __init__(self, collapsed: Collapsed, quadrature: Quadrature) -> None:
        self.problem, self._collapsed = collapsed.problem, collapsed
        self._quadrature = quadrature
        self.log_omitted_mass, error = log_omitted_mass(self.problem)
        self.log_evidence = quadrature.log_integral - self.log_omitted_mass
        self.evidence_error = quadrature.error + error

    @property
    def method(self) -> str:
        """Those of "linear algebra", "summation" and "quadrature" that were used."""
        collapsed = self._collapsed
        steps = {
            "linear algebra": collapsed.block.variables,
            "summation": collapsed.discrete,
            "quadrature": collapsed.remaining,
        }
        return " and ".join(step for step, used in steps.items() if used)

    @property
    def gaussian(self) -> tuple[str, ...]:
        """The variables that are jointly normal given the others."""
        return tuple(
            name for name in self.problem.shapes if name in self._collapsed.block.variables
        )

    @cached_property
    def state_weights(self) -> Array:
        """The probability of each combination of the discrete variables' values."""
        return np.asarray(self._weights.sum(axis=0))

    @cached_property
    def marginals(self) -> list[Distribution]:
        collapsed = self._collapsed
        found = dict(zip(collapsed.remaining, self._quadrature.marginals, strict=True))
        with np.errstate(all="ignore"):
            for column, values in zip(collapsed.discrete, collapsed.states.T, strict=True):
                found[column] = PointMasses(values, np.log(self.state_weights))
            if collapsed.block.variables:
                found |= dict(zip(collapsed.block.scalars.tolist(), self._mixtures(), strict=True))
        return [found[column] for column in range(self.problem.size)]

    def draw_points(self, size: int, rng: np.random.Generator) -> Array:
        with np.errstate(all="ignore"):
            return joint.draw(self._collapsed, self._quadrature, size, rng)

    def pointwise_loo(self) -> tuple[Array, Array] | None:
        if self.problem.why_unscored:
            return None
        with np.errstate(all="ignore"):
            scores = leave_one_out(self._collapsed, self._quadrature)
        return None if scores is None else (scores, np.ones(len(scores)))

    def independent_scores(
        self, draws: Mapping[str, RoundedDraws], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        """The first remaining scalar, the second given it, and the block whitened given both."""
        collapsed, problem, shape = self._collapsed, self.problem, scores[0].shape
        points, slack = (
            problem.join(
                {n: getattr(draws[n], part).reshape(scores[0].size, -1) for n in problem.shapes}
            )
            for part in ("values", "slack")
        )
        found = {column: scores[column].ravel() for column in collapsed.remaining[:1]}
        with np.errstate(all="ignore"):
            found |= joint.standard_scores(collapsed, self._quadrature, points, slack)
        # A draw that has no score is impossible or blurred, which is for its marginal to report.
        filled = (np.where(np.isfinite(z), z, rng.standard_normal(z.size)) for z in found.values())
        return {problem.names[c]: z.reshape(shape) for c, z in zip(found, filled, strict=True)}

    def broken_constraint(self, draws: Mapping[str, RoundedDraws]) -> str | None:
        """A sum to zero is in no marginal, and the whitened block does not see it either."""
        for name in set(self.gaussian) & set(self.problem.transformed):
            kept, free = self.problem.shapes[name], self.problem.free_shapes[name]
            for axis in 2 + np.flatnonzero(np.subtract(kept, free)):
                values, slack = draws[name].values, draws[name].slack
                allowed = (2 * slack + 1e-9 * np.abs(values)).sum(axis=int(axis))
                if (np.abs(values.sum(axis=int(axis))) > allowed).any():
                    return f"The draws of {name} do not sum to zero."
        return None

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        own = {
            "names": self.names,
            "gaussian": self.gaussian,
            "evidence_error": self.evidence_error,
        }
        return {**super().to_dict(mass), **plain(own)}

    @cached_property
    def _weights(self) -> Array:
        """The probability of each node and state."""
        return np.asarray(self._quadrature.weights[:, None] * self._quadrature.nodes.state_shares)

    def _mixtures(self) -> Iterator[NormalMixture]:
        nodes, held = self._quadrature.nodes, self._weights > 0
        weights, heavy = self._weights[held], self._weights[held] > 1e-14
        pairs = zip(nodes.mean[held].T, nodes.std[held].T, strict=True)
        for index, (means, stds) in enumerate(pairs, len(self._collapsed.remaining)):
            moments = self._quadrature.moments.corrected(index, *mean_and_std(weights, means, stds))
            yield NormalMixture(weights[heavy], means[heavy], stds[heavy], *moments)
