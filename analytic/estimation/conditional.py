"""Importance sampling that follows a funnel: latent variables are proposed given hyperparameters.

    h ~ q(h), by quasi-Monte Carlo;    x | h ~ Student's t, with Laplace's centre and curvature;
    weight = p(h, x) / (q(h) q(x | h)).

Laplace's fit only shapes the proposal, so it biases nothing. Its small errors add up over hundreds
of latent variables. Each x is then led from the fit to p(x | h) by annealed importance sampling
(Neal 2001), in which T steps divide the variance of the log weights by about T.
"""

import math

import numpy as np
from scipy.special import logsumexp, softmax

from ...display.progress import report
from ...problems import Array
from ..numerics import finite_or_impossible
from ..weighted.replicates import REPLICATES, Replicates, resample
from .budget import MAX_NUMBERS, MAX_PARETO_K, NoReference, power_of_two
from .coverage import MAX_MISSED
from .hamiltonian import hamiltonian_move
from .hierarchy import Hierarchy, LatentFits
from .importance import adapt, defensive
from .proposal import Proposal
from .student import StudentT, standard_log_density
from .transport import Transport

_WORK = 6e7
"""For the fits, and again for the draws: gradients × the numbers in each, or some seconds."""
_MAX_WORK = 2e9
"""The fewest fits that are of any use may take this much: a minute or two."""
_BATCH = 2_000_000
"""Numbers in one array: 16 MB."""
_PILOT_DRAWS = 8
"""They estimate the marginal density of h, which only shapes its proposal and so may be rough."""
_PLAIN_VARIANCE = 1.2
"""Up to this variance of the log weights, their Pareto k stays under 0.4 with no annealing."""
_LEAST_ANNEALING, _MAX_ANNEALING = 3, 24
"""Steps. Each costs four gradients for a draw, so the most make it a hundred times dearer."""
_LEAPFROG_STEPS = 3
"""They make a quarter turn in steps of 0.52, which is well within `hamiltonian.MAX_ANGLE`."""
_OTHER_STARTS = 16
"""Draws from the prior. They miss a mode that attracts a quarter of all starts once in 100."""
_MAX_UNFITTED = 0.005
"""The share of the proposal's own draws at which Newton's method may fail."""


