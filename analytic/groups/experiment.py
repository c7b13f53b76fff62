"""Groups as the arms of an experiment: the summary, as text, as plain values and as columns."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from ...display import Block, Result, number, plain
from ...problems import Array, NoExactAnswer
from ...problems import validation as valid
from ...problems.caching import cached_property
from ..distributions import Distribution
from ..ordering import Contrast, Measure, UndefinedContrast, contrast_columns
from ..posterior import Posterior
from ..summary import IMPOSSIBLE, MAX_ROWS, interval_columns
from .headline import headline
from .likelihoods import GroupLikelihood
from .mismatch import Mismatch
from .tables import contrast_tables, estimate_tables

BY_DEFAULT = 1_000
"""More groups than this are ranked, and exported with their contrasts, only on request."""
_NAMED = 10
"""The most groups that a note names."""
_ESTIMATES = ("mean", "median", "low", "high")


class Experiment(Result):
    """The result of an experiment. Only unpooled coins and rates are ranked and contrasted.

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
        problem = posterior.problem
        self._likelihood: GroupLikelihood = posterior.likelihood
        self.posterior, self.mass, self.lowest = posterior, valid.share("mass", mass), bool(lowest)
        self.title = None if title is None else str(title)
        self._rank, self._named = None if rank is None else bool(rank), baseline is not None
        self._compared = problem.pooling == "none" and bool(self._likelihood.measures)
        if self._named and not self._compared:
            raise valid.refusal("baseline", "applies only to unpooled coins and rates")
        self._base = problem.index(baseline) if self._named else int(posterior.has_data.argmax())
        self.baseline: str | None = problem.names[self._base] if self._compared else None
        """The name of the baseline, if the groups are compared."""
        sizes = self._likelihood.sizes
        self.mismatch = None if split is None else Mismatch.of(problem.names, sizes, split)
        """The test of the groups' sizes, if a `split` was given."""
        self._notes: dict[str, str] = {}

    @cached_property
    def ranking(self) -> dict[str, Array] | None:
        """Each group's `p_best` and `expected_loss`, if they are ranked; NaN with no data."""
        post, rank = self.posterior, self._rank
        if rank is False or (rank is None and not (self._compared and post.has_data.sum() > 1)):
            return None
        if rank is None and len(post.names) > BY_DEFAULT:
            self._notes["rank"] = f"More than {BY_DEFAULT:,} groups are ranked only on request."
            return None
        try:
            found = {"p_best": post.p_best(self.lowest)}
        except NoExactAnswer as refusal:
            if rank:
                raise
            self._notes["rank"] = f"No ranking: {refusal}"
            return None
        found["expected_loss"] = post.expected_loss(self.lowest)
        return {name: np.where(post.has_data, column, np.nan) for name, column in found.items()}

    @cached_property
    def headline(self) -> str | None:
        """Which group is best, how surely and by how much, and what choosing it risks."""
        post = self.posterior
        if post.log_evidence == -np.inf or not self.ranking or post.has_data.sum() < 2:
            return None
        return headline(post, post.names[self._base], self.lowest, self.mass)

    def contrasts(self) -> dict[str, dict[str, Contrast]]:
        """For each other group with data, its contrasts with the baseline, by their names."""
        post = self.posterior
        return {
            name: {m.name: c for m, c in self._each(post.contrast, self.baseline, name).items()}
            for name in (post.names[j] for j in self._arms)
        }

    def columns(self) -> dict[str, Any]:
        """One row for each group, or for dice each face of each group, unrounded."""
        post, mass = self.posterior, self.mass
        eti, hdi = post.eti(mass), post.hdi(mass)
        if not isinstance(hdi, np.ndarray) and eti.ndim > 2:
            hdi = [region for row in hdi for region in row]
        table = self._likelihood.labels() | self._likelihood.columns()
        table |= {"mean": np.ravel(post.mean()).tolist(), "std": np.ravel(post.std()).tolist()}
        table |= interval_columns("eti", eti.reshape(-1, 2))
        table |= interval_columns("hdi", hdi.reshape(-1, 2) if isinstance(hdi, np.ndarray) else hdi)
        if not post.has_data.all():
            table["has_data"] = post.has_data.repeat(eti[0].size // 2).tolist()
        table |= {name: _or_none(column) for name, column in (self.ranking or {}).items()}
        higher, contrasts = self._exported
        table |= {"p_above_baseline": higher} if contrasts else {}
        for name, estimates in contrasts.items():
            table |= {f"{name}_{key}": column for key, column in estimates.items()}
        return table

    def to_dict(self) -> dict[str, Any]:
        """Lists beside `names`. `notes` says why anything usual is left out."""
        post, mass = self.posterior, self.mass
        summary: dict[str, Any] = {"title": self.title} if self.title else {}
        summary |= {"mismatch": asdict(self.mismatch)} if self.mismatch else {}
        summary |= {"headline": self.headline} if self.headline else {}
        summary |= Posterior.to_dict(post, mass) | {"mle": _or_none(post.mle)}
        summary["has_data"] = post.has_data.tolist()
        if not np.isnan(sequence := post.log_sequence_evidence):
            summary["log_sequence_evidence"] = sequence
        if post.log_evidence == -np.inf:
            return summary
        summary["map"] = _or_none(post.map)
        if post.problem.pooling != "partial" and len(post.names) <= BY_DEFAULT:
            summary["posterior"] = str(post.as_prior())
        summary |= {name: _describe(d, mass) for name, d in post.hyperparameters().items()}
        if self.ranking:
            summary |= {"lowest": self.lowest, **{k: _or_none(v) for k, v in self.ranking.items()}}
        higher, contrasts = self._exported
        if contrasts:
            summary |= {"baseline": self.baseline, "p_above_baseline": higher}
            summary["contrasts"] = contrasts
        if len(post.names) == 2:
            for each in self.contrasts().values():
                summary |= {name: contrast.to_dict(mass) for name, contrast in each.items()}
        return summary | {"notes": self._remarks()}

    def blocks(self) -> list[Block]:
        """Any warning, the headline, the first groups, and how they differ from the baseline."""
        post, test = self.posterior, self.mismatch
        opening = [self.title, test.sentence if test and test.flagged else None, self.headline]
        if post.log_evidence == -np.inf:
            return [*filter(None, opening), f"{post.problem} {IMPOSSIBLE}"]
        tables = estimate_tables(post, self.mass, self.ranking, self.lowest)
        if estimates := self._estimates(self._arms[:MAX_ROWS]):
            names = [post.names[j] for j in self._arms]
            tables += contrast_tables(post.names[self._base], names, estimates, self.mass)
        closing = [_evidence(post), test.sentence if test and not test.flagged else None]
        return [*filter(None, [*opening, str(post.problem), *tables, *closing]), *self._remarks()]

    @cached_property
    def _arms(self) -> Array:
        """The groups that are set against the baseline."""
        post = self.posterior
        others = np.flatnonzero(post.has_data & (np.arange(len(post.names)) != self._base))
        wanted = self._compared and (self._rank is not False or self._named or len(post.names) == 2)
        return others if wanted else others[:0]

    @cached_property
    def _estimates_of_all(self) -> dict[Measure, Array]:
        wanted = len(self.posterior.names) <= BY_DEFAULT or self._rank or self._named
        return self._estimates(self._arms) if wanted else {}

    @property
    def _exported(self) -> tuple[list[Any], dict[str, dict[str, Any]]]:
        """P(above the baseline), and each measure's estimates: None for a group that has none."""
        higher: list[Any] = []
        contrasts = {}
        for measure, rows in self._estimates_of_all.items():
            table = np.full((len(rows), len(self.posterior.names)), np.nan)
            table[:, self._arms] = rows
            *estimates, chances = _or_none(table)
            contrasts[measure.name] = dict(zip(_ESTIMATES, estimates, strict=True))
            higher = higher or chances
        return higher, contrasts

    def _estimates(self, arms: Array) -> dict[Measure, Array]:
        if not arms.size:
            return {}
        post = self.posterior
        names, base = [post.names[j] for j in arms], post.marginal(self.baseline)
        return self._each(contrast_columns, self.baseline, names, base, post.batch(arms), self.mass)

    def _each(self, compute: Callable[..., Any], *arguments: Any) -> dict[Measure, Any]:
        """Something of each measure. One that has no answer is left out, with a note."""
        found = {}
        for measure in self._likelihood.measures:
            try:
                found[measure] = compute(measure, *arguments)
            except (NoExactAnswer, UndefinedContrast) as refusal:
                note = f"No {measure.name.replace('_', ' ')}: {refusal}."
                self._notes.setdefault(measure.name, note)
        return found

    def _remarks(self) -> list[str]:
        post, notes = self.posterior, list(self._notes.values())
        empty = [post.names[j] for j in np.flatnonzero(~post.has_data).tolist()]
        if empty and self._compared:
            more = f" and {len(empty) - _NAMED:,} more" if len(empty) > _NAMED else ""
            names = ", ".join(empty[:_NAMED]) + more
            notes.append(f"Groups with no data show only their prior, and are not ranked: {names}.")
        return notes


def _evidence(post: Posterior) -> str:
    if np.isnan(post.log_evidence):
        return "There is no evidence to compare, because the prior is improper."
    return f"Log evidence of the counts: {number(post.log_evidence, 1e-4)}, by {post.method}."


def _describe(d: Distribution, mass: float) -> Any:
    centre = {"mean": d.mean(), "std": d.std(), "median": d.median()}
    return plain({**centre, "eti": d.eti(mass), "hdi": d.hdi(mass)})


def _or_none(values: Array) -> Any:
    return np.where(np.isnan(values), np.array(None), values).tolist()
