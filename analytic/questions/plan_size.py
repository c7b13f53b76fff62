"""How many trials give a design the power that is wanted.

A search, started from the normal approximation, finds a size at which the exact power crosses the
target. Power rises in a sawtooth, so the teeth just before that size are searched too.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from ...display import Block, Result, percent
from ...display.progress import progress
from ...problems import Array, InputError
from ...problems import validation as valid
from ..numerics import find_root
from .plan import MAX_PLANNED, Plan, plan
from .plan_boundary import at_least, chance_of_a_win, margin
from .plan_posterior import PlannedArm

_LOOK_BACK = 6
"""For two arms, a size is accepted once this many sizes in a row below it fall short."""
_MAX_CRITICAL_COUNTS = 2000
"""For one coin, the most numbers of heads that are tried as the least to win."""


def sample_size(
    rates: float | Sequence[float],
    power: float = 0.8,
    prior: Any = None,
    *,
    above: float | None = None,
    threshold: float = 0.975,
    ratio: float = 1.0,
    progressbar: bool = True,
) -> "SampleSize":
    """The trials that each arm needs, to declare a winner with this `power` at these true rates.

    Heads are whole numbers, so power rises with the trials in a sawtooth, and a slightly larger
    design can have slightly less. For one coin the answer is the least size that has the power,
    other than one so small that the prior alone wins. For two arms it has the power, and the six
    sizes below it do not. The tooth before is searched too, but a lower size is not ruled out.

    Parameters
    ----------
    rates
        The true rates [first, second], or with `above`, the one coin's.
    power
        The wanted chance of a win.
    prior, above, threshold
        As for `plan`.
    ratio
        How many trials the second arm has for each one in the first.
    progressbar
        Whether to show progress, in a terminal or a notebook, once two seconds have passed.

    Returns
    -------
    SampleSize
        An integer: the trials in the first arm. It prints as a report, and holds the `plan`.

    Raises
    ------
    InputError
        If the rates show no effect to detect, or over a billion trials would not be enough.

    Examples
    --------
    >>> n = sample_size(0.4, power=0.9, above=0.2, threshold=0.95)
    >>> print(n, f"{n.power:.4f}")
    39 0.9118
    """
    valid.refuse_model("sample_size", rates, "the true rates")
    target, ratio = valid.share("power", power), valid.positive("ratio", ratio, 1e-3, 1e3)
    design = plan(1, prior, above=above, threshold=threshold, rates=rates, progressbar=progressbar)
    assert design.rates is not None
    null, true = design.rates[0] if above is None else above, design.rates[-1]
    if true <= null:
        raise valid.refusal(
            "rates",
            f"has no effect to detect: {true:g} is not above {null:g}. A win is for the higher "
            "rate, so list the arms the other way round, or count the other outcome",
        )
    if above is not None and ratio != 1:
        raise valid.refusal("ratio", "is for two arms, not for one coin")

    @cache
    def sized(n: int) -> Plan:
        trials = (n, max(round(n * ratio), 1)) if above is None else (n,)
        return replace(design, trials=trials)

    # By the normal approximation, the normal score of the power is a straight line in √n.
    variance = true * (1 - true) / ratio
    if above is None:
        variance += null * (1 - null)
    # The floor serves rates of 0 and 1, which have no variance.
    slope = (true - null) / math.sqrt(max(variance, (true - null) / 4))
    guess = (max(ndtri(design.threshold) + ndtri(target), 0) / slope) ** 2
    largest = int(MAX_PLANNED / max(ratio, 1))
    with progress("Searching for the size", show=progressbar):
        n = _crossing(lambda n: float(sized(n).power()), target, guess, slope, largest)
        if above is None:
            n = _walk_down(sized, _on_an_earlier_tooth(sized, n, target), target)
        else:
            n = _least_for_one_coin(sized(n), target)
    return SampleSize(sized(n), target)


class SampleSize(int, Result):
    """What `sample_size` returns: the trials in the first arm, as an integer with a report."""

    plan: Plan
    """The design of that size."""
    target: float
    """The power that was asked for."""

    def __new__(cls, plan: Plan, target: float) -> Self:
        size = super().__new__(cls, plan.trials[0])
        size.plan, size.target = plan, target
        return size

    @property
    def power(self) -> float:
        """The power at this size."""
        return float(self.plan.power())

    def columns(self) -> dict[str, Any]:
        """The power curve of the design."""
        return self.plan.columns()

    def to_dict(self) -> dict[str, Any]:
        return {"sample_size": int(self), "target_power": self.target, **self.plan.to_dict()}

    def blocks(self) -> list[Block]:
        first, last = self.plan.trials[0], self.plan.trials[-1]
        needed = valid.counted(first, "trial")
        if self.plan.above is None:
            where = "each arm" if first == last else f"the first arm and {last:,} in the second"
            needed += f" in {where}, {first + last:,} in all"
        return [f"A power of {percent(self.target)} takes {needed}.", *self.plan.blocks()]

    def __repr__(self) -> str:
        return Result.__repr__(self)

    def __str__(self) -> str:
        return str(int(self))

    def __reduce__(self) -> tuple[type[Self], tuple[Plan, float]]:
        return type(self), (self.plan, self.target)


def _crossing(
    power: Callable[[int], float], target: float, guess: float, slope: float, largest: int
) -> int:
    """A size that has the power, where the size below does not."""
    low, high, step_factor = 0, largest + 1, 1
    while high - low > 1:
        n = round(min(max(guess, low + 1), high - 1))
        reached = power(n)
        if reached >= target:
            high = n
        else:
            low = n
        if low > 0 and high <= largest:
            guess = (low + high) / 2
            continue
        shortfall = ndtri(target) - ndtri(np.clip(reached, 1e-9, 1 - 1e-9))
        predicted = max(math.sqrt(n) + shortfall / slope, 0) ** 2
        # Each miss on the same side doubles the step, since a strong prior bends the line.
        guess = n + step_factor * (predicted - n + math.copysign(0.5, target - reached))
        step_factor *= 2
    if high > largest:
        raise InputError(
            f"not even {largest:,} trials in an arm have a power of {percent(target)}: the effect "
            "is too small, or the prior does not allow it"
        )
    return high


def _on_an_earlier_tooth(sized: Callable[[int], Plan], n: int, target: float) -> int:
    """A size below `n` that has the power before the sawtooth drops, or else `n`.

    A tooth is up to about √n sizes long, and along it the boundary stays put. So the boundary at
    its start shows where it would reach the target.
    """
    start, rates = sized(max(n - math.isqrt(n), 1)), sized(n).rates
    assert rates is not None
    heads, least = start.likely_boundary(rates[0])

    def reaches(size: int) -> bool:
        return chance_of_a_win(heads, least, sized(size).trials, rates) >= target

    size = bisect_left(range(n), True, lo=start.trials[0], key=reaches)
    return size if sized(size).power() >= target else n


def _walk_down(sized: Callable[[int], Plan], n: int, target: float) -> int:
    """From a size that has the power, down to one where the `_LOOK_BACK` below it do not."""
    while True:
        smaller = [m for m in range(max(n - _LOOK_BACK, 1), n) if sized(m).power() >= target]
        if not smaller:
            return n
        n = smaller[0]


def _least_for_one_coin(enough: Plan, target: float) -> int:
    """The least size with the power, given one that has it.

    Each number of heads needs some least trials to be reached that often, and the design works
    if so many heads win in so many trials.
    """
    assert enough.rates is not None
    last, theta = int(enough.critical_heads()), enough.rates[0]
    # The sawtooth reaches back a few sd of the number of heads.
    window = min(50 + 6 * math.isqrt(last), _MAX_CRITICAL_COUNTS)
    heads = np.arange(max(last - window, 1), last + 1.0)

    def surplus(n: Array, index: Array) -> Array:
        return at_least(heads[index], n, theta) - target

    roots = find_root(surplus, heads, enough.trials[0], heads / theta, xtol=1e-4)
    # A root within its own error of a whole number is rounded down, and then tested exactly.
    trials = np.ceil(roots - 1e-3)
    trials[at_least(heads, trials, theta) < target] += 1
    first, coin = enough.arms
    if heads.size:
        second, no_heads = PlannedArm(coin.prior, trials), np.zeros(len(heads))
        wins = margin(first, second, enough.threshold, no_heads, heads) > 0
        trials = trials[wins]
    return int(trials.min(initial=enough.trials[0]))
