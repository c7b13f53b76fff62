"""What the posteriors of a coin, a die and a rate share: each is Bayes' rule on a few totals."""

from abc import abstractmethod
from copy import copy
from typing import Any, Self

import numpy as np
from scipy.special import ndtr

from ...display import Block
from ...display.progress import is_wanted
from ...problems import (
    Array,
    Discrete,
    Fair,
    InputError,
    Mixture,
    Point,
    Prior,
    Updated,
    components,
)
from ..distributions import Distribution
from ..mixture import as_written
from ..numerics.special import log_sum
from ..posterior import Posterior, Values
from . import summary


class CountsPosterior(Posterior):
    """The posterior of one coin, die or rate."""

    def __init__(self, problem: Any, prior: Any) -> None:
        self.prior = prior
        """The prior, as a distribution."""
        self._progressbar = is_wanted()
        self._solve(problem)

    @staticmethod
    @abstractmethod
    def bayes_rule(prior: Any, data: Array) -> tuple[Any, Any]:
        """The log evidence and the posterior. A conjugate prior takes many rows of data at once."""

    @property
    def data(self) -> Array:
        """The totals that the likelihood depends on, which add up from batch to batch."""
        return np.array(self.problem.counts)

    def given(self, data: Array) -> Self:
        """The posterior under the same prior, given these totals in place of `data`."""
        other = copy(self)  # It shares the prior, which may have taken quadrature to normalise.
        other._solve(self._problem_with(data))
        return other

    @property
    def method(self) -> str:
        return str(self._posterior.method)

    @property
    @abstractmethod
    def modes(self) -> Any:
        """Every point of highest posterior density; none if the top is flat."""

    @property
    def map(self) -> Any:
        """The mode, or None unless there is exactly one."""
        modes = self.modes
        return modes[0] if len(modes) == 1 else None

    @property
    def weights(self) -> Array:
        """The posterior probability of each component of a mixture, or each discrete value."""
        return np.exp(self.log_weights)

    @property
    def log_weights(self) -> Array:
        """The logarithms of `weights`, which do not underflow."""
        written = as_written(self.problem.prior) or [(1.0, self.problem.prior)]
        sizes = [len(components(part)) if weight else 0 for weight, part in written]
        groups = np.split(self._flat_log_weights, np.cumsum(sizes)[:-1])
        return np.array([log_sum(group) for group in groups])

    def as_prior(self) -> Prior:
        """This posterior as the prior for further data. `str` of it is its spelling.

        Returns
        -------
        Prior
            A Beta, Gamma or Dirichlet where the prior is conjugate; a mixture with new weights;
            or else `Updated`, which holds the prior and the data.

        Raises
        ------
        NoPosterior
            If the prior rules out the data.
        """
        weights = np.exp(self._flat_log_weights).tolist()
        parts = [self._updated(part) for _, part in components(self.problem.prior)]
        if len(parts) == 1:
            return parts[0]
        values = [getattr(part, "value", None) for part in parts]
        if all(isinstance(value, float) for value in values):
            return Discrete(values, weights)  # type: ignore[arg-type]
        return Mixture(weights, parts)

    def conjugate_update(self, part: Prior) -> Prior | None:
        """One component of the prior after the data, if it stays in its family."""
        try:
            return self._conjugate(part)
        except InputError:  # The data have taken a shape past the limit for a prior.
            return None

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        return summary.to_dict(self, mass)

    def blocks(self, mass: float = 0.95) -> list[Block]:
        return summary.blocks(self, mass)

    def columns(self, mass: float = 0.95) -> dict[str, Any]:
        return summary.columns(self, super().columns(mass))

    @property
    @abstractmethod
    def mle(self) -> Any:
        """The maximum-likelihood estimate, whatever the prior; None with no data."""

    @abstractmethod
    def _conjugate(self, part: Prior) -> Prior | None:
        """The conjugate rule of this likelihood, as a change to the prior's record."""

    def _problem_with(self, data: Array) -> Any:
        return self.problem.with_counts(data.tolist())

    def _updated(self, part: Prior) -> Prior:
        if isinstance(part, Point | Fair) or not self.data.any():
            return part
        if isinstance(part, Updated):
            return Updated(part.prior, (self.data + self._ordered(part.data)).tolist())
        return self.conjugate_update(part) or Updated(part, self.data.tolist())

    def _ordered(self, values: Any) -> Array:
        """Numbers that a prior holds, in the order of `data`."""
        return np.array(values)

    @property
    def _flat_log_weights(self) -> Array:
        self.require()
        return getattr(self._posterior, "log_weights", np.zeros(1))

    def _solve(self, problem: Any) -> None:
        self.problem = problem
        evidence, self._posterior = self.bayes_rule(self.prior, self.data)
        self.log_evidence = float(evidence)

    def __copy__(self) -> Self:
        """Without this, a copy would be made as a pickle is: by solving the problem again."""
        other = object.__new__(type(self))
        other.__dict__.update(vars(self))
        return other


class ScalarPosterior(CountsPosterior):
    """The posterior of a problem with one parameter. Estimates are plain numbers."""

    prior: Distribution
    _posterior: Distribution

    @property
    def marginals(self) -> list[Distribution]:
        self.require()
        return [self._posterior]

    @property
    def modes(self) -> tuple[float, ...]:
        """Every point of highest posterior density; none if the top is flat."""
        return self.marginal().modes()

    def draw(self, size: int, rng: np.random.Generator) -> Values:
        return {self.names[0]: self.marginal().rvs(size, rng)}

    def probes(self) -> Values:
        (parameter,) = self.problem.parameters
        return {parameter.name: probes_of(self.marginal(), parameter.support.upper)}

    def log_density(self, values: Values) -> Array:
        x, marginal = values[self.names[0]], self.marginal()
        atoms, log_masses = marginal.log_atoms()
        result = np.array(marginal.logpdf(x))
        at_atom = np.isin(x, atoms)
        result[at_atom] = log_masses[np.searchsorted(atoms, x[at_atom])]
        return result

    @property
    def _single(self) -> Distribution:
        return self.marginal()


def probes_of(marginal: Distribution, upper: float) -> Array:
    """Quantiles out to 6 sd, every point mass, and a grid over the whole range (0, `upper`)."""
    quantiles = marginal.ppf(ndtr(np.linspace(-6, 6, 49)))
    if upper == 1:
        anywhere = np.append(np.linspace(0, 1, 38)[1:-1], [1e-12, 1e-6, 1 - 1e-6, 1 - 1e-12])
    else:
        anywhere = np.geomspace(1e-6, 1e3, 40) * (quantiles[-1] or 1)
    # Just beyond each bound is where ignored truncation shows.
    bounds = np.array([marginal.lower, marginal.upper])
    beyond = bounds + np.array([-bounds[0], abs(1 - bounds[1])]) * 1e-6
    x = np.concatenate([quantiles, anywhere, beyond])
    inside = (x > 1e-100) & (x < upper) & ~np.isin(x, bounds)
    return np.union1d(x[inside], marginal.atoms()[0])
