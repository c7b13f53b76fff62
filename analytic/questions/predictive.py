"""Moved to `analytic.predictive`; kept until its users have followed."""

from ..die_predictive import DiePredictive
from ..predictive import Predictive

__all__ = ["DiePredictive", "Predictive"]
