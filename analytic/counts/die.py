"""What `solve` returns for a die. Its formulas are in `analytic.die`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ... import problems as priors
from ...problems import Array, Die, Prior
from ...problems import validation as valid
from ...problems.die import face_names
from ...problems.faces import for_each_face
from ...problems.labels import distinct_labels
from ...problems.priors.for_faces import by_face
from ..die import observe, prior_distribution
from ..die_predictive import DiePredictive, along_faces
from ..distributions import BetaDistribution, Distribution, RoundedDraws
from ..numerics.special import log, log_orderings
from ..posterior import Values, posterior_of
from ..simplex import DirichletDistribution, PointMass, SimplexMixture, checks
from .base import CountsPosterior

SUM_TOLERANCE = 1e-6
"""How far from 1 the probabilities given to `logpdf` may sum: they are often typed."""


@posterior_of.register(Die)
class DiePosterior(CountsPosterior):
    """The distribution of a die's probabilities. Estimates have one entry for each face.

    `pdf` and `logpdf` are the joint density, and `modes` and `map` the joint's highest points.

    Examples
    --------
    >>> import obverse as ob
    >>> post = ob.solve(ob.Die({"red": 5, "green": 2, "blue": 0}))
    >>> print(post.mean(), f"{post.p_greater('red', 'green'):.4f}")
    [0.6 0.3 0.1] 0.8555
    """

    problem: Die
    prior: SimplexMixture
    _posterior: SimplexMixture

    def __init__(self, die: Die) -> None:
        self.names = die.faces
        super().__init__(die, prior_distribution(die))

    @staticmethod
    def bayes_rule(prior: Any, data: Array) -> tuple[Any, Any]:
        return observe(prior, np.asarray(data, dtype=float))

    @property
    def joint(self) -> SimplexMixture:
        """The joint distribution of θ."""
        self.require()
        return self._posterior

    @property
    def marginals(self) -> list[Distribution]:
        return self.joint.marginals

    @property
    def mle(self) -> Array | None:
        """counts / rolls, whatever the prior; None with no data."""
        return self.data / self.problem.trials if self.problem.trials else None

    @property
    def modes(self) -> Array:
        """Every θ of highest joint density, one a row; no rows if the top is flat."""
        return self.joint.modes

    @property
    def log_sequence_evidence(self) -> float:
        """log P(one particular order of these rolls)."""
        return self.log_evidence - float(log_orderings(self.data.astype(float)))

    @property
    def log_bayes_factor_against_fair(self) -> float:
        """The log of this prior's evidence over a fair die's."""
        fair = PointMass(np.full(len(self.names), 1 / len(self.names)))
        return self.log_evidence - float(self.bayes_rule(fair, self.data)[0])

    def logpdf(self, x: Any) -> Any:
        """The joint log density at probabilities labelled by face, or along the last axis."""
        theta = along_faces(self.problem, "probabilities", x)
        totals = theta.sum(axis=-1, keepdims=True)
        wrong = totals[~(np.abs(totals - 1) <= SUM_TOLERANCE)]
        if wrong.size:
            raise ValueError(f"a die's probabilities must sum to 1, not {wrong[0]:.12g}")
        values = self.joint.log_density(log(np.abs(theta) / totals))
        return np.where((theta < 0).any(axis=-1), -np.inf, values)[()]

    def predictive(self, trials: int = 1) -> DiePredictive:
        """The distribution of the counts in the next `trials` rolls."""
        trials = valid.count("trials", trials)
        return DiePredictive(self.problem, self.joint, trials, self._progressbar)

    def update(self, counts: Any) -> Self:
        """The posterior after one more batch: a list of counts, or counts labelled by face.

        Its evidence is that of all the counts so far.
        """
        return self.given(self.data + Die(self.problem.in_order(counts), faces=self.names).counts)

    def pointwise_loo(self) -> tuple[Array, Array]:
        """For each face, log P(it | the other rolls), with the counts."""
        return self.prior.loo_scores(self.data.astype(float)), self.data

    def p_greater(self, a: Any, b: Any) -> float:
        """P(θ_a > θ_b), for faces given by name. A tie at a point mass counts for neither."""
        return 0.0 if self.problem.index(a) == self.problem.index(b) else self.p_order([b, a])

    def p_likeliest(self) -> Array:
        """For each face, the probability that it is the likeliest. Ties are shared equally."""
        return self.joint.p_likeliest()

    def p_order(self, faces: Sequence[Any]) -> float:
        """The probability that these faces' probabilities rise strictly, lowest first.

        Examples
        --------
        >>> import obverse as ob
        >>> print(f"{ob.solve(ob.Die([4, 9, 15])).p_order([1, 2, 3]):.6f}")
        0.796309
        """
        return math.exp(self.log_p_order(faces))

    def log_p_order(self, faces: Sequence[Any]) -> float:
        """The logarithm of `p_order`, accurate far beyond where that underflows."""
        return self.joint.log_p_order(self._indices(faces))

    def log_bayes_factor_order(self, faces: Sequence[Any]) -> float:
        """The log evidence of the prior restricted to this order, over that of the whole prior.

        It is log P(order | data) − log P(order).

        Raises
        ------
        ValueError
            If the prior gives the order no probability.
        """
        before = self.prior.log_p_order(self._indices(faces))
        if before == -np.inf:
            raise ValueError(f"the prior gives the order {valid.shown(faces)} no probability")
        return self.log_p_order(faces) - before

    def draw(self, size: int, rng: np.random.Generator) -> Values:
        return {"theta": self.rvs(size, rng)}

    def rvs(self, size: Any = None, random_seed: Any = None) -> Array:
        """Independent random draws of θ, with the faces along the last axis."""
        return self.joint.rvs(size, random_seed)

    def probes(self) -> Values:
        return {"theta": checks.probes(self.joint)}

    def log_density(self, values: Values) -> Array:
        return self.joint.log_density_or_mass(values["theta"])

    def independent_scores(
        self, draws: Mapping[str, RoundedDraws], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        sticks = checks.stick_scores(self.joint, draws["theta"], rng)
        return {f"theta[{self.names[k]}]": z for k, z in sticks.items()}

    def broken_constraint(self, draws: Mapping[str, RoundedDraws]) -> str | None:
        return checks.broken_constraint(self.joint, draws["theta"])

    @property
    def _single(self) -> BetaDistribution | None:
        density = self.joint.only_density
        return density.marginal(slice(None)) if isinstance(density, DirichletDistribution) else None

    def _conjugate(self, part: Prior) -> Prior | None:
        if not isinstance(part, priors.Dirichlet):
            return None
        return priors.Dirichlet((self._ordered(part.alpha) + self.data).tolist())

    def _updated(self, part: Prior) -> Prior:
        """By name, where the faces have names, so that the next run may have them in any order."""
        after = super()._updated(part)
        return after if self.names == face_names(len(self.names)) else by_face(after, self.names)

    def _ordered(self, values: Any) -> Array:
        return np.array(for_each_face("the prior", values, self.names))

    def _indices(self, faces: Sequence[Any]) -> list[int]:
        indices = [self.problem.index(face) for face in distinct_labels("faces", faces)]
        if len(indices) < 2:
            raise ValueError(f"an order needs two or more faces, not {valid.shown(faces)}")
        return indices
