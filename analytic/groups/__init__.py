"""Groups of coins, dice or rates. Start at `GroupsPosterior`, in `posterior`."""

from .arms import Arms
from .experiment import Experiment
from .overdispersion import Overdispersion
from .posterior import GroupsPosterior
from .predictive import GroupsPredictive

__all__ = ["Arms", "Experiment", "GroupsPosterior", "GroupsPredictive", "Overdispersion"]
