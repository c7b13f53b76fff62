"""Groups as the arms of an experiment: the summary, as text, as plain values and as columns."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from ...display import Block, Result, Technical, number, technical
from ...display.progress import progress
from ...problems import Array, NoExactAnswer
from ...problems import validation as valid
from ...problems.caching import cached_property
from ..ordering import Contrast
from ..summary import IMPOSSIBLE
from . import exports, tables
from .baseline import AgainstBaseline
from .exports import BY_DEFAULT
from .headline import headline
from .mismatch import Mismatch
from .overdispersion import Overdispersion

_NAMED = 10
"""The most groups that a note names."""
TOO_SURE = "The figures that follow take each group's rows to be alike, and so are too sure."


class Experiment(Result):
    """The result of an experiment. Only unpooled coins and rates are ranked and contrasted.

    If the groups were added up from rows that vary too much, the summary opens with that, and the
    headline allows for it.

    Parameters
    ----------
    mass
        The mass of the intervals.
    lowest
        The best group is the one with the lowest rate.
    rank
        Whether to rank the groups and set each against the baseline; by default, up to 1,000.
    baseline
        The group that the others are set against; by default the first that has data.
    split
        The share of the trials that each group was meant to get, on any scale, in the groups'
        order or by name. A sample-ratio mismatch is flagged above the result.
    title
        What the experiment is called.

    Examples
    --------
    >>> import obverse as ob
    >>> post = ob.solve(ob.Coins({"old": 202, "new": 245}, {"old": 3798, "new": 3755}))
    >>> post.experiment(baseline="old").headline.split(". ")[0]
    'new has the highest rate, with probability 98.2%'
    """

    def __init__(
        self,
        posterior: Any,
        mass: float = 0.95,
        lowest: bool = False,
        rank: bool | None = None,
        baseline: Any = None,
        split: Any = None,
        title: str | None = None,
    ) -> None:
        problem, likelihood = posterior.problem, posterior.likelihood
        self.posterior, self.mass, self.lowest = posterior, valid.share("mass", mass), bool(lowest)
        self.title = None if title is None else str(title)
        self._rank = None if rank is None else bool(rank)
        self._baseline_given = baseline is not None
        self._is_compared = problem.pooling == "none" and bool(likelihood.measures)
        if self._baseline_given and not self._is_compared:
            raise valid.refusal("baseline", "applies only to unpooled coins and rates")
        first_with_data = posterior.has_data.argmax()
        self._base = first_with_data if baseline is None else problem.index(baseline)
        self.baseline: str | None = problem.names[self._base] if self._is_compared else None
        """The name of the baseline, if the groups are compared."""
        self.mismatch = None
        """The test of the groups' sizes, if a `split` was given."""
        if split is not None:
            is_exposure = likelihood.design == "exposure"
            self.mismatch = Mismatch.of(problem.names, likelihood.sizes, split, is_exposure)
        self._why_unranked: list[str] = []

    @property
    def overdispersion(self) -> Overdispersion | None:
        """The test of how much each group's rows vary, if the groups were added up from rows."""
        return self.posterior.overdispersion  # type: ignore[no-any-return]

    @property
    def is_overdispersed(self) -> bool:
        """Whether that test failed, so that the headline rests on `overdispersion.means`."""
        return bool(self.overdispersion and self.overdispersion.flagged)

    @property
    def warnings(self) -> list[str]:
        """What stands above the result: a sentence for each test that failed."""
        return [test.sentence for test in self._tests if test.flagged]

    @cached_property
    def ranking(self) -> dict[str, Array] | None:
        """Each group's `p_best` and `expected_loss`, if they are ranked; NaN with no data."""
        post = self.posterior
        has_rivals = self._is_compared and post.has_data.sum() > 1
        is_wanted = has_rivals if self._rank is None else self._rank
        if not is_wanted or not post.has_posterior.any():
            return None
        if self._rank is None and len(post.names) > BY_DEFAULT:
            self._why_unranked = [f"More than {BY_DEFAULT:,} groups are ranked only on request."]
            return None
        try:
            return tables.ranking_of(post, self.lowest)
        except NoExactAnswer as refusal:
            if self._rank:
                raise
            self._why_unranked = [f"No ranking: {refusal}"]
            return None

    @cached_property
    def headline(self) -> str | None:
        """Which group is best, how surely and by how much, and what choosing it risks."""
        post = self.posterior
        if post.log_evidence == -np.inf or not self.ranking or post.has_data.sum() < 2:
            return None
        arms = post.overdispersion.means if self.is_overdispersed else post
        return headline(arms, post.names[self._base], self.lowest, self.mass, self.is_overdispersed)

    def contrasts(self) -> dict[str, dict[str, Contrast]]:
        """For each other group with data, its contrasts with the baseline, by their names."""
        return {name: self._against.contrasts(name) for name in self._against.names}

    @cached_property
    def exported_contrasts(self) -> tuple[list[Any], dict[str, dict[str, Any]]]:
        """P(above the baseline) and each contrast's estimates, for `to_dict` and `columns`."""
        wanted = len(self.posterior.names) <= BY_DEFAULT or self._rank or self._baseline_given
        return self._against.exported() if wanted else ([], {})

    def notes(self) -> list[str]:
        """Why anything usual has been left out of what was asked for so far."""
        post, notes = self.posterior, [*self._why_unranked, *self._against.notes.values()]
        if not self._is_compared:
            return notes
        if names := self._listed(~post.has_data & post.has_posterior):
            notes.append(f"Groups with no data show only their prior, and are not ranked: {names}.")
        if names := self._listed(~post.has_posterior):
            notes.append(f"Groups with no data have no posterior under an improper prior: {names}.")
        return notes

    def columns(self) -> dict[str, Any]:
        """One row for each group, or for dice each face of each group, unrounded."""
        with self._progress():
            return exports.columns(self)

    def to_dict(self) -> dict[str, Any]:
        """Lists beside `names`. `notes` says why anything usual is left out."""
        with self._progress():
            return exports.to_dict(self)

    def blocks(self) -> list[Block]:
        """Any warning, the headline, the first groups, and how they differ from the baseline."""
        with self._progress():
            return self._blocks()

    def _progress(self) -> AbstractContextManager[Any]:
        return progress("Summarising the groups", show=self.posterior.progressbar)

    def _blocks(self) -> list[Block]:
        post = self.posterior
        opening: list[Block] = [*filter(None, [self.title, *self.warnings, self.headline])]
        if post.log_evidence == -np.inf:
            return [*opening, f"{post.problem} {IMPOSSIBLE}"]
        figures = tables.estimate_tables(post, self.mass, self.ranking, self.lowest)
        figures += tables.contrast_tables(self._against, post.problem, self.mass)
        if self.is_overdispersed:
            ranked = self.ranking is not None
            allowing = tables.mean_tables(post.overdispersion, self.mass, ranked, self.lowest)
            figures = [*allowing, *map(technical, [TOO_SURE, *figures])]
        passed = [Technical(test.sentence) for test in self._tests if not test.flagged]
        return [*opening, str(post.problem), *figures, _evidence(post), *passed, *self.notes()]

    @property
    def _tests(self) -> list[Mismatch | Overdispersion]:
        return [test for test in (self.mismatch, self.overdispersion) if test]

    @cached_property
    def _against(self) -> AgainstBaseline:
        post = self.posterior
        wanted = self._rank is not False or self._baseline_given or len(post.names) == 2
        is_other = post.has_data & (np.arange(len(post.names)) != self._base)
        is_other &= self._is_compared and wanted and post.has_posterior[self._base]
        return AgainstBaseline(post, post.names[self._base], np.flatnonzero(is_other), self.mass)

    def _listed(self, chosen: Array) -> str:
        names = [self.posterior.names[j] for j in np.flatnonzero(chosen).tolist()]
        more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        return ", ".join(names[:_NAMED]) + more


def _evidence(post: Any) -> Technical:
    if np.isnan(post.log_evidence):
        return Technical("There is no evidence to compare, because the prior is improper.")
    value = number(post.log_evidence, 1e-4)
    return Technical(f"Log evidence of the counts: {value}, by {post.method}.")
