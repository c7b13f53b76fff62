"""The posterior of groups of coins, dice or rates, under each kind of pooling.

    none       p(θ | data) = Π_j p(θ_j | data_j)                              unpooled.py, dice.py
    complete   p(θ | data) = p(θ | Σ_j data_j)                                one coin, die or rate
    partial    p(θ | data) = ∫∫ Π_j p(θ_j | μ, ρ, data_j) p(μ, ρ | data)      partial/

The evidence is always that of each group's own counts, so the poolings can be compared. Under
complete pooling it is Z(Σ_j data_j) × P(this split | the totals).
"""

from collections.abc import Mapping, Sequence
from typing import Any, Self, cast

import numpy as np

from ...display import Block
from ...display.progress import is_wanted
from ...problems import Array, Coins, Dice, Groups, NoExactAnswer, Prior
from ...problems.caching import cached_property
from ...problems.labels import label
from ...problems.matching import aligned
from ..counts import CountsPosterior
from ..distributions import Distribution, RoundedDraws
from ..distributions.log_concave import LogConcave
from ..ordering.batch import Batch, modes, select
from ..posterior import Coordinate, Posterior, Values, posterior_of
from .arms import FaceOfDice
from .compared import Compared
from .dice import UnpooledDicePosterior
from .experiment import Experiment
from .likelihoods import likelihood_of
from .overdispersion import Overdispersion
from .partial import PartialPosterior
from .predictive import GroupsPredictive
from .unpooled import UnpooledPosterior


def _joint_posterior(groups: Groups) -> Posterior:
    """The posterior of the parameters that the pooling leaves free."""
    match groups:
        case Groups(pooling="complete"):
            return posterior_of(groups.pooled())
        case Coins(pooling="partial"):
            return PartialPosterior(groups)
        case Dice():
            return UnpooledDicePosterior(groups)
    return UnpooledPosterior(groups)


