"""Say where the chains fall short of what a test needs, or may only seem not to."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...models.health import MAX_RHAT, MIN_ESS, Health
from .statistics import Test

_LOOKS_INDEPENDENT = 0.7
"""The share of the draws that their ESS exceeds if they are independent. Its estimate from 1,000 of
them has an sd near a tenth."""
_LEAST_PLAUSIBLE_ESS = 50
"""A gap that only a smaller ESS would explain is over half an sd, and speaks for itself."""


def describe_unsound(marginal: Mapping[str, list[Test]], joint: Sequence[Test]) -> str | None:
    """A sentence on the test whose statistic the chains serve worst; None if they serve all."""
    named = [(f"the {test.aspect} of {name}", test) for name in marginal for test in marginal[name]]
    named += [(test.aspect, test) for test in joint]
    unsound = [(what, test) for what, test in named if not test.is_sound]
    if not unsound:
        return None
    what, test = min(unsound, key=lambda pair: pair[1].ess)
    if test.obstacle:
        return test.obstacle
    if test.rhat > MAX_RHAT:
        return f"The chains disagree on {what}: its R-hat is {test.rhat:.3f}, over {MAX_RHAT}."
    return (
        f"The test of {what} rests on only {int(test.ess)} effective draws; "
        f"a verdict needs {MIN_ESS}."
    )


def if_shuffled(failed: Sequence[Test], health: Health, alpha: float) -> str:
    """Sentences on how hidden autocorrelation could explain the `failed` tests, if it could.

    Shuffled draws cannot be told from independent ones, and their errors then seem too small.
    """
    looks_independent = np.median([*health.sizes.values()]) > _LOOKS_INDEPENDENT * health.draws
    if not looks_independent or not all(np.isfinite(test.ess) for test in failed):
        return ""
    enough = health.draws * min(test.share_of_ess_that_passes(alpha) for test in failed)
    if enough < _LEAST_PLAUSIBLE_ESS:
        return ""
    return (
        "The draws show no autocorrelation, so they were taken as independent. If they were "
        f"shuffled, having only about {float(f'{enough:.2g}'):,.0f} effective draws in the "
        f"{health.draws:,} would explain the gap: give them in the order of sampling."
    )
