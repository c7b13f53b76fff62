"""Before an experiment: the chance that it will declare a winner.

    one coin    wins if P(θ > above | data) > threshold
    two arms    the second wins if P(θ₂ > θ₁ | data) > threshold

Either rule wins from some number of heads c on, and for two arms c depends on the first arm's
heads k. So the chance of a win is a sum, and nothing is simulated:

    power        Σ_k Binomial(k | n₁, θ₁) P(Binomial(n₂, θ₂) ≥ c(k))
    assurance    the same, with each binomial averaged over a prior
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...display import Block, Result, Table, Unit, number, percent, plain
from ...display.progress import progress
from ...problems import Argument, Array, InputError, Prior, Remedy
from ...problems import validation as valid
from ...problems.caching import cached_property
from ...problems.coin import coin_prior, require_no_underflow
from ...problems.matching import labelled
from ..coin import prior_distribution
from ..distributions import Distribution, PointMasses, numbers
from ..numerics.special import sums_from_right
from .plan_boundary import at_least, chance_of_a_win, critical_heads, on_whole_numbers
from .plan_posterior import PlannedArm

MAX_PLANNED = 10**9
"""The most trials in an arm."""
MAX_AVERAGED = 10**7
"""The most trials in an arm for which every result is summed, as a prior needs."""
_CURVE_POINTS = 101
"""The power curve runs from 1 sd below no effect to 6 above, in 100 steps."""
_PRINTED = slice(30, 76, 15)
"""The points of the power curve that are printed: about 1, 2, 3 and 4 sd above no effect."""


def plan(
    trials: int | Sequence[int],
    prior: Any = None,
    *,
    above: float | None = None,
    threshold: float = 0.975,
    rates: float | Sequence[float] | None = None,
    progressbar: bool = True,
) -> "Plan":
    """A design for one coin or two arms, with its exact chances of declaring a winner.

    Parameters
    ----------
    trials
        The number of trials: for two arms, in each, or [first, second].
    prior
        The prior that the analysis will use, or for two arms [first, second]. Uniform by default.
    above
        For one coin, the value that θ must be shown to exceed. Without it there are two arms.
    threshold
        The posterior probability that declares a winner.
    rates
        The true rate, or [first, second], for the printed result to report on.
    progressbar
        Whether the plan's methods show progress, in a terminal or a notebook, once two seconds
        have passed.

    Returns
    -------
    Plan

    Raises
    ------
    InputError
        If an argument is out of range, or does not suit the number of arms.

    Examples
    --------
    >>> trial = plan(trials=50, above=0.2, threshold=0.95)
    >>> print(trial.critical_heads(), trial.power([0.2, 0.4]).round(4))
    15 [0.0607 0.946 ]
    """
    valid.refuse_model("plan", trials, "the number of trials at each look")
    arms = 2 if above is None else 1
    sizes = (valid.count("trials", n, 1, MAX_PLANNED) for n in for_each_arm("trials", trials, arms))
    if not valid.share("threshold", threshold) > 0.5:
        raise valid.refusal("threshold", f"must be above 0.5, not {valid.shown(threshold)}")
    return Plan(
        tuple(sizes),
        tuple(coin_prior(each) for each in for_each_arm("prior", prior, arms)),
        None if above is None else valid.share("above", above),
        float(threshold),
        None if rates is None else true_rates(rates, arms),
        progressbar,
    )


@dataclass(frozen=True, repr=False)
class Plan(Result):
    """What `plan` returns. `trials`, `priors` and `rates` have one entry for each arm."""

    trials: tuple[int, ...]
    priors: tuple[Prior, ...]
    above: float | None
    threshold: float
    rates: tuple[float, ...] | None = None
    progressbar: bool = field(default=True, compare=False)
    _known: dict[tuple[int, int], Array] = field(default_factory=dict, init=False, compare=False)
    """The stretches of the boundary that have been found."""

    def power(self, rates: ArrayLike | None = None) -> float | Array:
        """The chance of declaring a winner at these true rates.

        For one coin, give a rate or an array of them; for two arms, [first, second] or an array
        of such pairs. Where there is no real effect, this is the false-positive rate.
        """
        theta = numbers("rates", _by_position("rates", self._stated(rates)))
        outside = theta[(theta < 0) | (theta > 1)]
        if outside.size:
            raise valid.refusal("rates", f"must be from 0 to 1, not {outside[0]:g}")
        if self.above is not None:
            return at_least(self.critical_heads(), self.trials[0], theta)[()]
        if theta.shape[-1:] != (2,):
            raise valid.refusal("rates", f"must be [first, second], not {valid.shown(rates)}")
        chances = np.empty(theta.shape[:-1])
        with progress("Summing the power", show=self.progressbar):
            for index in np.ndindex(chances.shape):
                heads, least = self.likely_boundary(theta[index][0])
                chances[index] = chance_of_a_win(heads, least, self.trials, theta[index])
        return np.minimum(chances, 1)[()]

    def false_positive_rate(self, rate: float | None = None) -> float:
        """The chance of a win with no real effect: θ at `above`, or both arms at `rate`."""
        if self.above is not None:
            return float(self.power(self.above if rate is None else rate))
        return float(self.power([np.ravel(self._stated(rate))[0]] * 2))

    def assurance(self, prior: Any = None) -> float:
        """The power averaged over a prior for the true rates; by default, the analysis's own."""
        given = for_each_arm("prior", self.priors if prior is None else prior, len(self.trials))
        for n in self.trials:
            valid.count("the trials in an arm, for assurance,", n, high=MAX_AVERAGED)
        with progress("Averaging the power", show=self.progressbar):
            predictives = []
            for each, n in zip(given, self.trials, strict=True):
                arm = PlannedArm(_distribution(coin_prior(each)), n)
                predictives.append(np.exp(on_whole_numbers(arm.log_evidence, 0, n, 1e-8)))
            p_at_least = np.append(sums_from_right(predictives[-1]), 0)
            chance = p_at_least[self.critical_heads()]
        if self.above is None:  # That was the chance for each result of the first arm.
            chance = predictives[0] @ chance
        return min(float(chance), 1.0)

    def critical_heads(self, first_heads: ArrayLike | None = None) -> int | Array:
        """The least heads that win: for two arms, the second's, given the first's (or each).

        One more than the number of trials means that no result wins.
        """
        if self.above is not None:
            return int(self._boundary(0, 0)[0])
        if first_heads is None:
            n = valid.count("the number of results to list", self.trials[0], high=MAX_AVERAGED)
            return self._boundary(0, n).copy()
        given = np.asarray(first_heads)
        heads = [valid.count("first_heads", k, high=self.trials[0]) for k in given.flat]
        with progress("Finding the results that win", show=self.progressbar):
            return np.reshape([self._boundary(k, k)[0] for k in heads], given.shape)[()]

    def columns(self) -> dict[str, Any]:
        """The power curve, from just below no effect to near certainty. A first arm is fixed."""
        null = self._null
        n = 1 / sum(1 / each for each in self.trials)
        # In the arcsine of the root, a binomial's sd is the same at every rate.
        start, sd = math.asin(math.sqrt(null)), 0.5 / math.sqrt(n)
        stated = [math.asin(math.sqrt(self.rates[-1]))] if self.rates else []
        ends = np.clip([min([start - sd, *stated]), max([start + 6 * sd, *stated])], 0, math.pi / 2)
        theta = np.sin(np.linspace(ends[0], ends[1], _CURVE_POINTS)) ** 2
        if self.above is not None:
            return {"rate": theta, "power": self.power(theta)}
        first = np.full(theta.shape, null)
        return {"first": first, "second": theta, "power": self.power(np.c_[first, theta])}

    def to_dict(self) -> dict[str, Any]:
        known = self.rates is not None or self.above is not None
        return {
            "trials": list(self.trials),
            "priors": [str(each) for each in self.priors],
            "above": self.above,
            "threshold": self.threshold,
            "critical_heads": None if self.above is None else self.critical_heads(),
            "rates": plain(self.rates),
            "power": None if self.rates is None else float(self.power()),
            "false_positive_rate": self.false_positive_rate() if known else None,
        }

    def blocks(self) -> list[Block]:
        # Each case is a name, and the true rate of the last arm. A first arm is at no effect.
        null = self._null
        if self.rates is None:
            curve = self.columns()["second" if self.above is None else "rate"]
            powers = [("power", float(f"{rate:.4g}")) for rate in curve[_PRINTED]]
            cases = [("false-positive rate", null), *powers]
        else:
            name = "power" if self.rates[-1] > null else "chance of a false win"
            cases = [(name, self.rates[-1]), ("false-positive rate", null)]
        rows = []
        for name, rate in cases:
            rates = [null, rate] if self.above is None else [rate]
            chance = float(self.power(rates if self.above is None else rate))
            rows.append([name, *(number(x, unit=Unit.PROPORTION) for x in (*rates, chance))])
        titles = ["first rate", "second rate"] if self.above is None else ["true rate"]
        return [self.describe(), Table(["", *titles, "chance of a win"], rows)]

    def describe(self) -> str:
        """The design and its rule, in words."""
        sure, priors = percent(self.threshold), [each.describe() for each in self.priors]
        if self.above is not None:
            n, least = self.trials[0], self.critical_heads()
            takes = f"That takes {valid.counted(int(least), 'head')} or more"
            if least > n:
                takes = "No result does"
            return (
                f"One coin, {valid.counted(n, 'trial')}, prior {priors[0]}. It wins if "
                f"P(theta > {self.above:g}) > {sure}. {takes}."
            )
        first, second = self.trials
        sizes = f"{first:,} and {second:,} trials"
        sizes = f"{valid.counted(first, 'trial')} each" if first == second else sizes
        under = f"prior {priors[0]}" if len(set(priors)) == 1 else f"priors {' and '.join(priors)}"
        return f"Two arms of {sizes}, {under}. The second wins if P(second > first) > {sure}."

    def likely_boundary(self, rate: float) -> tuple[Array, Array]:
        """The heads that the first arm may get at this rate, and the `critical_heads` for each."""
        n = self.trials[0]
        # Bernstein's inequality leaves under 1e-15 of a binomial beyond this reach.
        reach = 8.5 * math.sqrt(n * rate * (1 - rate)) + 25
        low, high = max(math.ceil(n * rate - reach), 0), min(int(n * rate + reach), n)
        return np.arange(low, high + 1), self._boundary(low, high)

    @cached_property
    def arms(self) -> tuple[PlannedArm, PlannedArm]:
        """The two sides of the rule. One coin is set against a first arm that is known exactly."""
        arms = [
            PlannedArm(_distribution(p), n) for p, n in zip(self.priors, self.trials, strict=True)
        ]
        return arms[0] if self.above is None else PlannedArm(PointMasses(self.above), 0), arms[-1]

    @property
    def _null(self) -> float:
        """The rate that stands for no effect."""
        if self.above is not None:
            return self.above
        return self.rates[0] if self.rates else float(f"{self.arms[0].prior.mean():.4g}")

    def _stated(self, rates: ArrayLike | None) -> ArrayLike:
        if rates is not None:
            return rates
        if self.rates is None:
            raise InputError(
                "this depends on the true rates: give them, or plan with ", Remedy("rates")
            )
        return self.rates if self.above is None else self.rates[0]

    def _boundary(self, low: int, high: int) -> Array:
        """The `critical_heads` for each of the first arm's heads from `low` to `high`."""
        for (start, stop), values in self._known.items():
            if start <= low and high <= stop:
                return values[low - start : high - start + 1]
        with progress("Finding the results that win", show=self.progressbar):
            least = critical_heads(*self.arms, self.threshold, low, high)
        first, last = np.array([low, high]), least[[0, -1]].clip(max=self.trials[-1])
        require_no_underflow(self.priors[-1], last, self.trials[-1] - last)
        if self.above is None:
            require_no_underflow(self.priors[0], first, self.trials[0] - first)
        return self._known.setdefault((low, high), least)


