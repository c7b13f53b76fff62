"""What the posterior of a user's model offers, whether it is exact or estimated."""

import warnings
from abc import abstractmethod
from collections.abc import Collection
from typing import Any

import numpy as np

from ..problems import Argument, Array, InputError
from ..problems import validation as valid
from ..problems.caching import cached_property
from ..problems.density import DensityProblem
from .distributions import Distribution
from .numerics import finite_or_impossible
from .posterior import Posterior, Values

MAX_DRAWN = 250_000_000
"""The most numbers (2 GB) that `sample` returns."""
MAX_DETERMINISTIC = 25_000_000
"""The most numbers (200 MB) that one Deterministic may add to them unasked."""


class ModelPosterior(Posterior):
    """The posterior of a model. A subclass gives the evidence, `marginals` and `draw_points`."""

    problem: DensityProblem
    from_log_density = True
    log_omitted_mass = 0.0
    """The log of the prior's mass as PyMC has it, which has been taken off `log_evidence`."""

    @property
    def log_normaliser(self) -> float:
        return self.log_evidence + self.log_omitted_mass

    @property
    def why_no_loo(self) -> str | None:
        """Why `elpd_loo` is NaN, as a clause; None if there is a score."""
        return None if self.pointwise_loo() is not None else self._why_no_loo

    def elpd_loo(self) -> float:
        """The sum, over observations, of the log probability of each given all the others.

        Where there is no such score it is NaN, and a warning gives `why_no_loo`.
        """
        score = super().elpd_loo()
        if np.isnan(score):
            warnings.warn(f"There is no leave-one-out score: {self._why_no_loo}.", stacklevel=2)
        return score

    @abstractmethod
    def draw_points(self, size: int, rng: np.random.Generator) -> Array:
        """Equally likely points, each a row that holds every scalar in its own units."""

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
        """Draws from the joint posterior.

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
        values = self.problem.split(self.draw_points(size, rng))
        return values | {name: values[name].astype(int) for name in self.problem.discrete}

    def log_density(self, values: Values) -> Array:
        log_joint = self.problem.log_joint(self.problem.join(values))
        return finite_or_impossible(log_joint) - self.log_normaliser

    def rounding(self, values: Values) -> Array:
        return self.problem.rounding(self.problem.join(values))

    def probes(self) -> Values:
        return self.draw(200, np.random.default_rng(0))

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Keep the nodes or the draws, which may have taken long to find."""
        return object.__reduce_ex__(self, protocol)

    @property
    def _why_no_loo(self) -> str:
        return self.problem.why_unscored or (
            "this model's observations cannot be left out exactly, though `compare` can estimate "
            "the score from draws"
        )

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
