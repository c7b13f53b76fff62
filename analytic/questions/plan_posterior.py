"""Bayes' rule for thousands of a trial's possible results at once, under any priors for a coin.

Counts need not be whole here, which makes every answer a smooth function of them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit

from ...problems import Array
from ...problems.caching import cached_property
from ..distributions import Distribution
from ..numerics import Panels, Points, Transform, integrate_line, ladder
from ..numerics.special import log_binomial, log_sum

_LOGIT = Transform(0, 1)
_SCAN = ladder(4, 1e12, 16)
"""Logits at which to look for mass. Under a tiny shape it lies as far out as these."""
_TOLERANCE = 1e-11
"""Of each panel: well within the margin by which a result must pass the threshold."""
_CELLS = 100_000
"""Results are taken in batches of about this many panels' edges, to bound their memory."""


@dataclass(frozen=True, eq=False)
class Arm:
    """A prior for a coin, and how many times the coin will be flipped."""

    prior: Distribution
    trials: int | Array

    def log_evidence(self, heads: Array) -> Array:
        """log P(heads) before the trial: the prior predictive distribution."""

        def batch(h: Array) -> Array:
            panels = self.panels(h, np.empty(0))
            best_fit = log_binomial(h, self.trials - h, Points.of(self._estimate(h)))
            return best_fit + self.log_total(h, panels)

        return np.concatenate([batch(heads[rows]) for rows in batches(len(heads), self)])

    def panels(self, heads: Array, breaks: Array) -> Panels:
        """The continuous part of each posterior, in logits and not normalised."""
        peak = np.log((heads + 0.5) / (self.trials - heads + 0.5))
        width = np.sqrt(1 / (heads + 0.5) + 1 / (self.trials - heads + 0.5))
        near = peak[:, None] + 2 * width[:, None] * [-1, 0, 1]
        scan = np.hstack([np.tile(self._scan, (len(heads), 1)), near])
        return integrate_line(
            lambda u, row: self.log_weight(heads, u, row),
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
        medians = [part.median() for _, part in self.prior.densities()]
        u = np.concatenate([_LOGIT.inverse(Points.of(medians)), self.breaks])
        return np.union1d(_SCAN, np.add.outer(u[np.isfinite(u)], [-1e-9, 1e-9]))

    def _estimate(self, heads: Array) -> Array:
        return np.asarray((heads + 0.5) / (self.trials + 1))

    def _log_likelihood(self, heads: Array, u: Array, row: Array) -> Array:
        """As a share of its value near the peak, so that it is of order 1 where it matters."""
        h, t, theta = heads[row], (self.trials - heads)[row], self._estimate(heads)[row]
        with np.errstate(invalid="ignore"):
            for_heads = np.where(h > 0, h * (log_expit(u) - np.log(theta)), 0)
            return for_heads + np.where(t > 0, t * (log_expit(-u) - np.log1p(-theta)), 0)


def p_not_higher(first: Arm, second: Arm, first_heads: Array, second_heads: Array) -> Array:
    """P(θ₂ ≤ θ₁ | data) = E[F₂(θ₁)] for each pair of results; NaN if a prior rules one out."""
    parts = []
    for rows in batches(len(first_heads), first, second):
        arms = [
            Arm(arm.prior, arm.trials[rows]) if np.ndim(arm.trials) else arm  # type: ignore[index]
            for arm in (first, second)
        ]
        parts.append(_p_not_higher(arms, [first_heads[rows], second_heads[rows]]))
    return np.concatenate(parts)


def batches(count: int, *arms: Arm) -> list[Array]:
    """The indices of `count` results, a batch at a time."""
    cost = 100 + sum(len(arm.breaks) + len(arm.atoms) for arm in arms)
    return np.array_split(np.arange(count), min(1 + count * cost // _CELLS, max(count, 1)))


def _p_not_higher(arms: list[Arm], heads: list[Array]) -> Array:
    # Both posteriors are put on the same panels, which end at every point mass.
    atoms = np.append(arms[0].atoms, arms[1].atoms)
    own = [arm.panels(h, atoms) for arm, h in zip(arms, heads, strict=True)]
    edges = np.sort(np.hstack([panels.edges() for panels in own]), axis=1)
    one, two = (
        Panels.measure(lambda u, row, arm=arm, h=h: arm.log_weight(h, u, row), edges)  # type: ignore[misc]
        for arm, h in zip(arms, heads, strict=True)
    )
    with np.errstate(invalid="ignore"):
        totals = [arms[0].log_total(heads[0], one), arms[1].log_total(heads[1], two)]
        slabs = np.exp([one.log_integrals() - totals[0], two.log_integrals() - totals[1]])
        masses = [np.exp(arms[k].log_atoms(heads[k]) - totals[k][:, None]) for k in (0, 1)]
    gathered = np.column_stack([np.zeros(len(edges)), masses[1].cumsum(axis=1)])

    # F₂ at the nodes of the first density, and then at the first prior's point masses.
    passed = gathered[one.row, np.searchsorted(arms[1].atoms, one.left, side="right")]
    at_nodes = slabs[1][one.row, None] * np.nan_to_num(two.running_shares()) + passed[:, None]
    cuts = np.tile(arms[0].atoms, (len(edges), 1))
    at_atoms = gathered[:, np.searchsorted(arms[1].atoms, arms[0].atoms, side="right")]
    if cuts.size:
        at_atoms = at_atoms + slabs[1][:, None] * np.nan_to_num(two.mass_below(cuts))
    continuous = slabs[0] * np.nan_to_num(one.expect(at_nodes))
    return np.where(np.isnan(slabs[1]), np.nan, continuous + (masses[0] * at_atoms).sum(axis=1))
