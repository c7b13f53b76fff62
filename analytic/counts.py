"""What the posteriors of a coin, a die and a rate share: each is Bayes' rule on a few totals."""

from abc import abstractmethod
from copy import copy
from typing import Any, Self

import numpy as np
from scipy.special import ndtr

from ..display import Block, Table, from_log, interval, number, percent, plain
from ..problems import Array, Discrete, Fair, InputError, Mixture, Point, Prior, Updated, components
from .distributions import Distribution
from .numerics.special import log_sum
from .posterior import Posterior, Values
from .summary import MAX_PIECES, MAX_ROWS, region_text

GAMMA_NOTE = ", as gamma(shape, rate)"
"""How a prior says what a Gamma's numbers mean. A summary needs it only once."""


class CountsPosterior(Posterior):
    """The posterior of one coin, die or rate."""

    def __init__(self, problem: Any, prior: Any) -> None:
        self.prior = prior
        """The prior, as a distribution."""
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
        other = copy(self)  # shares the prior, which may have taken quadrature to normalise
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
        return modes[0] if len(modes := self.modes) == 1 else None

    @property
    def weights(self) -> Array:
        """The posterior probability of each component of a mixture, or each discrete value."""
        return np.exp(self.log_weights)

    @property
    def log_weights(self) -> Array:
        """The logarithms of `weights`, which do not underflow."""
        written = _as_written(self.problem.prior) or [(1.0, self.problem.prior)]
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

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        summary = {"mle": self.mle}
        if self.log_evidence != -np.inf:
            # A sparse die with no data has a mode at each of up to 10,000 corners.
            modes, spelling = self.modes, str(self.as_prior())
            summary |= {"posterior": spelling, "map": self.map, "modes": modes[:MAX_ROWS]}
            summary["mode_count"] = len(modes)
            if _as_written(self.problem.prior):
                summary["weights"] = self.weights
        return super().to_dict(mass) | dict(plain(summary))

    def blocks(self, mass: float = 0.95) -> list[Block]:
        if self.log_evidence == -np.inf:
            return super().blocks(mass)
        name = self._name(self.problem.prior)
        heading = f"{self.problem}{f' Posterior: {name}.' if name else ''}"
        return [heading, *self._tables(mass), *self._weight_table()]

    @property
    @abstractmethod
    def mle(self) -> Any:
        """The maximum-likelihood estimate, whatever the prior; None with no data."""

    @abstractmethod
    def _tables(self, mass: float) -> list[Block]:
        """The estimates and the evidence, for reading."""

    @abstractmethod
    def _conjugate(self, part: Prior) -> Prior | None:
        """One component of the prior after the data, if it stays in its family."""

    def _problem_with(self, data: Array) -> Any:
        return self.problem.with_counts(data.tolist())

    def _updated(self, part: Prior) -> Prior:
        if isinstance(part, Point | Fair) or not self.data.any():
            return part
        if isinstance(part, Updated):
            return Updated(part.prior, (self.data + self._ordered(part.data)).tolist())
        return self._named(part) or Updated(part, self.data.tolist())

    def _named(self, part: Prior) -> Prior | None:
        try:
            return self._conjugate(part)
        except InputError:  # the data have taken a shape past the limit for a prior
            return None

    def _ordered(self, values: Any) -> Array:
        """Numbers that a prior holds, in the order of `data`."""
        return np.array(values)

    def _name(self, part: Prior) -> str:
        """The posterior of one density by its family's name, such as "Beta(17, 13)", if any."""
        if (named := self._named(part)) is None:
            return ""
        text = named.describe().removesuffix(GAMMA_NOTE) if part.proper else named.describe()
        return text.capitalize()

    def _weight_table(self) -> list[Block]:
        written = _as_written(self.problem.prior)
        shown = written[:MAX_ROWS]
        columns = {
            "component": [part.describe().removesuffix(GAMMA_NOTE) for _, part in shown],
            "posterior": [self._name(part) for _, part in shown],
            "prior weight": [number(weight) for weight, _ in shown],
            "posterior weight": [from_log(value) for value in self.log_weights[: len(shown)]],
        }
        columns = {title: cells for title, cells in columns.items() if any(cells)}
        rows = list(zip(*columns.values(), strict=True))
        return [Table([*columns], rows, len(columns) - 2, len(written) - len(rows))] if rows else []

    @property
    def _flat_log_weights(self) -> Array:
        self.require()
        return getattr(self._posterior, "log_weights", np.zeros(1))

    def _solve(self, problem: Any) -> None:
        self.problem = problem
        evidence, self._posterior = self.bayes_rule(self.prior, self.data)
        self.log_evidence = float(evidence)

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        other.__dict__.update(vars(self))
        return other


class ScalarPosterior(CountsPosterior):
    """The posterior of a problem with one parameter. Estimates are plain numbers."""

    prior: Distribution
    _posterior: Distribution
    _mean_label = "mean"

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
        return {
            self.names[0]: probes_of(self.marginals[0], self.problem.parameters[0].support.upper)
        }

    def log_density(self, values: Values) -> Array:
        return log_density_of(self.marginals[0], values[self.names[0]])

    def columns(self, mass: float = 0.95) -> dict[str, Any]:
        return super().columns(mass) | {"log_evidence": [self.log_evidence]}

    @property
    def _single(self) -> Distribution:
        return self.marginal()

    @abstractmethod
    def _facts(self) -> list[tuple[str, str]]:
        """The rows that end the summary."""

    def _leading_columns(self) -> dict[str, Any]:
        return {name: [value] for name, value in self.problem.to_dict().items()}

    def _tables(self, mass: float) -> list[Block]:
        marginal, modes = self.marginal(), self.modes
        std, ends = marginal.std(), marginal.eti(mass)
        scale = min(std, ends[1] - ends[0]) or std
        listed = ", ".join(number(mode, scale) for mode in modes[:MAX_PIECES])
        several = f"{len(modes)} modes: {listed}" if modes else "none: the top is flat"
        rows = [
            (self._mean_label, number(marginal.mean(), std)),
            ("sd", number(std, std)),
            ("median", number(marginal.median(), scale)),
            ("MAP", listed if len(modes) == 1 else several),
            ("MLE", "none: there are no data" if self.mle is None else number(self.mle, scale)),
            (f"{percent(mass)} equal-tailed interval", interval(ends, scale)),
            (f"{percent(mass)} highest-density region", region_text(self.hdi(mass), scale)),
        ]
        return [Table((f"exact posterior, by {self.method}", ""), rows + self._facts(), labels=2)]


def probes_of(marginal: Distribution, upper: float = 1.0) -> Array:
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


def log_density_of(marginal: Distribution, x: Array) -> Array:
    """The log density, or at a point mass the log of that mass."""
    values, log_masses = marginal.log_atoms()
    density = np.array(marginal.logpdf(x))
    at_atom = np.isin(x, values)
    density[at_atom] = log_masses[np.searchsorted(values, x[at_atom])]
    return density


def _as_written(prior: Prior) -> list[tuple[float, Prior]]:
    """The weighted components of a mixture or a discrete prior; none for any other."""
    match prior:
        case Mixture(weights, parts):
            return list(zip(weights, parts, strict=True))
        case Discrete(values, weights):
            return [(weight, Point(value)) for weight, value in zip(weights, values, strict=True)]
    return []
