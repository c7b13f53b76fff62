"""A claimed posterior, as one log density on points that hold every parameter, flattened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from ...analytic.distributions import Distribution
from ...analytic.numerics import EPSILON
from ...problems import Array

SINGLE = float(np.finfo(np.float32).eps)

Atoms = dict[int, dict[float, float]]
"""For each column that has point masses, the log mass at each of their values."""


@dataclass(frozen=True)
class Claim:
    """A claimed distribution of points, one in each row."""

    log_density: Callable[[Array], Array]
    draw: Callable[[int, np.random.Generator, float], Array] | None = None
    """Takes a count, a generator, and how many times wider than the claim to reach if it can."""
    is_distribution: bool = True
    """Whether it claims to integrate to 1. A function may lack its constant."""
    is_normalised: bool = False
    """Whether it is known to: it comes from a library, and no one has written its density."""
    lower: Array | float = -np.inf
    upper: Array | float = np.inf
    """The support that it declares. Within that, a log density of −inf may be an underflow."""
    atoms: Atoms = field(default_factory=dict)
    periodic: bool = False
    epsilon: Callable[[], float] = lambda: EPSILON
    """The precision of its numbers, which for a function is known only once it has been called."""

    @classmethod
    def product(cls, parts: Sequence["Claim"], sizes: Sequence[int]) -> Self:
        """Independent claims, side by side."""
        starts = np.cumsum([0, *sizes]).tolist()

        def log_density(rows: Array) -> Array:
            pairs = zip(parts, np.split(rows, starts[1:-1], axis=1), strict=True)
            return np.asarray(sum(part.log_density(columns) for part, columns in pairs))

        def draw(count: int, rng: np.random.Generator, reach: float) -> Array:
            return np.hstack([part.draw(count, rng, reach) for part in parts if part.draw])

        def joined(end: str) -> Array:
            pairs = zip(parts, sizes, strict=True)
            return np.concatenate([np.broadcast_to(getattr(one, end), size) for one, size in pairs])

        atoms: Atoms = {}
        for start, part in zip(starts, parts, strict=False):
            atoms |= {start + column: masses for column, masses in part.atoms.items()}
        return cls(
            log_density=log_density,
            draw=draw if all(part.draw for part in parts) else None,
            is_distribution=all(part.is_distribution for part in parts),
            is_normalised=all(part.is_normalised for part in parts),
            lower=joined("lower"),
            upper=joined("upper"),
            atoms=atoms,
            periodic=any(part.periodic for part in parts),
            epsilon=lambda: max(part.epsilon() for part in parts),
        )

    def on_atoms(self, true: Atoms) -> Self:
        """This claim, with any point mass that is within rounding of a true one moved onto it."""
        moves = [
            (column, value, own)
            for column, masses in true.items()
            for value in masses
            for own in self.atoms.get(column, {})
            if 0 < abs(own - value) <= 4 * EPSILON * abs(value)
        ]
        atoms = {column: dict(masses) for column, masses in self.atoms.items()}
        for column, value, own in moves:
            atoms[column][value] = atoms[column].pop(own, -np.inf)

        def log_density(rows: Array) -> Array:
            moved = rows.copy()
            for column, value, own in moves:
                moved[rows[:, column] == own, column] = np.nextafter(own, np.inf)
                moved[rows[:, column] == value, column] = own
            return self.log_density(moved)

        return replace(self, log_density=log_density, atoms=atoms, draw=None) if moves else self


def atoms_of(marginals: Sequence[Distribution]) -> Atoms:
    """The point masses of each column."""
    found = {}
    for column, marginal in enumerate(marginals):
        values, log_masses = marginal.log_atoms()
        if values.size:
            found[column] = dict(zip(values.tolist(), log_masses.tolist(), strict=True))
    return found


def strata(count: int, columns: int, rng: np.random.Generator, reach: float = 1) -> Array:
    """Evenly spaced probabilities, shuffled in each column, `reach` times as far out as normal."""
    scores = reach * ndtri((np.arange(count) + 0.5) / count)
    levels = ndtr(scores.clip(-7.5, 7.5))  # Much further out, a probability would round to 1.
    return rng.permuted(np.tile(levels[:, None], columns), axis=0)
