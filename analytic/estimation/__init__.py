"""A posterior by Monte Carlo, from its log density alone, with errors. Start at `choose`."""

from ..weighted.marginal import SampledMarginal, SampledMasses, marginals_of
from ..weighted.replicates import REPLICATES, MeasuredMean, Replicates
from .budget import EFFORTS, NoReference
from .choose import sample_posterior
from .coverage import Coverage
from .posterior import EstimatedPosterior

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
