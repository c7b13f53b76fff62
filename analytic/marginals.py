"""Several named distributions, which answer SciPy's questions together."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from ..problems import Array
from ..problems.labels import label
from ..problems.matching import aligned, labelled
from ..problems.validation import shown
from .distributions import BetaDistribution, Distribution, Interval, numbers

Estimate = float | Array
"""A float for a lone scalar at one value, and otherwise an array."""
Intervals = Interval | Array
"""(low, high) for a lone scalar, and otherwise a row of those for each name."""
Regions = Intervals | Sequence[Interval | tuple[Interval, ...]]
"""The same, but a region in several pieces is a tuple of intervals."""


class Marginals(ABC):
    """One distribution for each name. Answers run over the names along their last axis.

    An array of values or levels is put to every distribution, so that `x` of shape S gives an
    answer of shape S + (names,). Only labels pair a value with one name: `cdf({"a": 0.1, ...})`.
    """

    names: Sequence[str]
    """The faces, the groups or the scalar parameters, in order."""

    @property
    @abstractmethod
    def marginals(self) -> Sequence[Distribution]:
        """The distribution of each name. Names that are alike may share one object."""

    def marginal(self, name: Any = None) -> Distribution:
        """The distribution of the scalar with this name, which may be left out if there is one.

        Raises
        ------
        ValueError
            If no scalar has the name.
        """
        if name is None and len(self.names) == 1:
            return self.marginals[0]
        if name is None or label(name) not in self.names:
            raise ValueError(f"{name!r} is not among the names {shown(list(self.names))}")
        return self.marginals[self.names.index(label(name))]

    def mean(self) -> Estimate:
        """The mean."""
        return self._each("mean")

    def std(self) -> Estimate:
        """The standard deviation."""
        return self._each("std")

    def var(self) -> Estimate:
        """The variance."""
        return self._each("var")

    def median(self) -> Estimate:
        """The median."""
        return self._each("median")

    def logpdf(self, x: Any) -> Estimate:
        """The log density."""
        return self._at_each("logpdf", x)

    def pdf(self, x: Any) -> Estimate:
        """The density."""
        with np.errstate(over="ignore"):
            return np.exp(self.logpdf(x))

    def cdf(self, x: Any) -> Estimate:
        """P(X ≤ x)."""
        return self._at_each("cdf", x)

    def sf(self, x: Any) -> Estimate:
        """P(X > x)."""
        return self._at_each("sf", x)

    def logcdf(self, x: Any) -> Estimate:
        """log P(X ≤ x), accurate far beyond where the CDF underflows."""
        return self._at_each("logcdf", x)

    def logsf(self, x: Any) -> Estimate:
        """log P(X > x)."""
        return self._at_each("logsf", x)

    def ppf(self, q: Any) -> Estimate:
        """The quantile function: the inverse of `cdf`."""
        return self._at_each("ppf", q)

    def eti(self, mass: float = 0.95) -> Intervals:
        """The equal-tailed interval: (low, high), or one such row for each name."""
        single = self._single
        if single:
            return cast(Intervals, single.eti(mass))
        return np.array(self._ask(lambda marginal: marginal.eti(mass)))

    def hdi(self, mass: float = 0.95) -> Regions:
        """The highest-density interval, shaped as `eti`; in several pieces, a tuple of them."""
        single = self._single
        # A U-shaped Beta has a region in two pieces, which does not fit in an array of intervals.
        in_pieces = (
            isinstance(single, BetaDistribution) and np.maximum(single.alpha, single.beta).min() < 1
        )
        if single and not (in_pieces and self._shape_of_one):
            return cast(Regions, single.hdi(mass))
        return self._regions(mass)

    @property
    def _single(self) -> Distribution | None:
        """The only marginal, or one distribution whose array parameters hold them all."""
        return None

    @property
    def _shape_of_one(self) -> tuple[int, ...]:
        """The shape of one estimate: empty for a lone scalar, such as a coin's."""
        single = self._single
        return np.shape(single.mean()) if single else (len(self.names),)

    def _mean_complement(self) -> Estimate:
        """E[1 − θ], which keeps its digits where the mean rounds to 1."""
        single = self._single
        if single:
            return cast(Estimate, single.mean_distance(1))
        return np.array(self._ask(lambda marginal: marginal.mean_distance(1)))

    def _regions(self, mass: float) -> Regions:
        regions = self._ask(lambda marginal: marginal.hdi(mass))
        return np.array(regions) if all(np.ndim(r) == 1 for r in regions) else regions

    def _ask(self, question: Callable[[Any], Any]) -> list[Any]:
        """Each marginal's answer, worked out once for those that are alike."""
        answers = {marginal: question(marginal) for marginal in dict.fromkeys(self.marginals)}
        return [answers[marginal] for marginal in self.marginals]

    def _each(self, method: str) -> Estimate:
        single = self._single
        if single:
            return cast(Estimate, getattr(single, method)())
        return np.array(self._ask(lambda marginal: getattr(marginal, method)()))

    def _at_each(self, method: str, x: Any) -> Estimate:
        single = self._single
        if not single:
            return for_each(self.names, self.marginals, method, x)
        x = across(self.names, x) if self._shape_of_one else x
        return cast(Estimate, getattr(single, method)(x))


def across(names: Sequence[str], x: Any) -> Array:
    """`x` with a last axis over the names: matched to them by label, or else the same for all."""
    matched = by_label("x", x, names)
    return numbers("x", x)[..., None] if matched is None else matched


def by_label(argument: str, values: Any, names: Sequence[str], default: Any = None) -> Array | None:
    """Labelled numbers, or a table's labelled columns, in the order of `names`; otherwise None."""
    if labelled(argument, values) is None:
        values = labelled_columns(values, names)
        if values is None:
            return None
    entries = [numbers(argument, each) for each in aligned(argument, values, names, default)]
    return np.stack(np.broadcast_arrays(*entries), axis=-1)


def labelled_columns(table: Any, names: Sequence[str] = ()) -> dict[str, Any] | None:
    """A data frame, an xarray or a list of labelled rows, as {label: column}; otherwise None."""
    if hasattr(table, "coords") and table.ndim == 2:
        table = table.to_pandas()
    if type(getattr(table, "columns", None)).__name__ == "RangeIndex":
        # Columns that pandas numbered go by position, unless the labels are on the other axis.
        is_across = table.index.dtype.kind not in "iu" and {*map(label, table.index)} == {*names}
        if not is_across:
            return None
        return dict(zip(map(label, table.index), table.to_numpy(), strict=True))
    if hasattr(table, "columns"):
        keys = getattr(table, "column_names", table.columns)
        return labelled("the columns", {key: table[key] for key in keys})
    if isinstance(table, list | tuple) and table and labelled("each row", table[0]) is not None:
        names = [*dict.fromkeys(name for row in table for name in labelled("each row", row) or ())]
        rows = [aligned("each row", row, names, default=0) for row in table]
        return dict(zip(names, zip(*rows, strict=True), strict=True))
    return None


def for_each(names: Sequence[str], parts: Sequence[Any], method: str, x: Any) -> Array:
    """Call a method of each name's distribution at `x`, once for those that share an object."""
    x = across(names, x)
    members: dict[int, list[int]] = {}
    for position, part in enumerate(parts):
        members.setdefault(id(part), []).append(position)
    answers = np.empty((*x.shape[:-1], len(parts)))
    for alike in members.values():
        own = x[..., alike] if x.shape[-1] > 1 else x
        answers[..., alike] = getattr(parts[alike[0]], method)(own)
    return answers
