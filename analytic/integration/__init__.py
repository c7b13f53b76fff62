"""Integrals of a log density over a few scalars. Start at `integrate`, in `driver`."""

from .driver import integrate, refuse_coarse_support
from .fourier import marginal_of
from .integrand import Integrand, Nodes, Plain
from .limits import MAX_SCALARS, affordable
from .quadrature import NothingFound, Quadrature, mean_and_std
from .rounding import MAX_WORK
from .rows import Rows, runs
from .slices import Slices
from .tails import VANISHED, FiniteMoments

__all__ = [
    "MAX_SCALARS",
    "MAX_WORK",
    "VANISHED",
    "FiniteMoments",
    "Integrand",
    "Nodes",
    "NothingFound",
    "Plain",
    "Quadrature",
    "Rows",
    "Slices",
    "affordable",
    "integrate",
    "marginal_of",
    "mean_and_std",
    "refuse_coarse_support",
    "runs",
]