class ConditionalSampler:
    """A proposal for the hyperparameters, and the means to propose the rest given them.

    Raises
    ------
    NoReference
        If the latent variables have no one peak to fit, or fitting it costs too much.
    """

    def __init__(self, hierarchy: Hierarchy, effort: float, rng: np.random.Generator) -> None:
        self._hierarchy, self._rng = hierarchy, rng
        size, layout = len(hierarchy.latent), hierarchy.layout
        # A random radius costs ESS in many dimensions: with these degrees of freedom, about 6%.
        self._degrees_of_freedom = 10 + 2 * size
        # A fit takes about two Hessians and 15 other gradients, and then a Cholesky factor.
        self._fit_cost = (2 * layout.gradients + 15) * hierarchy.density.gradient_cost
        self._fit_cost += size * layout.border_size**2 // 50
        # Adapting the proposal and drawing 16 replicates take some 2,000 fits at the least.
        if 2000 * self._fit_cost > effort * _MAX_WORK:
            raise NoReference(f"its {size:,} latent variables cost too much to fit")
        self._known = hierarchy.start[None]
        self._pilot_white = self._standard_draws(1, _PILOT_DRAWS)

        report("fitting the hierarchy")
        wide = hierarchy.density.wide
        scales = wide.factor.diagonal()[hierarchy.hyper]
        self._wide = StudentT(wide.centre[hierarchy.hyper], np.diag(scales), 3)
        count = power_of_two(64 * len(hierarchy.hyper), 128, 1024)
        self._proposal, _ = adapt(Proposal.evenly([self._wide]), self._log_marginal, count, rng)

        hyper, log_proposal = self._proposal.draw(128, rng)
        weights = softmax(self._log_marginal(hyper) - log_proposal)
        typical = self._fit(hyper[resample(np.nan_to_num(weights), 4, rng)])
        landmarks = self._landmarks(typical)
        self._require_one_mode(typical, landmarks[:, hierarchy.latent])
        self._require_no_spike(typical, landmarks)
        variance = self._log_weight_variance(typical)
        self._steps = 0
        if variance > _PLAIN_VARIANCE:
            self._steps = math.ceil(min(1.5 * variance, _MAX_ANNEALING))

    def __call__(self, effort: float) -> Replicates:
        """Replicates whose cost is in proportion to `effort`."""
        nodes, draws = self._sizes(effort)
        found = self._replicates(nodes, draws)
        if found.pareto_k > MAX_PARETO_K and not self._steps:
            # A few steps of annealing reach into tails that are heavier than the fit's.
            self._steps = _LEAST_ANNEALING
            return self(effort)
        return found

    def _sizes(self, effort: float) -> tuple[int, int]:
        """How many hyperparameters a replicate has, and how many draws each of those."""
        density = self._hierarchy.density
        draw_cost = density.cost / 2 + density.gradient_cost * self._steps * (_LEAPFROG_STEPS + 1)
        count = effort * np.clip(_WORK / draw_cost / REPLICATES, 256, 1024)
        count = power_of_two(count, 64, MAX_NUMBERS / density.dimension / REPLICATES)
        # Quasi-random points gain the most over random ones in few dimensions.
        nodes = np.clip(_WORK / self._fit_cost / REPLICATES, 64, 128 * len(self._hierarchy.hyper))
        nodes = power_of_two(effort * nodes, 32, count)
        return nodes, count // nodes

    def _replicates(self, nodes: int, draws: int) -> Replicates:
        hierarchy, proposal = self._hierarchy, defensive(self._proposal, [self._wide])
        drawn = [proposal.draw(nodes, self._rng) for _ in range(REPLICATES)]
        hyper, log_proposal = (np.concatenate(part) for part in zip(*drawn, strict=True))
        numbers = len(hyper) * len(hierarchy.latent) * (draws + hierarchy.layout.gradients)
        points, log_weights, converged = [], [], []
        for rows in np.array_split(np.arange(len(hyper)), min(1 + numbers // _BATCH, len(hyper))):
            report("importance sampling", rows[0] / len(hyper))
            fitted = self._fit(hyper[rows])
            z, ratios = self._draw(fitted, self._standard_draws(len(rows), draws), self._steps)
            points.append(z)
            log_weights.append((ratios - log_proposal[rows, None]).ravel())
            converged.append(fitted.converged)
        # Where the fit fails the weights are 0, and nothing else would show that mass was lost.
        fitted_share = np.exp(self._proposal.log_density(hyper) - log_proposal)
        if np.mean(fitted_share * ~np.concatenate(converged)) > _MAX_UNFITTED:
            raise NoReference("its latent variables have no smooth peak, given the others")
        z, flat = np.vstack(points), np.concatenate(log_weights)
        return hierarchy.density.replicates("importance sampling", z, flat, self._rng)

    def _log_marginal(self, hyper: Array) -> Array:
        """Roughly, log ∫ p(h, x) dx. The same draws at every h make it smooth."""
        fitted = self._fit(hyper)
        if fitted.converged.any():
            found = self._hierarchy.joined(hyper, fitted.modes)[fitted.converged]
            self._known = np.vstack([found, self._known])[: 2 * len(hyper)]
        return self._integrated(fitted)

    def _integrated(self, fitted: LatentFits) -> Array:
        """The same from these fits, but for a constant."""
        white = np.tile(self._pilot_white, (len(fitted.hyper), 1, 1))
        return np.asarray(logsumexp(self._draw(fitted, white, 0)[1], axis=1))

    def _fit(self, hyper: Array) -> LatentFits:
        """From the mode at the nearest hyperparameters fitted before, or else from the start.

        A mode at another scale can be so far out that the density overflows there.
        """
        hierarchy, known = self._hierarchy, self._known[:, self._hierarchy.hyper]
        gaps = (hyper[:, None] - known) / (known.std(axis=0) + 1e-12)
        nearest = self._known[(gaps**2).sum(axis=2).argmin(axis=1)][:, hierarchy.latent]
        first = np.tile(hierarchy.start[hierarchy.latent], (len(hyper), 1))
        from_nearest = hierarchy.density.log_density(hierarchy.joined(hyper, nearest))
        from_first = hierarchy.density.log_density(hierarchy.joined(hyper, first))
        return hierarchy.fit(hyper, np.where((from_nearest > from_first)[:, None], nearest, first))

    def _standard_draws(self, nodes: int, count: int) -> Array:
        nu = self._degrees_of_freedom
        radii = np.sqrt(nu / self._rng.chisquare(nu, (nodes, count, 1)))
        return radii * self._rng.standard_normal((nodes, count, len(self._hierarchy.latent)))

    def _draw(self, fitted: LatentFits, white: Array, steps: int) -> tuple[Array, Array]:
        """Rows of z from standard draws shaped (node, draw, latent), and their log weights."""
        transport, nu = Transport.of(self._hierarchy, fitted), self._degrees_of_freedom
        size = white.shape[2]

        def between(u: Array) -> tuple[Array, Array]:
            """The log of standard^(1 − t) × density^t, at the t that the loop has reached."""
            logps, grads = transport.gradient(u.reshape(white.shape))
            pull = (nu + size) / (nu + np.einsum("ij,ij->i", u, u))
            return (
                t * logps.ravel() + (1 - t) * standard_log_density(u, nu),
                t * grads.reshape(u.shape) - (1 - t) * pull[:, None] * u,
            )

        u = white.reshape(-1, size)
        z, log_jacobian = transport.rows(white)
        logps = self._hierarchy.density.log_density(z).reshape(white.shape[:2]) + log_jacobian
        total = logps.ravel() - standard_log_density(u, nu)
        for step in range(1, steps + 1):
            t = step / (steps + 1)
            angle = math.pi / 2 / _LEAPFROG_STEPS
            u, logps, *_ = hamiltonian_move(between, u, angle, _LEAPFROG_STEPS, self._rng)
            total += (logps - standard_log_density(u, nu)) / t
        if steps:
            z = transport.rows(u.reshape(white.shape))[0]
        return z, finite_or_impossible(total / (steps + 1)).reshape(white.shape[:2])

    def _log_weight_variance(self, typical: LatentFits) -> float:
        """As if they were normal, from their upper half: very small weights do no harm."""
        ratios = self._draw(typical, self._standard_draws(len(typical.hyper), 128), 0)[1]
        # A normal's quantile at 0.933 lies 1.5 sd above its median.
        middle, high = np.quantile(ratios, [0.5, 0.933], axis=1, method="nearest")
        return float(np.nan_to_num(np.mean(((high - middle) / 1.5) ** 2), nan=math.inf))

    def _landmarks(self, typical: LatentFits) -> Array:
        """Rows of z at which a narrow mode may hide, for all variables but the longest.

        They are the draws of the prior in which a scalar is extreme, and the density's landmarks.
        """
        density = self._hierarchy.density
        z = self._hierarchy.joined(typical.hyper[:1], typical.modes[:1])[0]
        shorter = sorted(density.variables, key=lambda name: len(density.variables[name]))[:-1]
        columns = [column for name in shorter for column in density.variables[name]]
        drawn = density.starts[:, columns[:_OTHER_STARTS]]
        extremes = density.starts[np.append(drawn.argmin(axis=0), drawn.argmax(axis=0))]
        return np.vstack([extremes, density.landmarks(z, shorter, self._rng)])

    def _require_no_spike(self, typical: LatentFits, landmarks: Array) -> None:
        """Refuse hyperparameters that have a high density, where the proposal hardly ever goes."""
        hyper, latent = landmarks[:, self._hierarchy.hyper], landmarks[:, self._hierarchy.latent]
        log_marginals = self._integrated(self._hierarchy.fit(hyper, latent))
        log_weights = log_marginals - self._proposal.log_density(hyper)
        usual_marginals = self._integrated(typical)
        usual_weights = usual_marginals - self._proposal.log_density(typical.hyper)
        is_high = log_marginals > usual_marginals.max() + math.log(MAX_MISSED)
        is_neglected = log_weights > usual_weights.max() - math.log(MAX_MISSED)
        if (is_high & is_neglected).any():
            raise NoReference("its hyperparameters have a mode that the proposal misses")

    def _require_one_mode(self, typical: LatentFits, landmarks: Array) -> None:
        """Newton's method finds one mode. Others are sought by a mirror, and from other starts."""
        hierarchy, mode = self._hierarchy, typical.modes[0]
        from_prior = hierarchy.density.starts[:_OTHER_STARTS, hierarchy.latent]
        starts = np.vstack([mode, -mode, from_prior, np.unique(landmarks, axis=0)])
        found = hierarchy.fit(np.tile(typical.hyper[0], (len(starts), 1)), starts)
        log_masses = found.logps - found.factors.log_determinant
        # Two fits of one peak have no valley between them, and end at nearly the same height.
        midway = hierarchy.gradient(found.hyper, (found.modes + mode) / 2)[0]
        apart = midway < np.minimum(found.logps, found.logps[0]) - 1
        if (found.converged & apart & (log_masses > log_masses[0] + math.log(MAX_MISSED))).any():
            raise NoReference("its latent variables have several modes")
