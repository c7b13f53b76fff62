"""Groups of dice: the rows of a cross-tabulation. Each face is a probability in every group."""

from collections.abc import Mapping, Sequence
from operator import methodcaller
from typing import Any

import numpy as np

from ...display import Block, Result, plain
from ...problems import Array, Groups, NoExactAnswer
from ...problems.caching import cached_property
from ..distributions import Beta, Distribution, RoundedDraws
from ..numerics.special import others
from ..ordering import Batch
from ..ordering.batch import select
from ..posterior import Coordinate, Values
from ..simplex import Dirichlet
from ..summary import MAX_ROWS, estimates_table
from .compared import Compared
from .complete import PooledPosterior
from .posterior import GroupsPosterior
from .unpooled import STRIDE, UnpooledPosterior


class Face(Compared, Result):
    """The probability of one face in each group. It compares them as it would coins."""

    def __init__(self, dice: "DicePosterior", index: int) -> None:
        self.problem, self.names, self.has_data = dice.problem, dice.names, dice.has_data
        self.face, self._dice, self._index = dice.problem.faces[index], dice, index

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        """Each group's estimates as plain values."""
        estimates = {"mean": self.mean(), "std": self.std(), "mass": mass, "eti": self.eti(mass)}
        return dict(plain({"face": self.face, "names": self.names, **estimates}))

    def blocks(self, mass: float = 0.95) -> list[Block]:
        """The same for reading."""
        shown = [self.marginal(name) for name in self.names[:MAX_ROWS]]
        table = estimates_table({"group": self.names}, shown, mass, hdi=False)
        return [f"The probability of the face {self.face} in each group:", table]

    @cached_property
    def _all(self) -> Batch:
        scalars = np.arange(len(self.names)) * len(self._dice.problem.faces) + self._index
        return select(self._dice._all, scalars)

    def _prior(self, alone: Any) -> Distribution:
        return alone.prior.marginals[self._index]  # type: ignore[no-any-return]

    def _log_apart_over_equal(self, groups: Groups) -> float:
        raise ValueError("whole dice can be equal, but not one face: compare the two poolings")


class DicePosterior(GroupsPosterior):
    """The exact posterior of several dice. Estimates are shaped (groups, faces).

    Examples
    --------
    >>> import obverse as ob
    >>> post = ob.solve(ob.Dice([[2, 0, 0], [0, 1, 1]], names=["a", "b"], faces=["x", "y", "z"]))
    >>> print(post.mean(), post.face("x").p_best().round(3))
    [[0.6 0.2 0.2]
     [0.2 0.4 0.4]] [0.929 0.071]
    """

    _single = None  # `_all` is one flat batch, group after group, and not shaped as an estimate is

    def face(self, name: Any) -> Face:
        """One face in each group, with `p_best`, `difference`, `p_order` and the rest."""
        return self._faces[int(self.problem.group(0).index(name))]

    def marginal(self, name: Any = None, face: Any = None) -> Distribution:
        """The distribution of one face's probability in one group."""
        if face is None:
            raise ValueError("name a group and a face, or ask for the whole die with group(name)")
        return self.face(face).marginal(name)

    @property
    def map(self) -> Array:
        """The mode of each group's joint density; NaN unless it has exactly one."""
        modes = [self.group(name).map for name in self.names]
        return np.array([np.full(len(self._faces), np.nan) if m is None else m for m in modes])

    def hdi(self, mass: float = 0.95) -> Any:
        """The highest-density intervals, shaped as `eti`; lists if one has several pieces."""
        regions, faces = super().hdi(mass), len(self.problem.faces)
        if isinstance(regions, np.ndarray):
            return regions.reshape(-1, faces, 2)
        return [regions[first : first + faces] for first in range(0, len(regions), faces)]

    @property
    def _counts(self) -> Array:
        return self.likelihood.data

    @cached_property
    def _faces(self) -> list[Face]:
        return [Face(self, index) for index in range(len(self.problem.faces))]

    def _each(self, method: str) -> Array:
        return self._once_each(methodcaller(method))

    def _at_each(self, method: str, x: Any) -> Array:
        return np.stack([getattr(face, method)(x) for face in self._faces], axis=-1)

    def _independent(self, indices: Sequence[int] | Array, question: str) -> Batch:
        raise NoExactAnswer("a die has several probabilities: choose one first, with face(name)")


class PooledDicePosterior(DicePosterior, PooledPosterior):
    """All rows come from one die, so rows and columns are not associated."""


class UnpooledDicePosterior(DicePosterior, UnpooledPosterior):
    """Each row comes from a die of its own."""

    def coordinates(self) -> list[Coordinate]:
        (theta,) = self.problem.parameters
        labels = [f"{name}, {face}" for name in self.names for face in self.problem.faces]
        rows = zip(labels, np.ndindex(theta.shape), self.marginals, strict=True)
        return [Coordinate(text, theta.name, index, d, False) for text, index, d in rows]

    def probes(self) -> Values:
        """One die at a time goes anywhere, while the others move among their possible points."""
        self.require()
        dice = self._members
        own = {die: die.probes()["theta"] for die in set(dice)}
        possible = {d: x[np.isfinite(d.log_density({"theta": x}))] for d, x in own.items()}
        first, last = own[dice[0]], own[dice[-1]]
        turns = np.arange(len(first) + len(last))
        each = [possible[d].take(turns + STRIDE * j, 0, mode="wrap") for j, d in enumerate(dice)]
        theta = np.stack(each, axis=1)
        theta[: len(first), 0], theta[len(first) :, -1] = first, last
        return {"theta": theta}

    def independent_scores(
        self, draws: Mapping[str, RoundedDraws], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        found, faces = {}, len(self._faces)
        for j, (name, die) in enumerate(zip(self.names, self._members, strict=True)):
            own = {"theta": draws["theta"][..., j, :]}, scores[j * faces : (j + 1) * faces]
            for text, z in die.independent_scores(*own, rng).items():
                found[text.replace("[", f"[{name}, ", 1)] = z
        return found

    def broken_constraint(self, draws: Mapping[str, RoundedDraws]) -> str | None:
        for j, (name, die) in enumerate(zip(self.names, self._members, strict=True)):
            if broken := die.broken_constraint({"theta": draws["theta"][..., j, :]}):
                return f"In group {name!r}: {broken}"
        return None

    @cached_property
    def _conjugate_prior(self) -> Any:
        priors = [template.prior.only_density for template in self._templates]
        if not all(isinstance(prior, Dirichlet) for prior in priors):
            return None
        return Dirichlet(np.array([prior.shapes for prior in priors])[self._priors[1]])

    @cached_property
    def _solutions(self) -> Batch:
        if self._conjugate_prior is None:
            return [face for die in self._members for face in die.marginals]
        shapes = self._conjugate_prior.shapes + self.likelihood.data
        return Beta(shapes.ravel(), others(shapes).ravel())