def for_each_arm(name: str, value: Any, arms: int) -> list[Any]:
    """One value for every arm, or a list of one for each."""
    value = _by_position(name, value)
    several = isinstance(value, list | tuple) or np.ndim(value) == 1
    values = valid.listed(name, value) if several else [value]
    if len(values) not in (1, arms):
        design = "two arms" if arms == 2 else "one coin"
        raise valid.refusal(name, f"has {len(values)} entries, but the plan is for {design}")
    return values * (arms // len(values))


def true_rates(rates: Any, arms: int) -> tuple[float, ...]:
    """One rate for one coin, or a pair for two arms."""
    if arms == 2 and np.size(_by_position("rates", rates)) == 1:
        raise InputError(
            Argument("rates"), " needs one rate for each of two arms. For one coin, give ",
            Remedy("above"),
        )  # fmt: skip
    return tuple(valid.real("each of rates", x, 0, 1) for x in for_each_arm("rates", rates, arms))


def _by_position(name: str, value: Any) -> Any:
    """Refuse labels, which a plan has no names to match with."""
    if labelled(name, value) is not None:
        raise valid.refusal(
            name, "is labelled, but a plan's arms are not: list them as [first, second]"
        )
    return value


def _distribution(prior: Prior) -> Distribution:
    return prior_distribution(prior, closed_form_flips=-1)  # A closed form needs whole counts.
