"""A posterior by Monte Carlo, from its log density alone, with errors. Start at `choose`."""

from .budget import EFFORTS, NoReference
from .choose import sample_posterior
from .coverage import Coverage
from .marginal import SampledMarginal, SampledMasses, marginals_of
from .posterior import EstimatedPosterior
from .replicates import REPLICATES, MeasuredMean, Replicates

__all__ = [
    "EFFORTS",
    "REPLICATES",
    "Coverage",
    "EstimatedPosterior",
    "MeasuredMean",
    "NoReference",
    "Replicates",
    "SampledMarginal",
    "SampledMasses",
    "marginals_of",
    "sample_posterior",
]
