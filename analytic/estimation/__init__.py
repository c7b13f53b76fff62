"""A posterior by Monte Carlo, from its log density alone, with errors. Start at `choose`."""

from .choose import EFFORTS, NoReference, sample_posterior
from .coverage import Coverage
from .marginal import SampledMarginal, SampledMasses, marginals_of
from .replicates import REPLICATES, MeasuredMean, Replicates

__all__ = [
    "EFFORTS",
    "REPLICATES",
    "Coverage",
    "MeasuredMean",
    "NoReference",
    "Replicates",
    "SampledMarginal",
    "SampledMasses",
    "marginals_of",
    "sample_posterior",
]
