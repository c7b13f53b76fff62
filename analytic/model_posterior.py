"""What the posterior of a user's model offers, whether it is exact or estimated."""

import warnings
from abc import abstractmethod
from collections.abc import Collection, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..display import Block
from ..problems import Argument, Array, InputError, Parameter
from ..problems import validation as valid
from ..problems.caching import cached_property
from ..problems.density import DensityProblem
from ..problems.expression import Expression
from .deterministics import DeterministicBuilder
from .distributions import Distribution, Seed, Size
from .marginals import Estimate
from .model_predictive import ModelPredictive
from .numerics import finite_or_impossible
from .posterior import Posterior, Values
from .summary import MAX_ROWS
from .variables import (
    Variable,
    chosen_variables,
    look_up,
    summary_blocks,
    summary_dict,
    summary_frame,
)
from .weighted.replicates import Replicates

if TYPE_CHECKING:
    import pandas as pd

MAX_DRAWN = 250_000_000
"""The most numbers (2 GB) that `sample` returns."""
MAX_DETERMINISTIC = 25_000_000
"""The most numbers (200 MB) that one Deterministic may add to them unasked."""
MAX_COVARIED = 5_000
"""The most scalars that `cov` takes: their matrix fills 200 MB."""
_PROBES = 200
"""Draws at which a formula is compared. They show a fault in 3% of the mass 998 times in 1000."""


