"""Groups of coins, dice or rates, under each kind of pooling.

    none       p(θ | data) = Π_j p(θ_j | data_j)                              unpooled.py, dice.py
    complete   p(θ | data) = p(θ | Σ_j data_j)                                complete.py
    partial    p(θ | data) = ∫∫ Π_j p(θ_j | μ, ρ, data_j) p(μ, ρ | data)      partial/

The evidence is always that of each group's own counts, so the poolings can be compared.
"""

from ...problems import Coins, Dice, Groups
from ..posterior import posterior_of
from .complete import PooledPosterior
from .dice import DicePosterior, PooledDicePosterior, UnpooledDicePosterior
from .experiment import Experiment
from .partial import PartialPosterior
from .posterior import GroupsPosterior
from .predictive import GroupsPredictive
from .unpooled import UnpooledPosterior

__all__ = ["DicePosterior", "Experiment", "GroupsPosterior", "GroupsPredictive"]


@posterior_of.register
def _solve_groups(groups: Groups) -> GroupsPosterior:
    match groups:
        case Dice(pooling="none"):
            return UnpooledDicePosterior(groups)
        case Dice():
            return PooledDicePosterior(groups)
        case Coins(pooling="partial"):
            return PartialPosterior(groups)
    return UnpooledPosterior(groups) if groups.pooling == "none" else PooledPosterior(groups)
