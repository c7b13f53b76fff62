"""Several arms followed side by side, with the Bayes factor for their being different."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...display import Block, Unit, number
from ...display.progress import is_wanted, progress
from ...problems import Array, Counts, Groups, InputError, Remedy
from ...problems.caching import cached_property
from ..groups import GroupsPosterior
from ..groups.experiment import TOO_SURE
from ..groups.headline import why_at_odds
from ..groups.likelihoods import likelihood_of
from ..posterior import Posterior, posterior_of
from ..summary import unit_of
from .steps import RunningPosterior
from .trajectory import MAX_PRINTED, Trajectory

MAX_PRINTED_ARMS = 6
"""Each arm is a column of the printed table."""
MAX_RANKED = 2_000
"""Steps × arms at which `p_best` is worked out: each takes a few milliseconds."""


class ArmsTrajectory(Trajectory):
    """What `sequence` returns with `by`. Its rival is that all arms share one parameter.

    Examples
    --------
    >>> import obverse as ob
    >>> path = ob.sequence([[4, 16], [14, 26]], kind="batches", by=["old", "new"], dates=[1, 1])
    >>> path.mean().round(3), path.p_best().round(3)
    (array([[0.227, 0.357]]), array([[0.129, 0.871]]))
    """

    def __init__(
        self, groups: Groups, rival: Counts | None, counts: Array, dates: Array | None
    ) -> None:
        self._likelihood, self._progressbar = likelihood_of(groups), is_wanted()
        arms = [
            RunningPosterior(groups.group(j).without_data(), counts[:, j])
            for j in range(counts.shape[1])
        ]
        self._most_ranked = max(MAX_RANKED // len(arms), MAX_PRINTED)
        super().__init__(arms, rival, counts, dates)
        # One shared parameter explains the pooled totals, and leaves their split to chance.
        self.log_bayes_factor -= self._likelihood.log_split(counts.astype(float))

    def p_best(self, steps: Any = slice(None), lowest: bool = False) -> Array:
        """The probability that each arm is the highest, or lowest, after all or some steps.

        It is NaN for an arm that has no data yet, and wherever there is no posterior.

        Raises
        ------
        ValueError
            For dice, or for too many steps.
        """
        if self._empty.faces:
            raise ValueError("dice have several probabilities each, so none of them is the best")
        chosen, arms = np.arange(len(self))[steps], len(self._arms)
        if chosen.size > self._most_ranked:
            raise InputError(
                f"{chosen.size:,} steps are past the limit of {self._most_ranked:,} for ranking "
                f"{arms:,} arms: choose some, as in p_best(path.spread(100)), or set ",
                Remedy("every"),
            )
        chances = np.full((chosen.size, arms), np.nan)
        # An arm that is called "all" must not be refused as a total when it equals one by chance.
        priors = [self.problem.prior_of(j) for j in range(arms)]
        unnamed = likelihood_of(replace(self.problem, names=(), prior=priors))
        solved: Any = ~np.isnan(self.mean()).any(axis=1)
        with progress("Ranking each step", chosen.size, show=self._progressbar) as advance:
            for row, step in enumerate(chosen.ravel()):
                if solved[step]:
                    post: Any = posterior_of(unnamed.with_data(self.counts[step]))
                    chances[row] = np.where(post.has_data, post.p_best(lowest=lowest), np.nan)
                advance(1)
        return chances.reshape(*chosen.shape, arms)

    def columns(self, mass: float = 0.95) -> dict[str, Any]:
        """One row for each step, unrounded. In a long run, only some steps have `p_best`."""
        ranking = zip(self.problem.names, self._ranking().T, strict=False)
        return super().columns(mass) | {f"p_best[{name}]": chances for name, chances in ranking}

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        summary, ranking = super().to_dict(mass), self._ranking()
        if ranking.size:
            summary["p_best"] = ranking.tolist()
        if self._final.overdispersion:
            summary["overdispersion"] = self._final.experiment(mass).to_dict()["overdispersion"]
        if self.explanation:
            summary["explanation"] = self.explanation
        return summary

    def blocks(self, mass: float = 0.95) -> list[Block]:
        opening: list[Block] = []
        if self._final.overdispersion and self._final.overdispersion.flagged:
            experiment = self._final.experiment(mass)
            opening = [*filter(None, [*experiment.warnings, experiment.headline]), TOO_SURE]
        return [*opening, *super().blocks(mass), *filter(None, [self.explanation])]

    @property
    def warnings(self) -> list[str]:
        """What stands above the result, if an arm's steps vary more than chance allows."""
        return self._final.experiment().warnings

    @cached_property
    def explanation(self) -> str | None:
        """Why the last P(best) and the last Bayes factor point different ways, if they do."""
        if self._empty.faces or len(self._arms) < 2:
            return None
        return why_at_odds(self.problem.names, self.p_best(-1), self.log_bayes_factor[-1])

    @cached_property
    def _final(self) -> GroupsPosterior:
        with progress("Solving the last step", show=self._progressbar):
            return GroupsPosterior(self.problem)

    def describe_factor(self) -> str:
        return "a difference between the arms over none"

    def _ranking(self) -> Array:
        if self._empty.faces:
            return np.empty((len(self), 0))
        chances = np.full((len(self), len(self._arms)), np.nan)
        steps = self.spread(self._most_ranked)
        chances[steps] = self.p_best(steps)
        return chances

    def _posterior(self, counts: Array) -> Posterior:
        return posterior_of(self._likelihood.with_data(counts))

    def _estimate_cells(self, steps: Array, mass: float) -> tuple[dict[str, list[str]], str]:
        names, mean, std = self.problem.names, self.mean()[steps], self.std()[steps]
        unit, notes = unit_of(self.problem), []
        if len(names) > MAX_PRINTED_ARMS:
            notes.append(f"The first {MAX_PRINTED_ARMS} arms are shown.")
        if self._empty.faces:
            face, which = self._shown_face()
            mean, std = mean[..., face], std[..., face]
            notes.append(f"Means are for {which}.")
        cells = {
            f"mean, {name}": [
                number(m, s, unit) for m, s in zip(mean[:, j], std[:, j], strict=True)
            ]
            for j, name in enumerate(names[:MAX_PRINTED_ARMS])
        }
        if not self._empty.faces and len(names) > 1:
            chances = self.p_best(steps)
            leader = int(np.nan_to_num(chances[-1]).argmax())
            cells[f"P({names[leader]} is highest)"] = list(map(_chance, chances[:, leader]))
        return cells, " ".join(notes)


def _chance(p: float) -> str:
    """To a hundredth of a percent."""
    if np.isnan(p):
        return "none"
    return f"{p:.2%}" if Unit.PROPORTION.suffix else f"{p:.4f}"