class ModelPosterior(Posterior):
    """The posterior of a model. A subclass gives the evidence, the marginals and draws."""

    problem: DensityProblem
    replicates: Replicates
    """Weighted draws, from which whatever is not exact is estimated."""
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

    @abstractmethod
    def weighted_draws(self, count: int, rng: np.random.Generator) -> Replicates:
        """So many points in each of the independent replicates."""

    @cached_property
    def variables(self) -> dict[str, Variable]:
        """The free variables and then the Deterministics, by name."""
        problem = self.problem
        found = {}
        for each in problem.parameters:
            found[each.name] = Variable(
                each, partial(self._free, each), partial(self._moment, each)
            )
        for each in problem.derived:
            build = DeterministicBuilder(
                problem, each, self._exact_marginals, lambda: self.replicates
            )
            found[each.name] = Variable(each, build)
        return found

    @property
    def reported(self) -> list[str]:
        """The Deterministics that a summary shows: not the long ones, nor the fitted values."""
        lengths = {values.size for values in self.problem.observed.values()}
        return [
            each.name
            for each in self.problem.derived
            if each.size <= self.problem.size
            or (each.size <= MAX_ROWS and each.size not in lengths)
        ]

    def marginal(self, name: Any = None) -> Any:
        """The distribution of a scalar or a Deterministic, or those of a whole vector.

        A Deterministic is exact if the posterior is, and it is a function of one scalar or linear
        in the Gaussian variables. Any other comes from draws, and has `mean_error`, `std_error`,
        `cdf_error` and `ppf_error`.

        Parameters
        ----------
        name
            Such as "sigma", "beta", "theta[Choate]" or "lift[1]".

        Returns
        -------
        Distribution or Variable
            A `Variable` gives `mean()`, `eti()` and the rest for each of its entries.

        Raises
        ------
        InputError
            If nothing has the name.
        """
        only = self.names[0] if name is None and self.problem.size == 1 else name
        return look_up(self.variables, only)

    def marginal_at(self, column: int) -> Distribution:
        """The distribution of the scalar in this column of the points."""
        return self.marginals[column]

    def summary(
        self, var_names: Collection[str] | None = None, mass: float = 0.95
    ) -> "pd.DataFrame":
        """A row for each scalar, as from ArviZ's `summary`.

        Parameters
        ----------
        var_names
            By default the free variables and the short Deterministics.
        mass
            Of the equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            The columns are mean, sd, eti_low, eti_high, mcse_mean, mcse_sd and method. Where that
            is "draws" and not "exact", the figures are rounded to their Monte Carlo errors.
        """
        names = [*self.problem.shapes, *self.reported] if var_names is None else var_names
        return summary_frame(chosen_variables(self.variables, names), mass)

    def cov(self) -> "pd.DataFrame":
        """The covariance of the free scalars, labelled by `names`.

        Returns
        -------
        pandas.DataFrame
            Its `attrs["method"]` is "exact" or "draws". From draws, `attrs["mcse"]` holds each
            entry's standard error, in rows. A scalar with no variance has NaN for its covariances.
        """
        import pandas as pd  # it takes a while to load

        valid.count("the number of scalars in a covariance", self.problem.size, high=MAX_COVARIED)
        matrix = self._exact_covariance()
        attributes: dict[str, Any] = {"method": "exact"}
        variances = np.atleast_1d(self.var())
        if matrix is None:
            centred = self.replicates.points - self.replicates.weights @ self.replicates.points
            matrix, errors, _ = self.replicates.mean_products(centred, centred)
            attributes = {"method": "draws", "mcse": errors.tolist()}
        has_variance = np.isfinite(variances)
        matrix = np.where(np.outer(has_variance, has_variance), (matrix + matrix.T) / 2, np.nan)
        np.fill_diagonal(matrix, variances)
        frame = pd.DataFrame(matrix, index=list(self.names), columns=list(self.names))
        frame.attrs = attributes
        return frame

    def predictive(
        self, data: Mapping[str, Any] | None = None, *, random_seed: Any = 0
    ) -> ModelPredictive:
        """The distribution of the observed variables, were they to be observed again.

        It is exact for a normal outcome whose mean is linear in the Gaussian variables of an exact
        posterior. Any other comes from draws, with errors. The model is not changed.

        Parameters
        ----------
        data
            New values for some of the model's `pm.Data`, by name, as for `pm.set_data`. The
            outcome takes their length.
        random_seed
            For any draws.

        Returns
        -------
        ModelPredictive

        Raises
        ------
        InputError
            If a name is not that of a `pm.Data`, or the new values do not fit the model.

        Examples
        --------
        >>> import obverse as ob, pymc as pm
        >>> with pm.Model() as model:
        ...     x = pm.Data("x", [1.0, 2.0])
        ...     y = pm.Normal("y", pm.Flat("slope") * x, 1, observed=[2.0, 4.0])
        >>> ob.solve(model).predictive({"x": [10.0]}).mean().round(6)
        array([20.])
        """
        return ModelPredictive(
            "Posterior predictive distribution",
            self.problem,
            data,
            self.weighted_draws,
            self._exact_marginals,
            random_seed,
        )

    def rvs(self, size: Size = None, random_seed: Seed = None) -> Estimate:
        shape = () if size is None else tuple(np.atleast_1d(size).tolist())
        points = self.draw_points(int(np.prod(shape)), np.random.default_rng(random_seed))
        return points.reshape((*shape, *self._shape_of_one))[()]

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
        count = shape[0] * shape[1]
        known = {**problem.shapes, **problem.deterministic_shapes}
        if var_names is None:
            short = [name for name in known if count * np.prod(known[name]) <= MAX_DETERMINISTIC]
            var_names = [*dict.fromkeys([*problem.shapes, *short])]
        names = [var_names] if isinstance(var_names, str) else list(var_names)
        unknown = [name for name in names if name not in known]
        if unknown:
            raise InputError(Argument("var_names"), f" has {unknown[0]!r}, not one of {[*known]}")
        derived = [name for name in names if name not in problem.shapes]
        if count * (problem.size + sum(np.prod(known[name]) for name in derived)) > MAX_DRAWN:
            raise InputError(f"{count:,} draws would take over 2 GB: lower ", Argument("draws"))
        seed = valid.seed(random_seed)
        values = self.draw(count, np.random.default_rng(seed))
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
        return self.draw(_PROBES, np.random.default_rng(0))

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        reported = summary_dict(chosen_variables(self.variables, self.reported), mass)
        return super().to_dict(mass) | ({"deterministics": reported} if reported else {})

    def __getstate__(self) -> dict[str, Any]:
        """The variables hold compiled functions, and are built again when they are asked for."""
        return {name: value for name, value in vars(self).items() if name != "variables"}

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
        return self.marginal_at(0) if self.problem.size == 1 else None

    def _deterministic_tables(self, mass: float) -> list[Block]:
        tables = summary_blocks(chosen_variables(self.variables, self.reported), mass)
        return ["Deterministics:", *tables] if tables else []

    def _exact_marginals(
        self, mean: Expression, sd: Expression | None, entries: Array
    ) -> Mapping[int, Distribution]:
        """Those entries of `mean`, with any normal noise, that have an exact distribution."""
        return {}

    def _exact_covariance(self) -> Array | None:
        """The covariance, but for its diagonal, if it can be had without draws."""
        return None

    def _free(self, variable: Parameter, entries: Array) -> list[Distribution]:
        columns = self.problem.columns(variable.name)
        return [self.marginal_at(columns[entry]) for entry in entries]

    def _moment(self, variable: Parameter, method: str) -> Array:
        return np.take(np.atleast_1d(getattr(self, method)()), self.problem.columns(variable.name))
