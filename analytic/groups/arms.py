"""One quantity in each group, other than a coin's or a rate's own parameter."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...display import Block, Result, plain
from ...display.progress import is_wanted
from ...problems import Array, Dice, Groups, NoExactAnswer
from ...problems.caching import cached_property
from ..distributions import Distribution
from ..distributions.log_concave import LogConcave
from ..marginals import Marginals
from ..ordering.batch import Batch, members, modes, select
from ..summary import MAX_ROWS, estimates_table, unit_of
from .compared import Compared
from .likelihoods import likelihood_of


class Arms(Compared, Marginals, Result):
    """A distribution for each group, with estimates and comparisons. `meaning` says of what."""

    def __init__(self, groups: Groups, distributions: Batch, meaning: str) -> None:
        self.problem, self.names, self.meaning = groups, groups.names, meaning
        self.likelihood = likelihood_of(groups)
        self.has_data = self.likelihood.sizes > 0
        self._distributions, self.progressbar = distributions, is_wanted()

    @cached_property
    def marginals(self) -> Sequence[Distribution]:
        return members(self._distributions)

    def marginal(self, name: Any = None) -> Distribution:
        """The distribution for the group with this name."""
        return self.members([self._index(name)])[0]

    def batch(self, indices: Sequence[int] | Array) -> Batch:
        return select(self._distributions, np.asarray(indices, int))

    @property
    def map(self) -> Array:
        """The mode of each group's distribution; NaN unless it has exactly one."""
        return modes(self._distributions)

    def _prior(self, alone: Any) -> Distribution:
        raise NoExactAnswer("these estimates have no evidence, and so no Bayes factor")

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        """Each group's estimates as plain values."""
        estimates = {"mean": self.mean(), "std": self.std(), "mass": mass, "eti": self.eti(mass)}
        return dict(plain({"names": self.names, **estimates}))

    def blocks(self, mass: float = 0.95) -> list[Block]:
        """The same for reading."""
        shown = [self.marginal(name) for name in self.names[:MAX_ROWS]]
        names = [(self.problem.words.group, self.names)]
        table = estimates_table(names, shown, mass, hdi=False, unit=unit_of(self.problem))
        return [f"{self.meaning}:", table]

    @property
    def _single(self) -> Distribution | None:
        return self._distributions if isinstance(self._distributions, LogConcave) else None


class FaceOfDice(Arms):
    """The probability of one face in each of several dice. It compares them as it would coins."""

    def __init__(self, dice: Dice, distributions: Batch, position: int) -> None:
        self.face, self._position = dice.faces[position], position
        meaning = f"The probability of the face {self.face} in each group"
        super().__init__(dice, distributions, meaning)

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        return {"face": self.face, **super().to_dict(mass)}

    def _prior(self, alone: Any) -> Distribution:
        return alone.prior.marginals[self._position]  # type: ignore[no-any-return]

    def _log_apart_over_equal(self, groups: Groups) -> float:
        raise ValueError("whole dice can be equal, but not one face: compare the two poolings")
