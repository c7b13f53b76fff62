"""Several arms followed side by side, with the Bayes factor for their being different."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...display import number
from ...display.progress import progress
from ...problems import (
    Array,
    ByGroup,
    Coin,
    Coins,
    Dice,
    Die,
    Groups,
    InputError,
    Option,
    Rate,
    Rates,
)
from ..numerics.special import log_multinomial
from ..posterior import posterior_of
from .trajectory import Trajectory, log_ratio, steps_of

MAX_PRINTED_ARMS = 6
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
        self,
        empty: Coin | Die | Rate,
        names: tuple[str, ...],
        prior: Any,
        against: Any,
        counts: Array,
        dates: Array | None,
    ) -> None:
        self.counts, self.dates, self._empty = counts, dates, empty
        self.problem = _groups(empty, names, prior, counts[-1])
        self._arms = [
            steps_of(self.problem.group(j).without_data(), counts[:, j]) for j in range(len(names))
        ]
        if against is None and not isinstance(self.problem.prior, ByGroup):
            against = self.problem.prior
        self._rival = None if against is None else replace(empty, prior=against)
        self.against = self._rival and self._rival.prior
        pooled = counts.sum(axis=1)
        self.trials = pooled[:, 1] if isinstance(empty, Rate) else pooled.sum(axis=1)
        self.log_evidence = np.sum([arm.moments[0] for arm in self._arms], axis=0)
        # One shared parameter explains the pooled totals, and leaves their split to chance.
        self.log_bayes_factor = (
            log_ratio(self.log_evidence, self._rival, pooled) - self._log_split()
        )

    def p_best(self, steps: Any = slice(None), lowest: bool = False) -> Array:
        """The probability that each arm is the highest, or lowest, after all or some steps.

        It is NaN for an arm that has no data yet, and wherever there is no posterior.

        Raises
        ------
        ValueError
            For dice, or for too many steps.
        """
        if isinstance(self._empty, Die):
            raise ValueError("dice have several probabilities each, so none of them is the best")
        chosen, arms = np.arange(len(self))[steps], len(self._arms)
        if chosen.size > self._most_ranked:
            raise InputError(
                f"{chosen.size:,} steps are past the limit of {self._most_ranked:,} for ranking "
                f"{arms:,} arms: choose some, as in p_best(path.spread(100)), or set ",
                Option("every"),
            )
        chances = np.full((chosen.size, arms), np.nan)
        solved: Any = ~np.isnan(self.mean()).any(axis=1)
        with progress("Ranking each step", chosen.size, show=chosen.size > 500) as advance:
            for row, step in enumerate(chosen.ravel()):
                if solved[step]:
                    post = self._posterior(self.counts[step])
                    chances[row] = np.where(post.has_data, post.p_best(lowest=lowest), np.nan)
                advance(1)
        return chances.reshape(*chosen.shape, arms)

    def stated_problems(self) -> list[Any]:
        return [*(arm.start.problem for arm in self._arms), *filter(None, [self._rival])]

    def columns(self, mass: float = 0.95) -> dict[str, Any]:
        """One row for each step, unrounded. In a long run, only some steps have `p_best`."""
        ranking = zip(self.problem.names, self._ranking().T, strict=False)
        return super().columns(mass) | {f"p_best[{name}]": chances for name, chances in ranking}

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        ranking = self._ranking()
        return super().to_dict(mass) | ({"p_best": ranking.tolist()} if ranking.size else {})

    def describe_factor(self) -> str:
        return "a difference between the arms over none"

    @property
    def _most_ranked(self) -> int:
        return max(MAX_RANKED // len(self._arms), 20)

    def _ranking(self) -> Array:
        if isinstance(self._empty, Die):
            return np.empty((len(self), 0))
        chances = np.full((len(self), len(self._arms)), np.nan)
        steps = self.spread(self._most_ranked)
        chances[steps] = self.p_best(steps)
        return chances

    def _log_split(self) -> Array:
        """log P(each arm's counts | the pooled totals), which no parameter enters."""
        counts, pooled = self.counts.astype(float), self.counts.sum(axis=1, dtype=float)
        if isinstance(self._empty, Rate):
            return log_multinomial(
                counts[..., 0], counts[..., 1] / np.maximum(pooled[:, 1:], 1e-300)
            )
        theta = pooled / np.maximum(self.trials, 1)[:, None]  # any θ would do
        each = log_multinomial(counts, theta[:, None])
        return np.asarray(each.sum(axis=1) - log_multinomial(pooled, theta))

    def _posterior(self, counts: Array) -> Any:
        return posterior_of(_groups(self._empty, self.problem.names, self.problem.prior, counts))

    def _moment(self, which: int) -> Array:
        return np.stack([arm.moments[which] for arm in self._arms], axis=1)

    def _eti(self, counts: Array, mass: float) -> Array:
        return np.stack([arm.eti(counts[:, j], mass) for j, arm in enumerate(self._arms)], axis=1)

    def _labels(self) -> list[str]:
        faces = [f", {face}" for face in getattr(self._empty, "faces", ())] or [""]
        return [name + face for name in self.problem.names for face in faces]

    def _count_columns(self) -> dict[str, Array]:
        if isinstance(self._empty, Die):
            names = [f"count[{label}]" for label in self._labels()]
        else:
            names = [
                f"{total}[{arm}]" for arm in self.problem.names for total in self._empty.data()
            ]
        return dict(zip(names, self.counts.reshape(len(self), -1).T, strict=True))

    def _estimate_cells(self, steps: Array, mass: float) -> tuple[dict[str, list[str]], str]:
        names, mean, std = self.problem.names, self.mean()[steps], self.std()[steps]
        notes = [f"The first {MAX_PRINTED_ARMS} arms are shown."] * (len(names) > MAX_PRINTED_ARMS)
        if is_die := isinstance(self._empty, Die):
            face = int(self.counts[-1].sum(axis=0).argmax())
            mean, std = mean[..., face], std[..., face]
            notes.append(f"Means are for the most frequent face, {self._empty.faces[face]!r}.")
        cells = {
            f"mean, {name}": list(map(number, mean[:, j], std[:, j]))
            for j, name in enumerate(names[:MAX_PRINTED_ARMS])
        }
        if not is_die and len(names) > 1:
            chances = self.p_best(steps)
            leader = int(np.nan_to_num(chances[-1]).argmax())
            cells[f"P({names[leader]} is highest)"] = [
                "none" if np.isnan(chance) else f"{chance:.4f}" for chance in chances[:, leader]
            ]
        return cells, " ".join(notes)


def _groups(empty: Coin | Die | Rate, names: Any, prior: Any, totals: Array) -> Groups:
    """Groups of problems like `empty`, with a row of totals for each."""
    if isinstance(empty, Die):
        return Dice(totals.tolist(), names, empty.faces, prior)
    first, second = totals.T.tolist()
    return (Rates if isinstance(empty, Rate) else Coins)(first, second, names, prior)
