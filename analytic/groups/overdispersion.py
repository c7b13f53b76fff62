"""Overdispersion: whether a group's rows vary more than a binomial or a Poisson allows.

Adding rows up assumes that they share one rate. If they do not, as when days differ, the total's
posterior is too narrow. Like the test of the split, this is a plain significance test.

Row i has the count y_i, with mean m_i and variance v_i at the rate of its group and segment. Its
share of their trials or exposure is w_i. Two figures are 1 if the rows are alike:

    Pearson's dispersion   Σ (y_i − m_i)² / v_i, over its degrees of freedom
    design effect          Σ (y_i − m_i)² / Σ v_i (1 − w_i)

The second is the factor by which the variance of the total is understated. They are equal if the
rows are equal in size.

Pearson's statistic is not chi-squared where counts are sparse, so the p-value comes from
randomised quantile residuals: z_i = Φ⁻¹(u_i), with u_i uniform between F(y_i − 1) and F(y_i), is
standard normal at any count. Each z_i² is averaged over u_i, which leaves nothing random, keeps
the mean of the sum, and can only thin its tail.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtri_exp

from ...display import plain
from ...display.progress import progress
from ...problems import Array, Groups, RowCounts
from ...problems.caching import cached_property
from ...problems.validation import counted
from ..distributions import GammaDistribution
from .arms import Arms
from .likelihoods import GroupLikelihood, likelihood_of
from .mismatch import LEVEL
from .pooled_rows import mean_rates

MATERIAL = 1.4
"""A smaller excess is not flagged, however many rows show it. At (1.96 / 1.645)² = 1.42, a stated
probability of 97.5% is really 95%."""
_ADVICE = (
    " The totals say less than their size suggests, and the answer below allows for that. If the "
    "rows are meant to differ, as devices or countries do, name their column as a second 'by'."
)


@dataclass(frozen=True, eq=False)
class Overdispersion:
    """A test of each group's rows, with Bonferroni's allowance for there being several groups.

    Attributes
    ----------
    p_value, flagged, sentence
        The test's result. It is flagged if some group's p-value is under 0.001, and its
        dispersion or its design effect is over 1.4.
    rows, dispersion, design_effect
        For each group. The last two are NaN for one whose rows cannot differ.

    Examples
    --------
    >>> import io, obverse as ob
    >>> table = io.StringIO("arm,k,n\\na,10,100\\na,60,100\\nb,20,100\\nb,21,100")
    >>> arms = ob.read_coin(table, heads_column="k", trials_column="n", by="arm").problem
    >>> test = ob.solve(arms).overdispersion
    >>> print(test.flagged, test.dispersion.round())
    True [55.  0.]
    """

    problem: Groups
    p_value: float
    flagged: bool
    sentence: str
    rows: Array
    dispersion: Array
    design_effect: Array
    _tested: RowCounts
    _progressbar: bool

    @classmethod
    def of(cls, problem: Groups, progressbar: bool) -> Self | None:
        """Test the rows that were added up; None if no group has rows that could differ."""
        if problem.rows is None:
            return None
        likelihood = likelihood_of(problem)
        rows = problem.rows.where(likelihood.sizes_of(problem.rows.counts) > 0)
        dispersion, design_effect, log_p = _statistics(likelihood, rows)
        if np.isnan(log_p).all():
            return None
        log_p = np.minimum(log_p + np.log(np.isfinite(log_p).sum()), 0)
        fails = (log_p < np.log(LEVEL)) & (np.maximum(dispersion, design_effect) > MATERIAL)
        worst = int(np.nanargmin(np.where(fails, log_p, np.nan) if fails.any() else log_p))
        p_value = math.exp(log_p[worst])
        evidence = f"(p = {p_value:.2g})" if p_value > 1e-9 else "(p < 1e-9)"
        if fails.any():
            excess = dispersion[worst] if dispersion[worst] > MATERIAL else design_effect[worst]
            sentence = _warning(problem.names[worst], excess, evidence, int(fails.sum()) - 1)
        elif log_p[worst] < np.log(LEVEL):
            sentence = (
                f"The rows vary more than chance allows {evidence}, but too little to matter."
            )
        else:
            sentence = f"Each group's rows vary no more than chance allows {evidence}."
        return cls(
            problem=problem,
            p_value=p_value,
            flagged=bool(fails.any()),
            sentence=sentence,
            rows=np.bincount(rows.groups, minlength=len(problem.names)),
            dispersion=dispersion,
            design_effect=design_effect,
            _tested=rows,
            _progressbar=progressbar,
        )

    @cached_property
    def means(self) -> Arms:
        """The mean rate of each group that has data, allowing for how its rows vary.

        It has `p_best`, `expected_loss`, `lift` and the rest.
        """
        with progress("Pooling each group's rows", show=self._progressbar):
            return mean_rates(self.problem, self._tested, self.design_effect)

    @property
    def finding(self) -> str:
        """The start of a warning's `sentence`, without what the summary does about it."""
        return self.sentence.removesuffix(_ADVICE)

    def to_dict(self) -> dict[str, Any]:
        """The test as plain values."""
        keys = ("p_value", "flagged", "sentence", "rows", "dispersion", "design_effect")
        return {key: plain(getattr(self, key), finite=True) for key in keys}

    def __repr__(self) -> str:
        return self.sentence


