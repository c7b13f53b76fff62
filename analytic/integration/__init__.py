"""Integrals of a log density over a few scalars. Start at `integrate`, in `driver`."""

from .driver import integrate, refuse_coarse_support
from .integrand import Integrand, Nodes, PlainIntegrand
from .iterated.slices import Slices
from .limits import MAX_SCALARS, affordable
from .rounding import MAX_WORK
from .rows import Rows, runs
from .rules.base import NothingFound, Quadrature, mean_and_std
from .spectral.fourier import marginal_of
from .tails import VANISHED, FiniteMoments

__all__ = [
    "MAX_SCALARS",
    "MAX_WORK",
    "VANISHED",
    "FiniteMoments",
    "Integrand",
    "Nodes",
    "NothingFound",
    "PlainIntegrand",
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
