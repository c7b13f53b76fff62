"""The posterior of a user's model: p(s, k, x | data) = p(s | data) p(k | s, data) N(x | s, k)."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...display import plain
from ...problems import Argument, Array, InputError
from ...problems import validation as valid
from ...problems.caching import cached_property
from ...problems.density import DensityProblem
from ..distributions import Distribution, PointMasses, RoundedDraws
from ..integration import Quadrature, mean_and_std
from ..numerics import finite_or_impossible
from ..posterior import Posterior, Values
from . import joint
from .collapsed import Collapsed
from .leave_one_out import leave_one_out
from .mixture import NormalMixture

MAX_DRAWN = 250_000_000
"""The most numbers (2 GB) that `sample` returns."""
MAX_DETERMINISTIC = 25_000_000
"""The most numbers (200 MB) that one Deterministic may add to them unasked."""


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

    def __init__(self, collapsed: Collapsed, quadrature: Quadrature) -> None:
        self.problem, self._collapsed = collapsed.problem, collapsed
        self._quadrature = quadrature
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
    def marginals(self) -> list[Distribution]:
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
            for any Deterministic that would take over 200 MB.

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
            short = [name for name in known if count * np.prod(known[name]) <= MAX_DETERMINISTIC]
            var_names = [*dict.fromkeys([*problem.shapes, *short])]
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
        with np.errstate(all="ignore"):
            values = self.problem.split(joint.draw(self._collapsed, self._quadrature, size, rng))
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
        found = {column: scores[column].ravel() for column in collapsed.remaining[:1]}
        with np.errstate(all="ignore"):
            found |= joint.standard_scores(collapsed, self._quadrature, points, slack)
        # A draw that has no score is impossible or blurred, which is for its marginal to report.
        filled = (np.where(np.isfinite(z), z, rng.standard_normal(z.size)) for z in found.values())
        return {problem.names[c]: z.reshape(shape) for c, z in zip(found, filled, strict=True)}

    def broken_constraint(self, draws: Mapping[str, RoundedDraws]) -> str | None:
        """A sum to zero is in no marginal, and the whitened block does not see it either."""
        for name in set(self.gaussian) & set(self.problem.transformed):
            kept, free = self.problem.shapes[name], self.problem.free_shapes[name]
            for axis in 2 + np.flatnonzero(np.subtract(kept, free)):
                values, slack = draws[name].values, draws[name].slack
                allowed = (2 * slack + 1e-9 * np.abs(values)).sum(axis=int(axis))
                if (np.abs(values.sum(axis=int(axis))) > allowed).any():
                    return f"The draws of {name} do not sum to zero."
        return None

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        own = {
            "names": self.names,
            "gaussian": self.gaussian,
            "evidence_error": self.evidence_error,
        }
        return {**super().to_dict(mass), **plain(own)}

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Keep the nodes, which may have taken long to find."""
        return object.__reduce_ex__(self, protocol)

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
        return np.asarray(self._quadrature.weights[:, None] * self._quadrature.nodes.state_shares)

    def _mixtures(self) -> Iterator[NormalMixture]:
        nodes, held = self._quadrature.nodes, self._weights > 0
        weights, heavy = self._weights[held], self._weights[held] > 1e-14
        pairs = zip(nodes.mean[held].T, nodes.std[held].T, strict=True)
        for index, (means, stds) in enumerate(pairs, len(self._collapsed.remaining)):
            moments = self._quadrature.moments.corrected(index, *mean_and_std(weights, means, stds))
            yield NormalMixture(weights[heavy], means[heavy], stds[heavy], *moments)