def _statistics(likelihood: GroupLikelihood, rows: RowCounts) -> tuple[Array, Array, Array]:
    """Each group's dispersion, design effect and log p-value; NaN if its rows cannot differ."""
    counts, sizes = rows.counts[:, 0], likelihood.sizes_of(rows.counts)
    # Segments are expected to differ, so a row is set against the others of its group and segment.
    _, cell = np.unique(rows.segments * len(likelihood.data) + rows.groups, return_inverse=True)
    cell_sizes, cell_rows = np.bincount(cell, sizes)[cell], np.bincount(cell)[cell]
    rates = np.bincount(cell, counts)[cell] / cell_sizes
    variances = likelihood.sampling_variance(sizes, rates)
    free = (variances > 0) & (cell_rows > 1)  # Only these rows are free to differ from their cell.

    def by_group(terms: Array) -> Array:
        return np.bincount(rows.groups[free], terms, len(likelihood.data))

    counts, sizes, rates, variances = counts[free], sizes[free], rates[free], variances[free]
    squares = (counts - sizes * rates) ** 2
    degrees_of_freedom = by_group(1 - 1 / cell_rows[free]).round()  # Each cell's rate costs one.
    with np.errstate(invalid="ignore", divide="ignore"):
        dispersion = by_group(squares / variances) / degrees_of_freedom
        design_effect = by_group(squares) / by_group(variances * (1 - sizes / cell_sizes[free]))

    log_p, tested = np.full(len(dispersion), np.nan), degrees_of_freedom > 0
    if tested.any():
        statistic = by_group(_squared_residuals(likelihood, counts, sizes, rates))
        chi_squared = GammaDistribution(degrees_of_freedom[tested] / 2, 0.5)
        log_p[tested] = chi_squared.logsf(statistic[tested])
    return dispersion, design_effect, log_p


def _squared_residuals(
    likelihood: GroupLikelihood, counts: Array, sizes: Array, rates: Array
) -> Array:
    """E[z²] for a standard normal z between a and b, which is 1 + (a φ(a) − b φ(b)) / P(count).

    By symmetry, a and b may be the scores of the tail on whichever side the count lies.
    """
    is_high = counts > sizes * rates
    log_beyond = likelihood.log_tail(np.where(is_high, counts, counts - 1), sizes, rates, is_high)
    log_from = likelihood.log_tail(np.where(is_high, counts - 1, counts), sizes, rates, is_high)
    a, b = ndtri_exp(log_beyond), ndtri_exp(log_from)
    with np.errstate(all="ignore"):
        log_mass = log_from + np.log(-np.expm1(log_beyond - log_from))

        def term(z: Array) -> Array:
            ratio = np.exp(-(z**2 + math.log(2 * math.pi)) / 2 - log_mass)
            return np.where(np.isfinite(z), z * ratio, 0)

        squares = 1 + term(a) - term(b)
    # Where a and b are all but equal the terms cancel, but z² lies between their squares.
    return np.asarray(np.fmin(np.fmax(squares, np.minimum(b, 0) ** 2), np.maximum(a**2, b**2)))


def _warning(name: str, excess: float, evidence: str, others: int) -> str:
    times = f"{excess:,.0f}" if excess >= 10 else f"{excess:.1f}"
    also = f", and the same test flags {counted(others, 'other group')}" if others else ""
    return (
        f"Warning: overdispersion. The rows of group {name} vary {times} times as much as chance "
        f"allows {evidence}{also}.{_ADVICE}"
    )
