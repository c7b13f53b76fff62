"""Bayes' rule for thousands of a trial's possible results at once, under any priors for a coin.

    P(θ₂ ≤ θ₁ | data) = ∫ F₂ dF₁, by quadrature over the logit and a sum over any point masses

Counts need not be whole here, which makes every answer a smooth function of them.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_expit

from ...problems import Array
from ...problems.caching import cached_property
from ..distributions import Distribution
from ..numerics import Panels, Points, Transform, geometric_grid, integrate_line
from ..numerics.special import log_binomial, log_sum

_LOGIT = Transform(0, 1)
_SCAN = geometric_grid(4, 1e12, 16)
"""Logits at which to look for mass. Under a tiny shape it lies as far out as these."""
_TOLERANCE = 1e-11
"""Of each panel: well within the margin by which a result must pass the threshold."""
_CELLS = 100_000
"""Results are taken in batches of about this many panels' edges, to bound their memory."""


@dataclass(frozen=True, eq=False)
class PlannedArm:
    """A prior for a coin, and how many times the coin will be flipped."""

    prior: Distribution
    trials: int | Array

    def __getitem__(self, rows: Array) -> "PlannedArm":
        """The arm for some of the results, where each has its own number of trials."""
        if isinstance(self.trials, np.ndarray):
            return PlannedArm(self.prior, self.trials[rows])
        return self

    def log_evidence(self, heads: Array) -> Array:
        """log P(heads) before the trial: the prior predictive distribution."""

        def batch(h: Array) -> Array:
            panels = self.panels(h, np.empty(0))
            best_fit = log_binomial(h, self.trials - h, Points.of(self._estimate(h)))
            return best_fit + self.log_total(h, panels)

        return np.concatenate([batch(heads[rows]) for rows in batches(len(heads), self)])

    def panels(self, heads: Array, breaks: Array) -> Panels:
        """The continuous part of each posterior, in logits and not normalised."""
        # The likelihood's peak and width in logits, with half a count added to keep them finite.
        peak = np.log((heads + 0.5) / (self.trials - heads + 0.5))
        width = np.sqrt(1 / (heads + 0.5) + 1 / (self.trials - heads + 0.5))
        near = peak[:, None] + 2 * width[:, None] * [-1, 0, 1]
        scan = np.hstack([np.tile(self._scan, (len(heads), 1)), near])
        return integrate_line(
            partial(self.log_weight, heads),
            scan,
            np.append(self.breaks, breaks),
            tolerance=_TOLERANCE,
        )

    def log_weight(self, heads: Array, u: Array, row: Array) -> Array:
        """Prior × likelihood at the logits u."""
        prior = self.prior.log_unconstrained_density(_LOGIT(u), _LOGIT)
        return prior + self._log_likelihood(heads, u, row)

    def log_atoms(self, heads: Array) -> Array:
        """Prior × likelihood at each point mass, with a row for each result."""
        rows = np.arange(len(heads))[:, None]
        return self.prior.log_atoms()[1] + self._log_likelihood(heads, self.atoms, rows)

    def log_total(self, heads: Array, panels: Panels) -> Array:
        """The sum of prior × likelihood over both."""
        return log_sum(np.column_stack([panels.log_integrals(), self.log_atoms(heads)]), axis=1)

    @cached_property
    def atoms(self) -> Array:
        """The logits of the prior's point masses."""
        return _LOGIT.inverse(Points.of(self.prior.atoms()[0]))

    @cached_property
    def breaks(self) -> Array:
        """The logits at which the prior has a kink or a jump."""
        u = _LOGIT.inverse(Points.of(self.prior.breaks()))
        return np.asarray(u[np.isfinite(u)])

    @cached_property
    def _scan(self) -> Array:
        """Logits at which to look for mass: far and wide, and beside each median and break."""
        medians = [part.median() for _, part in self.prior.densities()]
        u = np.concatenate([_LOGIT.inverse(Points.of(medians)), self.breaks])
        return np.union1d(_SCAN, np.add.outer(u[np.isfinite(u)], [-1e-9, 1e-9]))

    def _estimate(self, heads: Array) -> Array:
        return np.asarray((heads + 0.5) / (self.trials + 1))

    def _log_likelihood(self, heads: Array, u: Array, row: Array) -> Array:
        """As a share of its value near the peak, so that it is of order 1 where it matters."""
        h, t = heads[row], (self.trials - heads)[row]
        theta = self._estimate(heads)[row]
        with np.errstate(invalid="ignore"):
            for_heads = np.where(h > 0, h * (log_expit(u) - np.log(theta)), 0)
            return for_heads + np.where(t > 0, t * (log_expit(-u) - np.log1p(-theta)), 0)


