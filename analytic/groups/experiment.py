"""Groups as the arms of an experiment: the summary, as text, as plain values and as columns."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ...display import Block, Result, number, plain
from ...problems import Array, NoExactAnswer
from ...problems import validation as valid
from ...problems.caching import cached_property
from ..distributions import Distribution
from ..ordering import Contrast, Measure, UndefinedContrast, contrast_columns
from ..ordering.batch import members
from ..posterior import Posterior
from ..summary import IMPOSSIBLE, MAX_ROWS, interval_columns
from .estimates import GroupEstimates
from .headline import headline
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
        posterior: GroupEstimates,
        mass: float = 0.95,
        lowest: bool = False,
        rank: bool | None = None,
        baseline: Any = None,
        split: Any = None,
        title: str | None = None,
    ) -> None:
        problem, self._likelihood = posterior.problem, posterior.likelihood
        self.posterior, self.mass, self.lowest = posterior, valid.share("mass", mass), bool(lowest)
        self.title, self._rank, self._named = (
            None if title is None else str(title),
            rank,
            baseline is not None,
        )
        self._compared = problem.pooling == "none" and "face" not in self._likelihood.labels()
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
        post, found = self.posterior, {}
        for name in (post.names[j] for j in self._arms):
            each = {
                m.name: self._try(m, post.contrast, self.baseline, name) for m in self._measures
            }
            found[name] = {key: value for key, value in each.items() if value is not None}
        return found

    def columns(self) -> dict[str, Any]:
        """One row for each group, or for dice each face of each group, unrounded."""
        post, mass = self.posterior, self.mass
        eti, hdi = post.eti(mass), post.hdi(mass)
        if not isinstance(hdi, np.ndarray) and eti.ndim > 2:
            hdi = [region for row in hdi for region in row]
        table = self._likelihood.labels() | self._likelihood.columns()
        table |= {"mean": post.mean().ravel().tolist(), "std": post.std().ravel().tolist()}
        table |= interval_columns("eti", eti.reshape(-1, 2))
        table |= interval_columns("hdi", hdi.reshape(-1, 2) if isinstance(hdi, np.ndarray) else hdi)
        if not post.has_data.all():
            table["has_data"] = post.has_data.repeat(eti[0].size // 2).tolist()
        table |= {name: _or_none(column) for name, column in (self.ranking or {}).items()}
        for name, rows in self._exported.items():
            table.setdefault("p_above_baseline", _or_none(rows[-1]))
            table |= {
                f"{name}_{key}": _or_none(row) for key, row in zip(_ESTIMATES, rows, strict=False)
            }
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
        for name, rows in self._exported.items():
            summary |= {"baseline": self.baseline, "p_above_baseline": _or_none(rows[-1])}
            estimates = dict(zip(_ESTIMATES, map(_or_none, rows), strict=False))
            summary.setdefault("contrasts", {})[name] = estimates
        for each in self.contrasts().values() if len(post.names) == 2 else ():
            summary |= {name: contrast.to_dict(mass) for name, contrast in each.items()}
        return summary | {"notes": self._remarks()}

    def blocks(self) -> list[Block]:
        """Any warning, the headline, the first groups, and how they differ from the baseline."""
        post, test = self.posterior, self.mismatch
        opening = [self.title, test.sentence if test and test.flagged else None, self.headline]
        if post.log_evidence == -np.inf:
            return [*filter(None, opening), f"{post.problem} {IMPOSSIBLE}"]
        evidence = (
            f"Log evidence of the counts: {number(post.log_evidence, 1e-4)}, by {post.method}."
        )
        if np.isnan(post.log_evidence):
            evidence = "There is no evidence to compare, because the prior is improper."
        tables = estimate_tables(post, self.mass, self.ranking, self.lowest)
        if estimates := self._estimates(self._arms[:MAX_ROWS]):
            names = [post.names[j] for j in self._arms]
            tables += contrast_tables(post.names[self._base], names, estimates, self.mass)
        closing = [evidence, test.sentence if test and not test.flagged else None]
        return [*filter(None, [*opening, str(post.problem), *tables, *closing]), *self._remarks()]

    @property
    def _measures(self) -> tuple[Measure, ...]:
        return self._likelihood.measures

    @cached_property
    def _arms(self) -> Array:
        """The groups that are set against the baseline."""
        post = self.posterior
        others = np.flatnonzero(post.has_data & (np.arange(len(post.names)) != self._base))
        wanted = self._compared and (self._rank is not False or self._named or len(post.names) == 2)
        return others if wanted else others[:0]

    @cached_property
    def _exported(self) -> dict[str, Array]:
        """Each measure's estimates for every group, which are NaN for those that have none."""
        count, found = len(self.posterior.names), {}
        if count <= BY_DEFAULT or self._rank or self._named:
            for measure, rows in self._estimates(self._arms).items():
                found[measure.name] = np.full((len(rows), count), np.nan)
                found[measure.name][:, self._arms] = rows
        return found

    def _estimates(self, arms: Array) -> dict[Measure, Array]:
        if not arms.size:
            return {}
        post, name = self.posterior, self.posterior.names[self._base]
        (a,), labels = members(post.batch([self._base])), [post.names[j] for j in arms]
        arguments = name, labels, a, post.batch(arms), self.mass
        each = {m: self._try(m, contrast_columns, *arguments) for m in self._measures}
        return {measure: rows for measure, rows in each.items() if rows is not None}

    def _try(self, measure: Measure, compute: Any, *arguments: Any) -> Any:
        try:
            return compute(measure, *arguments)
        except (NoExactAnswer, UndefinedContrast) as refusal:
            self._notes.setdefault(measure.name, f"No {measure.name.replace('_', ' ')}: {refusal}.")
            return None

    def _remarks(self) -> list[str]:
        post, notes = self.posterior, list(self._notes.values())
        if (
            empty := [post.names[j] for j in np.flatnonzero(~post.has_data).tolist()]
            * self._compared
        ):
            listed = ", ".join(empty[:_NAMED]) + f" and {len(empty) - _NAMED:,} more" * (
                len(empty) > _NAMED
            )
            notes.append(
                f"Groups with no data show only their prior, and are not ranked: {listed}."
            )
        return notes


def _describe(d: Distribution, mass: float) -> Any:
    centre = {"mean": d.mean(), "std": d.std(), "median": d.median()}
    return plain({**centre, "eti": d.eti(mass), "hdi": d.hdi(mass)})


def _or_none(values: Array) -> Any:
    return np.where(np.isnan(values), np.array(None), values).tolist()
