"""Turn a stated interval into the shapes of a Beta."""

import math

from ..validation import SHAPES


def beta_shapes(lower: float, upper: float, mass: float) -> tuple[float, float]:
    """The shapes that leave (1 − mass) / 2 below `lower` and as much above `upper`."""
    from scipy.optimize import brentq
    from scipy.special import betainc, betaincc

    tail = (1 - mass) / 2

    def beta_for(alpha: float) -> float:
        root = brentq(lambda b: betainc(alpha, math.exp(b), lower) - tail, -80, 80, xtol=1e-14)
        return math.exp(root)

    def excess_above(log_alpha: float) -> float:
        alpha = math.exp(log_alpha)
        return float(betaincc(alpha, beta_for(alpha), upper) - tail)

    try:
        alpha = math.exp(brentq(excess_above, *map(math.log, SHAPES), xtol=1e-14))
    except ValueError:
        raise ValueError(
            f"no Beta with shapes up to {SHAPES[1]:g} puts {mass} between {lower} and {upper}"
        ) from None
    return alpha, beta_for(alpha)