@posterior_of.register(Groups)
class GroupsPosterior(Compared, Posterior):
    """The exact posterior of groups of coins, dice or rates.

    Estimates run over the groups, and for dice are shaped (groups, faces). `log_evidence` is that
    of each group's own counts, so the kinds of pooling can be compared.

    Examples
    --------
    >>> import obverse as ob
    >>> post = ob.solve(ob.Coins(heads=[80, 50], tails=[1420, 950], names=["a", "b"]))
    >>> print(post.mean().round(4), post.p_best().round(3))
    [0.0539 0.0509] [0.635 0.365]
    >>> print(ob.solve(ob.Coins([1, 4], [2, 1], pooling="complete")).mean())
    [0.6 0.6]
    """

    def __init__(self, groups: Groups) -> None:
        self.problem, self.progressbar = groups, is_wanted()
        self._joint = joint = _joint_posterior(groups)
        if isinstance(joint, UnpooledPosterior):
            self.likelihood = joint.likelihood
        else:
            self.likelihood = likelihood_of(groups)
        self.has_data = self.likelihood.sizes > 0
        self._is_shared = groups.pooling == "complete"
        self._is_dice = isinstance(groups, Dice)
        self.evidence_error = self._joint.evidence_error

    # The evidence.

    @cached_property
    def log_evidence(self) -> float:
        """log P(each group's counts)."""
        return self._joint.log_evidence + self._log_split()

    @property
    def log_normaliser(self) -> float:
        return self._joint.log_normaliser + self._log_split()

    @property
    def log_sequence_evidence(self) -> float:
        """log P(one particular order of each group's flips or rolls); NaN for rates."""
        return self.log_evidence - self.likelihood.log_orderings()

    @property
    def method(self) -> str:
        return self._joint.method

    def pointwise_loo(self) -> tuple[Array, Array] | None:
        pointwise = self._joint.pointwise_loo()
        if pointwise is None or not self._is_shared:
            return pointwise
        return np.tile(pointwise[0], len(self.names)), self.likelihood.data.ravel()

    def require(self) -> None:
        if self._is_shared:
            super().require()  # The error then names the groups, and not their totals.
        self._joint.require()

    # The parts.

    @cached_property
    def marginals(self) -> Sequence[Distribution]:
        self.require()
        copies = len(self.names) if self._is_shared else 1
        return [*self._joint.marginals] * copies

    def marginal(self, name: Any = None, face: Any = None) -> Distribution:
        """The distribution of a group's parameter, of one face in it, or of a hyperparameter."""
        if face is not None:
            return self.face(face).marginal(name)
        if self._is_dice:
            raise ValueError("name a group and a face, or ask for the whole die with group(name)")
        population = self.hyperparameters()
        if name is not None and label(name) in population and label(name) not in self.names:
            return population[label(name)]
        return self.members([self._index(name)])[0]

    def batch(self, indices: Sequence[int] | Array) -> Batch:
        if isinstance(self._joint, UnpooledPosterior) and not self._is_dice:
            return self._joint.batch(indices)  # These may have posteriors where others have none.
        return select(self._distributions, np.asarray(indices, int))

    def group(self, name: Any) -> CountsPosterior:
        """One group's posterior as a coin, a die or a rate; under complete pooling, the shared one.

        Raises
        ------
        ValueError
            If no group has the name, or the pooling is partial.
        """
        if self.problem.pooling == "partial":
            raise ValueError("partly pooled groups have no posteriors of their own: use marginal()")
        index = self.problem.index(name)
        if isinstance(self._joint, UnpooledPosterior):
            return cast(CountsPosterior, self._joint.member(index))
        return cast(CountsPosterior, self._joint)

    def face(self, name: Any) -> FaceOfDice:
        """One face of dice in each group, with `p_best`, `difference`, `p_order` and the rest.

        Examples
        --------
        >>> import obverse as ob
        >>> dice = ob.Dice([[2, 0, 0], [0, 1, 1]], names=["a", "b"], faces=["x", "y", "z"])
        >>> print(ob.solve(dice).face("x").p_best().round(3))
        [0.929 0.071]
        """
        if not self._is_dice:
            raise ValueError(f"only dice have faces, such as {name!r}")
        return self._faces[int(self.problem.group(0).index(name))]

    @property
    def has_posterior(self) -> Array:
        """Whether each group has a posterior, as it does unless no data meet an improper prior."""
        if isinstance(self._joint, UnpooledPosterior):
            return self._joint.has_posterior
        return np.full(len(self.names), self.problem.prior.proper or self.has_data.any())

    @property
    def with_posteriors(self) -> Self | None:
        """The posterior of those groups alone, if there are any."""
        indices = np.flatnonzero(self.has_posterior)
        if len(indices) == len(self.names):
            return self
        return type(self)(self.problem.select(indices.tolist())) if len(indices) else None

    @cached_property
    def overdispersion(self) -> Overdispersion | None:
        """For unpooled groups that were added up from a table's rows, a test of how those vary.

        If it is `flagged`, this posterior is too sure, and its `means` allow for that.
        """
        if self.problem.pooling != "none":
            return None
        return Overdispersion.of(self.problem, self.progressbar)

    def hyperparameters(self) -> dict[str, Distribution]:
        """The distributions of the parameters of the population that the groups come from."""
        return {"mu": self.mu, "rho": self.rho} if self.problem.pooling == "partial" else {}

    @property
    def mu(self) -> Distribution:
        """Under partial pooling, the distribution of the groups' mean rate."""
        return self._partial().mu

    @property
    def rho(self) -> Distribution:
        """Under partial pooling, the distribution of the correlation within a group."""
        return self._partial().rho

    def as_prior(self) -> Prior:
        """This posterior as the prior for further data: one for each group, unless they share it.

        Raises
        ------
        ValueError
            If the pooling is partial.
        """
        if self.problem.pooling == "partial":
            raise ValueError("no prior holds what partly pooled groups have learnt: use update()")
        self.require()
        return cast(CountsPosterior | UnpooledPosterior, self._joint).as_prior()

    # Estimates. `Marginals` derives the rest from `_each` and `_at_each`.

    def eti(self, mass: float = 0.95) -> Array:
        """The equal-tailed intervals, along a last axis."""
        self.require()
        return self._for_each_group(self._joint.eti(mass), 2)

    def hdi(self, mass: float = 0.95) -> Any:
        """The highest-density intervals, shaped as `eti`; lists if one has several pieces."""
        self.require()
        regions = self._regions(mass) if self._is_shared else self._joint.hdi(mass)
        if isinstance(regions, np.ndarray):
            return self._for_each_group(regions, 2)
        if not self._is_dice:
            return regions
        faces = len(self.problem.faces)
        return [regions[first : first + faces] for first in range(0, len(regions), faces)]

    @property
    def map(self) -> Array:
        """Each group's mode, which for a die is that of its joint density; NaN unless unique."""
        if not self._is_dice:
            return modes(self._distributions)
        missing = np.full(len(self.problem.faces), np.nan)
        found = [self.group(name).map for name in self.names]
        return np.array([missing if mode is None else mode for mode in found])

    @property
    def mle(self) -> Array:
        """Each group's count over its size, or pooled completely, the totals'; NaN with no data."""
        counts, sizes = self.likelihood.counts, self.likelihood.sizes
        if self._is_shared:
            counts, sizes = counts.sum(axis=0), sizes.sum()
        with np.errstate(invalid="ignore"):
            return self._for_each_group((counts.T / sizes).T)

    def rvs(self, size: Any = None, random_seed: Any = None) -> Array:
        """Independent draws from the joint posterior, shaped `size` and then as `mean()` is."""
        shape = () if size is None else tuple(np.atleast_1d(size).tolist())
        draws = self.draw(int(np.prod(shape)), np.random.default_rng(random_seed))
        values = draws[self.problem.parameters[-1].name]
        if self._is_shared:
            values = np.repeat(values[:, None], len(self.names), axis=1)
        return values.reshape(*shape, *self._shape_of_one)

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

    # A sampler draws the free parameters, so what `check` asks goes to their joint posterior.

    def coordinates(self) -> list[Coordinate]:
        return self._joint.coordinates()

    def draw(self, size: int, rng: np.random.Generator) -> Values:
        return self._joint.draw(size, rng)

    def probes(self) -> Values:
        return self._joint.probes()

    def log_density(self, values: Values) -> Array:
        return self._joint.log_density(values)

    def independent_scores(
        self, draws: Mapping[str, RoundedDraws], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        return self._joint.independent_scores(draws, scores, rng)

    def broken_constraint(self, draws: Mapping[str, RoundedDraws]) -> str | None:
        return self._joint.broken_constraint(draws)

    def closed_form_gap(self) -> float | None:
        return self._joint.closed_form_gap()

    def _partial(self) -> PartialPosterior:
        if not isinstance(self._joint, PartialPosterior):
            raise AttributeError("only partly pooled groups have a mu and a rho")
        return self._joint

    def _log_split(self) -> float:
        """Under complete pooling, the log probability of the groups' counts, given their totals."""
        return float(self.likelihood.log_split(self.likelihood.data)) if self._is_shared else 0.0

    @property
    def _distributions(self) -> Batch:
        """Every scalar's distribution, as one array where that can be."""
        if isinstance(self._joint, UnpooledPosterior):
            return self._joint.distributions
        return self.marginals

    @cached_property
    def _faces(self) -> list[FaceOfDice]:
        groups, faces = self._shape_of_one
        scalars = np.arange(groups * faces).reshape(groups, faces)
        each = (select(self._distributions, column) for column in scalars.T)
        return [FaceOfDice(self.problem, batch, position) for position, batch in enumerate(each)]

    @property
    def _shape_of_one(self) -> tuple[int, ...]:
        return self.likelihood.counts.shape

    @property
    def _single(self) -> Distribution | None:
        batch = self._distributions
        return batch if isinstance(batch, LogConcave) else None

    def _for_each_group(self, estimate: Any, *trailing: int) -> Array:
        """An estimate of the free parameters, with a row for each group even if they share it."""
        shape = (*self._shape_of_one, *trailing)
        return np.array(np.broadcast_to(np.reshape(estimate, (-1, *shape[1:])), shape))

    def _each(self, method: str) -> Array:
        self.require()
        return self._for_each_group(getattr(self._joint, method)())

    def _mean_complement(self) -> Array:
        return self._each("_mean_complement")

    def _at_each(self, method: str, x: Any) -> Any:
        if not self._is_dice:
            return super()._at_each(method, x)
        return np.stack([getattr(face, method)(x) for face in self._faces], axis=-1)

    def _independent(self, indices: Sequence[int] | Array, question: str) -> Batch:
        if self._is_dice:
            raise NoExactAnswer(
                "a die has several probabilities: choose one first, with face(name)"
            )
        return super()._independent(indices, question)
