"""Densities for a die's probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import validation as valid
from ..arrays import Array
from ..faces import ByName, per_face
from ..matching import aligned, labelled_rows
from .record import Prior, settle, spell

MAX_LOGISTIC_FACES = 200
"""A limit on work: the prior has a dense covariance, with a row and a column for each face."""


@dataclass(frozen=True, repr=False)
class Dirichlet(Prior):
    """p(θ) ∝ Π θ_k^(alpha_k − 1). `alpha` is a number, a list or {face: number}.

    Examples
    --------
    >>> print(Dirichlet([9, 3, 3, 1]))
    dirichlet(9, 3, 3, 1)
    """

    spelling = "dirichlet"
    alpha: Any

    def __post_init__(self) -> None:
        alpha = per_face("alpha", self.alpha, lambda n, x: valid.positive(n, x, *valid.SHAPES))
        settle(self, alpha=alpha)

    def __str__(self) -> str:
        several = isinstance(self.alpha, tuple) and len(self.alpha) > 1
        return f"dirichlet({spell(self.alpha)[1:-1] if several else spell(self.alpha)})"


@dataclass(frozen=True, repr=False)
class LogisticNormal(Prior):
    """θ = softmax(η), where each face's score η_k is Normal(mu_k, sigma_k).

    `mu` and `sigma` are each a number, a list or {face: number}. The scores are independent
    unless `correlation` is given: a matrix in the order of the faces, or a labelled one.

    Examples
    --------
    >>> print(LogisticNormal([0, 0, 1], 0.5))
    logisticnormal([0, 0, 1], 0.5)
    """

    spelling = "logisticnormal"
    mu: Any
    sigma: Any
    correlation: Any = None

    def __post_init__(self) -> None:
        settle(
            self,
            mu=per_face("mu", self.mu, lambda n, x: valid.real(n, x, -50, 50)),
            sigma=per_face("sigma", self.sigma, lambda n, x: valid.positive(n, x, 1e-6, 100)),
            correlation=None if self.correlation is None else _correlation(self.correlation),
        )

    def covariance(self) -> Array:
        """The covariance of the scores, once a die has given `sigma` one entry a face."""
        correlation = np.eye(len(self.sigma)) if self.correlation is None else self.correlation
        return np.asarray(np.outer(self.sigma, self.sigma) * correlation)


def _correlation(matrix: Any) -> Any:
    """A checked matrix: rows of numbers, or {face: {face: number}} if it came with labels."""
    by_face = labelled_rows("correlation", matrix)
    if by_face is None:
        return _square(matrix)
    faces = list(by_face)
    rows = _square([aligned("correlation", row, faces) for row in by_face.values()])
    return ByName(zip(faces, (ByName(zip(faces, row, strict=True)) for row in rows), strict=True))


def _square(matrix: Any) -> tuple[tuple[float, ...], ...]:
    rows = tuple(
        tuple(valid.real("each correlation", r, -1, 1) for r in valid.listed("each row", row))
        for row in valid.listed("correlation", np.asarray(matrix, dtype=object).tolist())
    )
    square = all(len(row) == len(rows) for row in rows)
    if not (
        square
        and np.allclose(rows, np.transpose(rows), rtol=0, atol=1e-12)
        and np.allclose(np.diagonal(rows), 1, rtol=0, atol=1e-12)
        and np.linalg.eigvalsh(rows).min() > 1e-9
    ):
        raise ValueError(
            "correlation must be symmetric and positive definite, with ones on its diagonal, "
            f"not {valid.shown(rows)}"
        )
    return rows