def p_not_higher(
    first: PlannedArm, second: PlannedArm, first_heads: Array, second_heads: Array
) -> Array:
    """P(θ₂ ≤ θ₁ | data) = E[F₂(θ₁)] for each pair of results; NaN if a prior rules one out."""
    parts = [
        _p_not_higher(first[rows], second[rows], first_heads[rows], second_heads[rows])
        for rows in batches(len(first_heads), first, second)
    ]
    return np.concatenate(parts)


def batches(count: int, *arms: PlannedArm) -> list[Array]:
    """The indices of `count` results, a batch at a time."""
    # A result has about a hundred edges of its own, and one for each kink or point mass.
    cost = 100 + sum(len(arm.breaks) + len(arm.atoms) for arm in arms)
    return np.array_split(np.arange(count), min(1 + count * cost // _CELLS, max(count, 1)))


class _Posteriors(NamedTuple):
    """An arm's posterior after each of several results."""

    density: Panels
    density_weight: Array
    """The probability of being on no point mass; NaN if the prior rules the result out."""
    masses: Array
    """A row of the point masses' probabilities."""

    @classmethod
    def on(cls, edges: Array, arm: PlannedArm, heads: Array) -> Self:
        density = Panels.measure(partial(arm.log_weight, heads), edges)
        with np.errstate(invalid="ignore"):
            log_total = arm.log_total(heads, density)
            weight = np.exp(density.log_integrals() - log_total)
            return cls(density, weight, np.exp(arm.log_atoms(heads) - log_total[:, None]))


def _p_not_higher(
    first: PlannedArm, second: PlannedArm, first_heads: Array, second_heads: Array
) -> Array:
    # Both posteriors are put on the same panels, which end at every point mass.
    atoms = np.append(first.atoms, second.atoms)
    own_edges = [
        first.panels(first_heads, atoms).edges(),
        second.panels(second_heads, atoms).edges(),
    ]
    edges = np.sort(np.hstack(own_edges), axis=1)
    one = _Posteriors.on(edges, first, first_heads)
    two = _Posteriors.on(edges, second, second_heads)
    # Column k holds the total of the second arm's k lowest point masses.
    steps = np.column_stack([np.zeros(len(edges)), two.masses.cumsum(axis=1)])

    # F₂ at the nodes of the first arm's density.
    row = one.density.row
    passed = np.searchsorted(second.atoms, one.density.left, side="right")
    smooth = two.density_weight[row, None] * np.nan_to_num(two.density.running_shares())
    at_nodes = smooth + steps[row, passed, None]
    total = one.density_weight * np.nan_to_num(one.density.expect(at_nodes))

    # F₂ at the first arm's point masses.
    if first.atoms.size:
        below = two.density.mass_below(np.tile(first.atoms, (len(edges), 1)))
        smooth = two.density_weight[:, None] * np.nan_to_num(below)
        at_atoms = smooth + steps[:, np.searchsorted(second.atoms, first.atoms, side="right")]
        total += (one.masses * at_atoms).sum(axis=1)
    return np.where(np.isnan(two.density_weight), np.nan, total)
