"""Obverse answers a Bayesian question twice, exactly and by NUTS, and says whether they agree."""

from .analytic import *  # noqa: F403
from .problems import *  # noqa: F403
