"""The posterior of groups, with all that its user can ask."""

from typing import Any, Self

import numpy as np

from ...display import Block
from ...problems.matching import aligned
from .estimates import GroupEstimates
from .experiment import Experiment
from .predictive import GroupsPredictive


class GroupsPosterior(GroupEstimates):
    """The exact posterior of groups of coins, dice or rates. Estimates run over the groups.

    `log_evidence` is that of each group's own counts, so the kinds of pooling can be compared.

    Examples
    --------
    >>> import obverse as ob
    >>> post = ob.solve(ob.Coins(heads=[80, 50], tails=[1420, 950], names=["a", "b"]))
    >>> print(post.mean().round(4), post.p_best().round(3))
    [0.0539 0.0509] [0.635 0.365]
    """

    def predictive(self, trials: Any = None, *, exposure: Any = None) -> GroupsPredictive:
        """Each group's count in its next `trials`, or for rates its next `exposure`.

        Either is one number, or one for each group, and is 1 by default.
        """
        self.require()
        argument = self.likelihood.design
        if exposure is not None and (trials is not None or argument != "exposure"):
            raise ValueError(f"say how much further data is meant with {argument} alone")
        sizes = next(given for given in (trials, exposure, 1) if given is not None)
        if np.isscalar(sizes) or getattr(sizes, "ndim", 1) == 0:
            sizes = [np.asarray(sizes).item()] * len(self.names)
        return GroupsPredictive(self, aligned(argument, sizes, self.names))

    def update(self, *batch: Any, **named: Any) -> Self:
        """The posterior after one more batch. Its evidence is that of all the counts so far.

        Give `heads` and `tails`, `counts`, or `events` and `exposure`, as the problem takes them.
        Labelled values are matched to the groups by name, and may leave some groups out.
        """
        return type(self)(self.likelihood.with_batch(*batch, **named))

    def experiment(
        self,
        mass: float = 0.95,
        lowest: bool = False,
        rank: bool | None = None,
        baseline: Any = None,
        split: Any = None,
        title: str | None = None,
    ) -> Experiment:
        """The groups as the arms of an experiment. `Experiment` explains the arguments."""
        return Experiment(self, mass, lowest, rank, baseline, split, title)

    def columns(self, *options: Any, **named: Any) -> dict[str, Any]:
        """The summary as the columns of a table, unrounded. It takes `experiment`'s arguments."""
        return self.experiment(*options, **named).columns()

    def to_dict(self, *options: Any, **named: Any) -> dict[str, Any]:
        """The summary as plain values. It takes `experiment`'s arguments."""
        return self.experiment(*options, **named).to_dict()

    def blocks(self, *options: Any, **named: Any) -> list[Block]:
        """The summary for reading. It takes `experiment`'s arguments."""
        return self.experiment(*options, **named).blocks()
