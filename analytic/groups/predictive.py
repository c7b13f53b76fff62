"""What each group's further data will show."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...display import Block, Result, Table, number, plain
from ...display.progress import progress
from ...problems import Array
from ..distributions import Distribution
from ..marginals import for_each
from ..predictive import Predictive
from ..summary import MAX_ROWS
from .likelihoods import GroupLikelihood


class GroupsPredictive(Result):
    """Each group's count in further data: for coins, P(k_j) = E[Binomial(k_j | trials_j, θ_j)].

    Probabilities are for each count on its own, and are shaped as the posterior's `cdf` is.
    Draws are joint.

    Examples
    --------
    >>> import obverse as ob
    >>> print(ob.solve(ob.Coins(heads=[0, 2], tails=[2, 0])).predictive(1).pmf(1))
    [0.25 0.75]
    """

    def __init__(self, posterior: Any, sizes: Sequence[Any]) -> None:
        self.posterior = posterior
        self._likelihood: GroupLikelihood = posterior.likelihood
        self.sizes = np.array([self._likelihood.checked_size(size) for size in sizes])
        """Each group's trials, or its exposure."""
        counts = self._likelihood.counts
        by_group = self.sizes if counts.ndim == 1 else self.sizes[:, None]
        self._size_of_each = np.broadcast_to(by_group, counts.shape)

    @property
    def trials(self) -> Array:
        """`sizes`, by its name for coins and dice."""
        return self.sizes

    def marginal(self, name: Any, *face: Any) -> Predictive:
        """The count of one group, and for dice of one face, given by name."""
        size = self.sizes[self.posterior.problem.index(name)]
        return self._count_of(self.posterior.marginal(name, *face), size)

    def logpmf(self, count: Any) -> Array:
        """log P(exactly this count)."""
        return self._each("logpmf", count)

    def pmf(self, count: Any) -> Array:
        """P(exactly this count)."""
        return self._each("pmf", count)

    def cdf(self, count: Any) -> Array:
        """P(at most this count)."""
        return self._each("cdf", count)

    def sf(self, count: Any) -> Array:
        """P(more than this count)."""
        return self._each("sf", count)

    def ppf(self, q: Any) -> Array:
        """The smallest count k with P(at most k) ≥ q."""
        counts = self._each("ppf", q)
        return counts.astype(int) if np.isfinite(counts).all() else counts

    def mean(self) -> Array:
        """The expected count."""
        return np.asarray(self._size_of_each * self.posterior.mean())

    def std(self) -> Array:
        """The standard deviation of the count."""
        return np.sqrt(self._likelihood.variance(self.posterior, self._size_of_each.astype(float)))

    def rvs(self, size: Any = None, random_seed: Any = None) -> Array:
        """Simulated counts, shaped `size` and then as `mean()` is."""
        rng = np.random.default_rng(random_seed)
        return self._likelihood.simulate(self.posterior.rvs(size, rng), self.sizes, rng)

    def columns(self) -> dict[str, Any]:
        """One row for each count, unrounded."""
        design = {self._likelihood.design: self._size_of_each}
        columns = design | {"mean": self.mean(), "std": self.std()}
        return self._likelihood.labels() | {key: each.flatten() for key, each in columns.items()}

    def to_dict(self) -> dict[str, Any]:
        design = {"names": self.posterior.names, self._likelihood.design: self.sizes}
        return dict(plain(design | {"mean": self.mean(), "std": self.std()}))

    def blocks(self) -> list[Block]:
        words, columns = self.posterior.problem.words, self.columns()
        shown = zip(*(column[:MAX_ROWS] for column in columns.values()), strict=True)
        rows = [
            (*labels, f"{size:,.15g}", number(mean, std), number(std, std))
            for *labels, size, mean, std in shown
        ]
        titles = [words.group, words.face] if "face" in columns else [words.group]
        header, omitted = [*titles, words.size, "mean", "sd"], len(columns["mean"]) - len(rows)
        table = Table(header, rows, labels=len(titles), omitted=omitted)
        counted = words.count if words.from_table else words.count.capitalize()
        return [f"{counted} in each group's next {words.size}:", table]

    def _count_of(self, parameter: Distribution, size: Any) -> Predictive:
        return self._likelihood.predictive(parameter, size, self.posterior.progressbar)

    def _each(self, method: str, x: Any) -> Array:
        names, marginals = self.posterior.names, self.posterior.marginals
        faces = len(marginals) // len(names)  # Coins and rates have just one scalar each.
        answers = []
        for face in range(faces):
            pairs = list(zip(marginals[face::faces], self.sizes.tolist(), strict=True))
            alike = {pair: self._count_of(*pair) for pair in pairs}
            with progress("Predicting each group", show=self.posterior.progressbar):
                answers.append(for_each(names, [alike[pair] for pair in pairs], method, x))
        return np.stack(answers, axis=-1) if faces > 1 else answers[0]
