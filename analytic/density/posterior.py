"""The posterior of one or two real parameters, by quadrature of a plain log density."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import eval_sh_legendre, ndtr

from ...display import Block, Table, interval, number, percent, plain
from ...problems import Array
from ..distributions.distribution import Distribution
from ..distributions.function_marginal import MAX_ERROR, FunctionMarginal
from ..distributions.scores import Observed
from ..numerics.function_frame import HUGE, known
from ..numerics.function_survey import horizon
from ..posterior import Coordinate, NoExactAnswer, Posterior, Values, region_text
from ..summary import interval_columns
from .slices import Slices

LogJoint = Callable[[Array], Array]
"""Takes points as rows, and gives the log of prior × likelihood at each."""

MAX_CONDITIONALS = 4000
"""Each draw whose dependence is tested costs an integral, so longer runs are thinned."""


class FunctionPosterior(Posterior):
    """p(x | data) = exp(log_joint(x)) / evidence, for one or two real numbers x.

    Two parameters are integrated in both orders, and the two evidences must agree.

    Parameters
    ----------
    log_joint
        The log density, up to a constant, at each row of an array of points.
    shapes
        Each variable's name and shape, in the order of the columns.
    hints
        Points, as rows, where mass may lie. They matter only for a peak or a support so narrow
        that it leaves no trace on the density around it.

    Examples
    --------
    >>> post = FunctionPosterior(lambda x: -((x[:, 0] - 3) ** 2) / 8, {"mu": ()})
    >>> print(f"{post.mean():.6f} {post.std():.6f} {np.exp(post.log_evidence):.6f}")
    3.000000 2.000000 5.013257
    """

    problem: str

    def __init__(
        self,
        log_joint: LogJoint,
        shapes: Mapping[str, tuple[int, ...]],
        hints: Array | None = None,
        problem: str = "A log density.",
    ) -> None:
        self.problem, self._shapes, self._log_joint = problem, dict(shapes), log_joint
        self._scalars = [(name, index) for name in shapes for index in np.ndindex(shapes[name])]
        self.names = [name + (str(list(index)) if index else "") for name, index in self._scalars]
        if len(self.names) not in (1, 2):
            raise ValueError(f"quadrature takes one or two parameters, not {len(self.names):,}")
        hints = np.ones((1, len(self.names))) if hints is None else hints
        hints = hints[(np.abs(hints) < HUGE).all(axis=1)]
        with np.errstate(all="ignore"):
            heights = known(log_joint(hints))
            self._box = self._horizons(hints[heights.argmax()])
        if len(self.names) == 1:
            only = FunctionMarginal(self.names[0], lambda x: self._at(x), hints[:, 0], 1e-11)
            self._marginals, self.evidence_error = [only], only.error
        else:
            self._integrate_plane(hints, heights)
        self.log_evidence = float(np.mean([each.log_integral for each in self._marginals]))

    @property
    def marginals(self) -> list[FunctionMarginal]:
        return self._marginals

    @property
    def method(self) -> str:
        return "quadrature"

    @property
    def _single(self) -> Distribution | None:
        return self._marginals[0] if len(self._marginals) == 1 else None

    def marginal(self, name: str) -> FunctionMarginal:
        """The distribution of one parameter; "x[0]" names an entry of a vector."""
        names = self.names if name in self.names else [variable for variable, _ in self._scalars]
        if names.count(name) != 1:
            raise ValueError(f"{name!r} is not among the parameters {self.names}")
        return self._marginals[names.index(name)]

    def coordinates(self) -> list[Coordinate]:
        return [
            Coordinate(label, *scalar, marginal, predicts=False)
            for label, scalar, marginal in zip(
                self.names, self._scalars, self._marginals, strict=True
            )
        ]

    def probes(self) -> Values:
        levels = ndtr(np.linspace(-6, 6, 97 if self._single else 25))
        axes = np.meshgrid(*(marginal.ppf(levels) for marginal in self._marginals))
        columns = np.column_stack([axis.ravel() for axis in axes])
        parts = np.split(columns, len(self._shapes), axis=1)
        return {
            name: part.reshape(-1, *shape)
            for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }

    def log_density(self, values: Values) -> Array:
        columns = [np.asarray(values[name])[:, *index] for name, index in self._scalars]
        return known(self._at(*columns)) - self.log_evidence

    def dependence(
        self, draws: Mapping[str, Observed], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        """F(x) and F(y | x) are independent and uniform (Rosenblatt, 1952)."""
        if self._single:
            return {}
        kept = np.s_[:, :: math.ceil(scores[0].size / MAX_CONDITIONALS)]
        x, y = (draws[name][:, :, *index][kept] for name, index in self._scalars)
        low, high = self._slices[0].cdf(x.values.ravel(), y.values.ravel(), y.slack.ravel()).T
        share = rng.random(low.shape)
        # An x without mass is for its marginal to report.
        second = np.where(np.isnan(low + high), share, low + share * (high - low))
        u, v = ndtr(scores[0][kept]), second.reshape(x.values.shape)
        a, b = self.names
        degrees = {
            f"the correlation of {a} and {b}": (1, 1),
            f"the spread of {b} for a given {a}": (0, 2),
            f"how the spread of {b} changes with {a}": (1, 2),
            f"how {b} curves with {a}": (2, 1),
            f"how often {a} and {b} are extreme together": (2, 2),
        }
        return {key: _legendre(i, u) * _legendre(j, v) for key, (i, j) in degrees.items()}

    def columns(self, mass: float = 0.95) -> dict[str, Any]:
        return {
            "name": self.names,
            "mean": [each.mean() for each in self._marginals],
            "std": [each.std() for each in self._marginals],
            "median": [float(each.median()) for each in self._marginals],
            **interval_columns("eti", [each.eti(mass) for each in self._marginals]),
            **interval_columns("hdi", [each.hdi(mass) for each in self._marginals]),
        }

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        summary = {
            "names": self.names,
            "method": self.method,
            "log_evidence": self.log_evidence,
            "evidence_error": self.evidence_error,
            "mean": self.mean(),
            "std": self.std(),
            "median": self.median(),
            "mass": mass,
            "eti": self.eti(mass),
            "hdi": self.hdi(mass),
        }
        return dict(plain(summary))

    def blocks(self, mass: float = 0.95) -> list[Block]:
        rows = []
        for name, each in zip(self.names, self._marginals, strict=True):
            scale = float(np.ptp(each.eti(0.68))) / 2
            centres = [number(value, scale) for value in (each.mean(), each.median())]
            regions = interval(each.eti(mass), scale), region_text(each.hdi(mass), scale)
            rows.append((name, *centres, number(each.std()), *regions))
        header = ("", "mean", "median", "sd", f"{percent(mass)} ETI", f"{percent(mass)} HDI")
        evidence = (
            f"{number(self.log_evidence, 1e-4)}, with an error near {self.evidence_error:.0e}"
        )
        return [self.problem, Table(header, rows), f"Log evidence by quadrature: {evidence}."]

    def _at(self, *columns: Array) -> Array:
        """The log joint, or NaN beyond where it can be trusted."""
        points = np.stack(np.broadcast_arrays(*columns), axis=-1)
        trusted = ((self._box[0] <= points) & (points <= self._box[1])).all(axis=-1)
        values = np.full(trusted.shape, np.nan)
        with np.errstate(all="ignore"):
            values[trusted] = self._log_joint(points[trusted])
        return values

    def _horizons(self, start: Array) -> Array:
        def along(axis: Array, sign: int) -> float:
            def log_f(x: Array, _: Array) -> Array:
                return self._log_joint(np.where(axis, x.reshape(-1, 1), start)).reshape(x.shape)

            return horizon(log_f, sign)

        axes = np.eye(len(start), dtype=bool)
        return np.array([[along(axis, sign) for axis in axes] for sign in (-1, 1)])

    def _integrate_plane(self, hints: Array, heights: Array) -> None:
        # Few hints can be afforded: the highest, and a spread of the others.
        order = np.argsort(-heights)
        order = order[: max(1, np.isfinite(heights).sum())]
        chosen = hints[np.union1d(order[:8], order[:: 1 + len(order) // 56])]
        marks = hints[order[:: 1 + len(order) // 12]]
        self._slices = [
            Slices(self._at, chosen, marks[:, 1]),
            Slices(lambda y, x: self._at(x, y), chosen[:, ::-1], marks[:, 0]),
        ]
        self._marginals, errors = [], []
        for name, slices, column in zip(self.names, self._slices, chosen.T, strict=True):
            marginal = FunctionMarginal(name, slices.log_integrals, column, 1e-8)
            inner = np.vdot(marginal.curve.weights, slices.errors(marginal.nodes()))
            self._marginals.append(marginal)
            errors.append(marginal.error + float(inner))
        gap = abs(self._marginals[0].log_integral - self._marginals[1].log_integral)
        self.evidence_error = max(gap, *errors)
        if not self.evidence_error < MAX_ERROR:
            raise NoExactAnswer(
                f"Quadrature over {' and '.join(self.names)} did not converge: the two orders of "
                f"integration differ by {gap:.1g} nats, with an error of {max(errors):.1g}."
            )


def _legendre(degree: int, u: Array) -> Array:
    """Polynomials that are orthonormal for a uniform u."""
    return np.asarray(math.sqrt(2 * degree + 1) * eval_sh_legendre(degree, u))
