"""Find the variables in which a log density is quadratic, whatever the others are.

The graph shows in which variables it is a polynomial. Along any line, one of degree two has no
third difference: f(2h) − 3 f(h) + 3 f(0) − f(−h) = 0.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy  # its subpackages load when first used, which keeps the start quick

from ....problems import Array
from ....problems.density import DensityProblem

_STEPS = np.array([1.0, 1e2, 1e4])
"""A cubic term, or a tail that is heavier than a normal's, dominates at one of these distances."""
_MAX_THIRD_DIFFERENCE = 1e-7
"""As a share of the values. It is loose, since this only proposes a block, which `quadratic.fit`
then verifies."""
_MIN_INDEPENDENT = 8
"""Fewer entries than this gain nothing from being treated as independent."""


@dataclass(frozen=True)
class GaussianBlock:
    """The Gaussian part of a model. It may be empty."""

    variables: tuple[str, ...]
    columns: Array
    """Its entries' columns in `z`, with the independent ones last."""
    independent: int
    """How many entries are independent of each other, given the rest."""
    scalars: Array
    """Its columns in `points`."""
    to_scalars: scipy.sparse.csr_array
    """The linear map from its entries to those. It only reorders, but for a sum to zero."""

    @property
    def dense(self) -> int:
        """How many entries come before the independent ones."""
        return len(self.columns) - self.independent

    @property
    def ranks(self) -> Array:
        """The index that takes its entries from the model's order, as in a gradient, to its own."""
        return self.columns.argsort().argsort()


def find_gaussian_block(
    problem: DensityProblem, z: Array, rng: np.random.Generator
) -> GaussianBlock:
    """The largest block found, by tests around rows of `z`.

    Variables are tested jointly, since a product of two is linear in each.
    """
    maps = {name: _linear_map(problem, name, z[0], rng) for name in problem.polynomial}
    candidates = [name for name, found in maps.items() if found is not None]
    chosen: list[str] = []
    for name in sorted(candidates, key=lambda name: -len(problem.free_columns(name))):
        if _is_quadratic(problem, candidates, z, problem.free_columns(*chosen, name), rng):
            chosen.append(name)
    if not chosen:
        return no_block()

    variables = [name for name in candidates if name in chosen]
    columns = np.array(problem.free_columns(*variables))
    is_independent = np.isin(columns, _independent_entries(problem, variables, chosen[0], z, rng))
    order = np.argsort(is_independent, kind="stable")
    to_scalars = scipy.sparse.block_diag([maps[name] for name in variables])
    return GaussianBlock(
        tuple(variables),
        columns[order],
        int(is_independent.sum()),
        np.array(problem.columns(*variables)),
        scipy.sparse.csr_array(to_scalars)[:, order],
    )


def no_block() -> GaussianBlock:
    """The empty block."""
    none = np.empty(0, dtype=int)
    return GaussianBlock((), none, 0, none, scipy.sparse.csr_array((0, 0)))


def _linear_map(
    problem: DensityProblem, name: str, z: Array, rng: np.random.Generator
) -> scipy.sparse.csr_array | None:
    """The matrix that takes a variable from the real line to its own units, if one does."""
    span, scalars = problem.free_columns(name), problem.columns(name)
    if name not in problem.transformed:
        return scipy.sparse.eye_array(len(span), format="csr")
    if len(span) == len(scalars):  # the only linear transform, a sum to zero, loses an entry
        return None
    # The images of the unit vectors are the matrix. It must predict that of a distant point, to
    # within the rounding of numbers near 10.
    rows = np.tile(z, (len(span) + 1, 1))
    rows[:, span] = np.vstack([np.eye(len(span)), 10 * rng.standard_normal(len(span))])
    images = problem.constrain(rows)[:, scalars]
    is_linear = np.allclose(rows[-1, span] @ images[:-1], images[-1], rtol=0, atol=1e-9)
    return scipy.sparse.csr_array(images[:-1].T) if is_linear else None


def _is_quadratic(
    problem: DensityProblem,
    candidates: list[str],
    z: Array,
    moved: list[int],
    rng: np.random.Generator,
) -> bool:
    """Whether third differences vanish along random lines, wherever the density is positive."""
    steps = np.zeros((len(z), len(_STEPS), 1, problem.dimension))
    steps[..., moved] = _STEPS[:, None, None] * rng.standard_normal((*steps.shape[:3], len(moved)))
    points = z[:, None, None] + np.array([[0], [-1], [1], [2]]) * steps
    # This is the function that the linear algebra is likely to need, so only one is compiled.
    values = problem.gradient(points.reshape(-1, problem.dimension), candidates)[0]
    values = values.reshape(-1, 4)  # each row holds f(0), f(−h), f(h) and f(2h)
    values = values[np.isfinite(values[:, 0])]
    third = np.abs(values @ [3, -1, -3, 1])
    small = third <= _MAX_THIRD_DIFFERENCE * np.abs(values).max(axis=1)
    return bool(len(values) and np.isfinite(values).all() and small.all())


def _independent_entries(
    problem: DensityProblem, block: list[str], name: str, z: Array, rng: np.random.Generator
) -> Array:
    """The columns in `z` of many of a variable's entries, which are independent given the rest.

    They are all its entries or, if it holds several effects for each group, one effect's.
    """
    entries = np.reshape(problem.free_columns(name), problem.free_shapes[name])
    slices = [entries.take(0, axis=axis) for axis in range(entries.ndim)]
    for span in sorted([entries, *slices], key=lambda each: -each.size):
        if span.size >= _MIN_INDEPENDENT and _is_diagonal(problem, block, span.ravel(), z, rng):
            return np.asarray(span.ravel())
    return np.empty(0, dtype=int)


def _is_diagonal(
    problem: DensityProblem, block: list[str], span: Array, z: Array, rng: np.random.Generator
) -> bool:
    """Whether the Hessian is diagonal in these columns of `z`.

    If it is, the change in each gradient over that column's own move is the same for any two moves.
    The moves are long, so that the differences keep at least nine digits.
    """
    moves = rng.uniform(1, 2, (len(z), 2, len(span))) * rng.choice([-1e3, 1e3], (2, len(span)))
    points = np.repeat(z[:, None], 3, axis=1)
    points[:, 1:, span] += moves
    values, gradients = problem.gradient(points.reshape(-1, problem.dimension), block)
    own = gradients[:, np.isin(problem.free_columns(*block), span)].reshape(len(z), 3, -1)
    is_possible = np.isfinite(values.reshape(len(z), 3)[:, 0])
    curvatures = ((own[:, 1:] - own[:, :1]) / moves)[is_possible]
    return bool(np.allclose(curvatures[:, 0], curvatures[:, 1], rtol=1e-9, atol=0))
