"""The posterior of a user's model: p(s, k, x | data) = p(s | data) p(k | s, data) N(x | s, k)."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from ...display import plain
from ...problems import Argument, Array, InputError
from ...problems import validation as valid
from ...problems.density import DensityProblem
from ..distributions import Distribution, PointMasses, RoundedDraws
from ..numerics import finite_or_impossible
from ..posterior import Posterior, Values, posterior_of
from .collapsed import Collapsed
from .gaussian import Gaussians
from .leave_one_out import leave_one_out
from .mixture import NormalMixture
from .quadrature import Quadrature, chunks, mean_and_std
from .tails import Moments

MAX_DRAWN = 250_000_000
"""The most numbers (2 GB) that `sample` returns."""

_DIRECT_WORK = 2e7
"""Draws × the cost of a node, past which the block's conditionals are interpolated from a few."""
_MAX_BLUR = 0.1
"""A draw that was rounded by more of its conditional sd than this says nothing of dependence."""


class DensityPosterior(Posterior):
    """The exact posterior of a PyMC model. Estimates have one entry for each of `names`.

    Examples
    --------
    >>> import obverse as ob, pymc as pm
    >>> with pm.Model() as model:
    ...     mu, sigma = pm.Flat("mu"), pm.HalfNormal("sigma", 5)
    ...     y = pm.Normal("y", mu, sigma, observed=[1.0, 2.0, 6.0])
    >>> post = ob.solve(model)
    >>> print(post.method, round(post.marginal("mu").median(), 6))
    linear algebra and quadrature 3.0
    """

    problem: DensityProblem
    from_log_density = True

    def __init__(self, collapsed: Collapsed, quadrature: Quadrature, moments: Moments) -> None:
        self.problem, self._collapsed = collapsed.problem, collapsed
        self._quadrature, self._moments = quadrature, moments
        self.log_evidence, self.evidence_error = quadrature.log_integral, quadrature.error

    @property
    def method(self) -> str:
        """Those of "linear algebra", "summation" and "quadrature" that were used."""
        collapsed = self._collapsed
        steps = {
            "linear algebra": collapsed.block.variables,
            "summation": collapsed.discrete,
            "quadrature": collapsed.remaining,
        }
        return " and ".join(step for step, used in steps.items() if used)

    @property
    def gaussian(self) -> tuple[str, ...]:
        """The variables that are jointly normal given the others."""
        return tuple(
            name for name in self.problem.shapes if name in self._collapsed.block.variables
        )

    @cached_property
    def state_weights(self) -> Array:
        """The probability of each combination of the discrete variables' values."""
        return np.asarray(self._weights.sum(axis=0))

    @cached_property
    def marginals(self) -> list[Distribution]:  # type: ignore[override]
        collapsed = self._collapsed
        found = dict(zip(collapsed.remaining, self._quadrature.marginals, strict=True))
        with np.errstate(all="ignore"):
            for column, values in zip(collapsed.discrete, collapsed.states.T, strict=True):
                found[column] = PointMasses(values, np.log(self.state_weights))
            if collapsed.block.variables:
                found |= dict(zip(collapsed.block.scalars.tolist(), self._mixtures(), strict=True))
        return [found[column] for column in range(self.problem.size)]

    def marginal(self, name: Any = None) -> Distribution:
        """The distribution of one scalar, named as in `names` or by its index, as "theta[0]"."""
        if isinstance(name, str) and name not in self.names:
            if name.partition("[")[0] in self.problem.deterministic_shapes:
                raise InputError(f"{name} is a Deterministic: take its draws from sample()")
            name = self._other_names.get(name.replace(" ", ""), name)
        return super().marginal(name)

    def sample(
        self,
        draws: int = 1000,
        chains: int = 4,
        random_seed: Any = None,
        var_names: Collection[str] | None = None,
    ) -> Any:
        """Independent draws from the joint posterior.

        Parameters
        ----------
        draws, chains, random_seed
            As in `pm.sample`. The chains differ only in name.
        var_names
            The variables to keep. By default they are the free ones and the Deterministics, but
            for those that are as long as the data and too long to store.

        Returns
        -------
        ArviZ data
            What `pm.sample` returns, with the model's coords and observed data.

        Raises
        ------
        InputError
            If a name is unknown, or the draws would take over 2 GB.
        """
        problem = self.problem
        shape = valid.count("chains", chains, 1), valid.count("draws", draws, 1)
        count, known = shape[0] * shape[1], {**problem.shapes, **problem.deterministic_shapes}
        if var_names is None:
            var_names = [*problem.shapes, *problem.stored_deterministics(count)]
        names = [var_names] if isinstance(var_names, str) else list(var_names)
        if unknown := [name for name in names if name not in known]:
            raise InputError(Argument("var_names"), f" has {unknown[0]!r}, not one of {[*known]}")
        derived = [name for name in names if name not in problem.shapes]
        if count * (problem.size + sum(np.prod(known[name]) for name in derived)) > MAX_DRAWN:
            raise InputError(f"{count:,} draws would take over 2 GB: lower ", Argument("draws"))
        values = self.draw(count, np.random.default_rng(seed := valid.seed(random_seed)))
        values |= problem.deterministics(problem.join(values), derived)
        attributes = {
            "inference_library": "obverse",
            "method": self.method,
            "random_seed": str(seed),
        }
        return problem.to_idata(
            {n: values[n].reshape(*shape, *known[n]) for n in names}, attributes
        )

    def draw(self, size: int, rng: np.random.Generator) -> Values:
        collapsed = self._collapsed
        with np.errstate(all="ignore"):
            s = self._quadrature.draw(size, rng)
            rest = np.hstack([s, collapsed.states[self._draw_states(s, rng)]])
            x = np.empty((size, len(collapsed.block.columns)))
            for rows, given in self._conditionals(rest):
                x[rows] = given.mean + given.colour(rng.standard_normal(x[rows].shape))
        values = self.problem.split(collapsed.points(rest, x))
        return values | {name: values[name].astype(int) for name in self.problem.discrete}

    def log_density(self, values: Values) -> Array:
        log_joint = self.problem.log_joint(self.problem.join(values))
        return finite_or_impossible(log_joint) - self.log_evidence

    def rounding(self, values: Values) -> Array:
        return self.problem.rounding(self.problem.join(values))

    def probes(self) -> Values:
        return self.draw(200, np.random.default_rng(0))

    def pointwise_loo(self) -> tuple[Array, Array] | None:
        with np.errstate(all="ignore"):
            scores = leave_one_out(self._collapsed, self._quadrature)
        return None if scores is None else (scores, np.ones(len(scores)))

    def independent_scores(
        self, draws: Mapping[str, RoundedDraws], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        """The first remaining scalar, the second given it, and the block whitened given both."""
        collapsed, problem, shape = self._collapsed, self.problem, scores[0].shape
        points, slack = (
            problem.join(
                {n: getattr(draws[n], part).reshape(scores[0].size, -1) for n in problem.shapes}
            )
            for part in ("values", "slack")
        )
        found = {problem.names[c]: scores[c].ravel() for c in collapsed.remaining[:1]}
        with np.errstate(all="ignore"):
            if len(collapsed.remaining) == 2:
                found[collapsed.names[1]] = self._second_score(points, slack)
            if collapsed.block.variables:
                found |= self._whitened(points, slack)
        # A draw that has no score is impossible or blurred, which is for its marginal to report.
        noise = rng.standard_normal
        return {
            n: np.where(np.isfinite(z), z, noise(z.size)).reshape(shape) for n, z in found.items()
        }

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        own = {
            "names": self.names,
            "gaussian": self.gaussian,
            "evidence_error": self.evidence_error,
        }
        return {**super().to_dict(mass), **plain(own)}

    def __reduce_ex__(self, protocol: Any) -> Any:
        return posterior_of, (self.problem,)

    @property
    def _single(self) -> Distribution | None:
        return self.marginals[0] if self.problem.size == 1 else None

    @cached_property
    def _other_names(self) -> dict[str, str]:
        """Each name by its index, without spaces, and by its variable if it is the only entry."""
        found = {name.replace(" ", ""): name for name in self.names}
        for each in self.coordinates():
            found.setdefault(f"{each.variable}[{','.join(map(str, each.index))}]", each.label)
            if np.prod(self.problem.shapes[each.variable]) == 1:
                found[each.variable] = each.label
        return found

    @cached_property
    def _weights(self) -> Array:
        """The probability of each node and state."""
        nodes = self._quadrature.nodes
        shares = np.exp(nodes.log_joint - nodes.log_density[:, None])
        return np.asarray(self._quadrature.weights[:, None] * shares)

    def _mixtures(self) -> Iterator[NormalMixture]:
        nodes, held = self._quadrature.nodes, self._weights > 0
        weights, heavy = self._weights[held], self._weights[held] > 1e-14
        pairs = zip(nodes.mean[held].T, nodes.std[held].T, strict=True)
        for index, (means, stds) in enumerate(pairs, len(self._collapsed.remaining)):
            moments = self._moments.corrected(index, *mean_and_std(weights, means, stds))
            yield NormalMixture(weights[heavy], means[heavy], stds[heavy], *moments)

    def _draw_states(self, s: Array, rng: np.random.Generator) -> Array:
        """The index of a state for each s."""
        count = len(self._collapsed.states)
        if count == 1 or not s.shape[1]:
            return rng.choice(count, len(s), p=self.state_weights if count > 1 else None)
        picks = []
        for rows in np.array_split(s, 1 + len(s) * count * self.problem.size // 2_000_000):
            log_joint = finite_or_impossible(self._collapsed(rows).log_joint)
            picks.append((log_joint + rng.gumbel(size=log_joint.shape)).argmax(axis=1))
        return np.concatenate(picks)

    def _conditionals(self, rest: Array) -> Iterator[tuple[slice, Gaussians]]:
        """The block's distribution given each row, in runs."""
        collapsed = self._collapsed
        if not collapsed.block.variables:
            return
        if not rest.shape[1]:
            yield slice(None), next(collapsed.conditionals(rest[:1]))[1]
            return
        costly = len(rest) * collapsed.cost > _DIRECT_WORK and not collapsed.discrete
        stencil = self._quadrature.stencil(rest) if costly else None
        if stencil is None or len(stencil[0]) > min(len(rest), 5e7 / collapsed.guess.root.size):
            yield from (found[:2] for found in collapsed.conditionals(rest))
            return
        parts = [vars(found[1]).values() for found in collapsed.conditionals(stencil[0])]
        arrays = [np.concatenate(each) for each in zip(*parts, strict=True)]
        for rows in collapsed.chunks(len(rest)):
            weights = stencil[1][rows]
            mixed = (weights @ each.reshape(len(each), -1) for each in arrays)
            shapes = ((weights.shape[0], *each.shape[1:]) for each in arrays)
            yield rows, Gaussians(*map(np.reshape, mixed, shapes))

    def _second_score(self, points: Array, slack: Array) -> Array:
        s, blur = points[:, self._collapsed.remaining], slack[:, self._collapsed.remaining]
        spreads = [np.ptp(each.ppf([0.25, 0.75])) for each in self._quadrature.marginals]
        room = np.abs(s[:, None] - self._collapsed.bounds).min(axis=1)
        if (blur > _MAX_BLUR / 10 * np.minimum(spreads, room)).mean() > 0.01:
            return np.full(len(s), np.nan)
        levels = np.concatenate([self._quadrature.second_cdf(s[rows]) for rows in chunks(len(s))])
        return np.asarray(ndtri(levels.clip(1e-9, 1 - 1e-9)))

    def _whitened(self, points: Array, slack: Array) -> dict[str, Array]:
        collapsed, block = self._collapsed, self._collapsed.block
        rest = points[:, collapsed.remaining + collapsed.discrete]
        possible = collapsed.trusts(points[:, collapsed.remaining])
        x = self.problem.unconstrain(points[possible])[:, block.columns]
        blur = slack[possible][:, block.scalars] @ abs(block.to_scalars)
        found = np.full(x.shape, np.nan)
        for rows, given in self._conditionals(rest[possible]):
            found[rows] = given.whiten(x[rows])
            signs = np.resize([1, -1, -1, 1, 1], x.shape[1])
            moved = np.abs(given.whiten(x[rows] + blur[rows] * signs) - found[rows])
            found[rows][moved > _MAX_BLUR] = np.nan
        white = np.full((len(points), x.shape[1]), np.nan)
        white[possible] = found
        labels = block.scalars[np.asarray(abs(block.to_scalars).argmax(axis=0)).ravel()]
        return {self.problem.names[c]: z for c, z in zip(labels, white.T, strict=True)}
