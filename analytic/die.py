"""The exact posterior of a die."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..display import Block, number
from ..problems import Array, Die
from ..problems import validation as valid
from . import die_summary
from .distributions.beta import BetaMarginal
from .distributions.distribution import numbers
from .distributions.marginal import Marginal
from .distributions.scores import Observed
from .numerics.special import log, log_orderings
from .posterior import Coordinate, Posterior, Values, posterior_of
from .questions.predictive import DiePredictive
from .simplex.component import PointMass
from .simplex.dependence import dependence, log_point_mass
from .simplex.dirichlet import DirichletDensity
from .simplex.joint import Joint
from .simplex.modes import joint_modes
from .simplex.probes import die_probes
from .summary import written_weights


@posterior_of.register(Die)
class DiePosterior(Posterior):
    """p(θ | n) = N! Π (θ_k^n_k / n_k!) p(θ) / evidence, where N = Σ n_k.

    `pdf` and `logpdf` are the joint density. Other summaries have one entry a face.

    Examples
    --------
    >>> import obverse as ob
    >>> post = ob.solve(ob.Die({"red": 5, "green": 2, "blue": 0}))
    >>> print(post.mean(), f"{post.p_greater('red', 'green'):.4f}")
    [0.6 0.3 0.1] 0.8555
    """

    problem: Die

    def __init__(self, die: Die) -> None:
        self.problem, self._counts = die, np.array(die.counts, dtype=float)
        self.names, self._prior = die.faces, Joint.prior_of(die)
        self.log_evidence, self._joint = self._prior.observe(self._counts)

    @property
    def joint(self) -> Joint:
        """The joint distribution of θ."""
        self.require()
        return self._joint

    @property
    def method(self) -> str:
        return self._joint.method

    @property
    def marginals(self) -> list[Marginal]:
        return self.joint.marginals

    @property
    def _single(self) -> BetaMarginal | None:
        density = self.joint.only_density
        return density.marginal(slice(None)) if isinstance(density, DirichletDensity) else None

    def marginal(self, face: Any) -> Marginal:
        """The distribution of the probability of the face with this name."""
        return self.marginals[self.problem.position(face)]

    @property
    def log_sequence_evidence(self) -> float:
        """log P(one particular order of these rolls)."""
        return self.log_evidence - float(log_orderings(self._counts))

    @property
    def log_bayes_factor_against_fair(self) -> float:
        """The log of this prior's evidence over a fair die's."""
        fair = PointMass(np.full(len(self._counts), 1 / len(self._counts)))
        return self.log_evidence - fair.observe(self._counts)[0]

    @property
    def mle(self) -> Array | None:
        """counts / rolls, whatever the prior; None with no data."""
        return self._counts / self.problem.trials if self.problem.trials else None

    @cached_property
    def modes(self) -> Array:
        """Every θ of highest joint density, one a row; no rows if the top is flat.

        A face whose Dirichlet shape is under 1 has probability 0 at a mode.
        """
        return joint_modes(self.joint, len(self._counts))

    @property
    def map(self) -> Array | None:
        """The mode, or None unless there is exactly one."""
        return self.modes[0] if len(self.modes) == 1 else None

    @property
    def log_weights(self) -> Array:
        """The logarithms of `weights`, which do not underflow."""
        return written_weights(self.problem.prior, self.joint.log_weights)

    @property
    def weights(self) -> Array:
        """The posterior probability of each component of a mixture."""
        return np.exp(self.log_weights)

    def logpdf(self, x: Any) -> Any:
        """The joint log density at {face: probability}, or at points along the last axis."""
        theta = numbers("x", self.problem.in_order(x) if hasattr(x, "keys") else x)
        if theta.shape[-1:] != self._counts.shape:
            raise ValueError(
                f"the joint density needs {len(self._counts):,} probabilities, one a face, not "
                f"{valid.shown(x)}. For one face's density, use marginal(face)"
            )
        totals = theta.sum(axis=-1, keepdims=True)
        if (wrong := totals[~(np.abs(totals - 1) <= 1e-6)]).size:
            raise ValueError(f"a die's probabilities must sum to 1, not {wrong[0]:.12g}")
        values = self.joint.log_density(log(np.abs(theta) / totals))
        return np.where((theta < 0).any(axis=-1), -np.inf, values)[()]

    def hdi(self, mass: float = 0.95) -> Any:
        betas = self._single
        if betas and np.maximum(betas.alpha, betas.beta).min() >= 1:  # none is U-shaped
            return betas.shortest_intervals(valid.share("mass", mass))
        return self._regions(mass)

    def rvs(self, size: Any = None, random_seed: Any = None) -> Array:
        """Independent random draws of θ, with the faces along the last axis."""
        return self.joint.rvs(size, random_seed)

    def predictive(self, trials: int = 1) -> DiePredictive:
        """The distribution of the counts in the next `trials` rolls."""
        joint = self.joint
        return DiePredictive(
            self.problem,
            valid.count("trials", trials),
            lambda face: joint.marginals[face],
            lambda counts: joint.observe(counts)[0],
            joint.rvs,
        )

    def update(self, counts: Any) -> "DiePosterior":
        """The posterior after one more batch, given as a list or {face: count}.

        Its evidence is that of all the counts so far.
        """
        die = self.problem
        batch = Die(die.in_order(counts), faces=die.faces)
        return DiePosterior(die.with_counts(np.add(die.counts, batch.counts)))

    def pointwise_loo(self) -> tuple[Array, Array]:
        return self._prior.loo_scores(self._counts), self._counts

    def p_greater(self, a: Any, b: Any) -> float:
        """P(θ_a > θ_b), for faces given by name. A tie at a point mass counts for neither."""
        return self.joint.p_greater(self.problem.position(a), self.problem.position(b))

    def p_likeliest(self) -> Array:
        """For each face, the probability that it is the likeliest. Ties are shared equally."""
        return self.joint.p_likeliest()

    def coordinates(self) -> list[Coordinate]:
        pairs = enumerate(zip(self.problem.faces, self.marginals, strict=True))
        return [Coordinate(face, "theta", (k,), marginal) for k, (face, marginal) in pairs]

    def draw(self, size: int, rng: np.random.Generator) -> Values:
        return {"theta": self.rvs(size, rng)}

    def probes(self) -> Values:
        return {"theta": die_probes(self.joint, len(self._counts))}

    def log_density(self, values: Values) -> Array:
        theta, atoms = values["theta"], self.joint.atoms
        pairs = zip(theta.tolist(), self.joint.log_density(log(theta)), strict=True)
        return np.array([atoms.get(tuple(point), density) for point, density in pairs])

    def dependence(
        self, draws: Mapping[str, Observed], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        return dependence(self.joint, self.problem.faces, draws["theta"], rng)

    def broken_constraint(self, draws: Mapping[str, Observed]) -> str | None:
        theta = draws["theta"]
        totals, slack = theta.values.sum(axis=-1), theta.slack.sum(axis=-1)
        # A sampler's own arithmetic adds a few roundings, and a stated point may miss by 1e-9.
        wrong = np.abs(totals - 1) > slack + np.minimum(16 * slack, 1e-5) + 2e-9
        if wrong.any():
            worst = totals[wrong][np.abs(totals[wrong] - 1).argmax()]
            return (
                f"A die's probabilities sum to 1, but {wrong.sum():,} of {wrong.size:,} draws "
                f"do not: one sums to {number(worst, abs(worst - 1))}."
            )
        if self.joint.densities:
            return None
        if (stray := np.isinf(log_point_mass(self.joint, theta))).any():
            return (
                f"All the posterior's mass is on stated points, but {stray.sum():,} of "
                f"{stray.size:,} draws are at none of them."
            )
        return None

    def columns(self, mass: float = 0.95) -> dict[str, Any]:
        return die_summary.columns(self, mass)

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        return die_summary.to_dict(self, mass)

    def blocks(self, mass: float = 0.95) -> list[Block]:
        return die_summary.blocks(self, mass)
