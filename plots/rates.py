"""Prior, likelihood and posterior."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..analytic import Posterior, solve
from ..analytic.coin import CoinPosterior
from ..analytic.die import DiePosterior
from ..analytic.distributions.beta import BetaMarginal
from ..analytic.distributions.distribution import Distribution, Interval
from ..analytic.distributions.marginal import Marginal
from ..analytic.distributions.probability import Probability
from ..analytic.groups.complete import PooledPosterior
from ..analytic.groups.posterior import CoinsPosterior
from ..analytic.groups.unpooled import SeparatePosterior
from ..analytic.posterior import region_text
from ..display import number, percent
from ..problems import Array
from ..problems import validation as valid
from .curves import Canvas, Curve, spanning, window
from .intervals import forest
from .style import BLUE, GREY, ORANGE, SERIES, axes, legend, message, name_axes
from .subjects import NO_POSTERIOR, position, solved
from .text import short

HEADS = "θ, the probability of heads"


def posterior(result: Any, ax: Axes | None = None, *, name: Any = None, mass: float = 0.95) -> Axes:
    """Draw the prior, the likelihood and the posterior, with its highest-density region.

    Up to six faces or groups are drawn over each other, and more as a `forest`.

    Parameters
    ----------
    result
        A problem, its posterior, or a check.
    name
        One face, group or parameter to draw alone.
    mass
        Of the shaded region.

    Examples
    --------
    >>> import obverse as ob
    >>> posterior(ob.Coin(heads=7, tails=3)).get_title()
    'Coin: 7 heads and 3 tails.'
    """
    post, mass = solved(result, "posterior"), valid.share("mass", mass)
    if post.log_evidence == -np.inf:
        return message(axes(ax), f"{post.problem.describe_data()} {NO_POSTERIOR}")
    if isinstance(post, PooledPosterior):
        if name not in (None, "theta"):
            post.problem.position(name)
        title = f"{post.problem.describe_data()} One shared rate."
        return _coin(axes(ax), post.shared, title, mass)
    if isinstance(post, CoinPosterior):
        position("theta" if name is None else name, ["theta"])
        return _coin(axes(ax), post, post.problem.describe_data(), mass)
    if name is not None or not isinstance(post, DiePosterior | CoinsPosterior):
        return _named(axes(ax), post, name, mass)
    names = post.problem.faces if isinstance(post, DiePosterior) else post.problem.names
    if len(names) > len(SERIES):
        return forest(post, ax, mass=mass)
    ax = axes(ax)
    view = spanning([window(rate, mass) for rate in post.marginals])
    curves = [Curve.of(rate, view) for rate in post.marginals]
    canvas, handles = Canvas.around(ax, view, curves), []
    for label, rate, curve, style, marker in zip(
        names, post.marginals, curves, SERIES, "osD^vP", strict=False
    ):
        handles.append(canvas.draw(curve, short(label), marker, **style))
        if len(names) < 4:
            canvas.shade(curve, rate.eti(mass), "", style["color"])
    legend(ax, handles)
    shaded = f" ({percent(mass)} intervals shaded)" * (len(names) < 4)
    return name_axes(ax, post.problem.describe_data(), f"θ{shaded}", canvas.quantity)


def _coin(ax: Axes, post: CoinPosterior, title: str, mass: float) -> Axes:
    quantity = _learning(ax, post.rate, mass, post.prior, post.problem.counts)
    return name_axes(ax, title, HEADS, quantity)


def _named(ax: Axes, post: Posterior, name: Any, mass: float) -> Axes:
    problem = post.problem
    if isinstance(post, CoinsPosterior):
        shared = post.hyperparameters()
        if name in shared and name not in problem.names:
            meaning = {"mu": "the groups' mean rate", "rho": "how much the groups differ"}[name]
            quantity = _learning(ax, shared[name], mass)
            return name_axes(ax, f"Posterior of {name}, {meaning}", name, quantity)
        j = problem.position(name)
        prior = post.prior if isinstance(post, SeparatePosterior) else None
        counts = problem.heads[j], problem.tails[j]
        quantity = _learning(ax, post.marginal_at(j), mass, prior, counts)
        title = f"{short(problem.names[j])}: {counts[0]:,} of {sum(counts):,}"
        return name_axes(ax, title, HEADS, quantity)
    if isinstance(post, DiePosterior):
        k = problem.position(name)
        before = solve(problem.with_counts([0] * len(problem.faces))).marginals[k]
        quantity = _learning(ax, post.marginals[k], mass, before)
        title = f"{short(problem.faces[k])}: {problem.counts[k]:,} of {problem.trials:,} rolls"
        return name_axes(ax, title, "θ, the probability of this face", quantity)
    coordinates = post.coordinates()
    one = coordinates[0 if name is None else position(name, [c.label for c in coordinates])]
    label = short(one.label)
    return name_axes(ax, f"Posterior of {label}", label, _learning(ax, one.marginal, mass))


def _learning(
    ax: Axes,
    after: Distribution,
    mass: float,
    before: Distribution | None = None,
    counts: tuple[int, int] = (0, 0),
) -> str:
    """Draw one posterior with what is known of its origins, and return what y measures."""
    region = after.hdi(mass)
    windows = [window(after, mass), (np.min(region), np.max(region))]
    if sum(counts):
        windows = _with_room(windows, window(BetaMarginal(counts[0] + 1.0, counts[1] + 1.0)))
    if before:
        windows = _with_room(windows, window(before))
    view = spanning(windows, rate=isinstance(after, Marginal))
    curve = Curve.of(after, view, region)
    prior = Curve.of(before, view) if before else None
    # With only stems, y is a probability, and a prior's density has no scale on it.
    canvas = Canvas.around(ax, view, [curve, prior] if prior and curve.height else [curve])
    handles = []
    if before and prior and (curve.height or not prior.height):
        low, high = window(before)
        label = (
            "prior" if low <= view[1] and high >= view[0] else f"prior (mean {before.mean():.4g})"
        )
        handles.append(canvas.draw(prior, label, "s", color=GREY, linestyle="--", linewidth=1.3))
    if sum(counts):
        handles.append(_likelihood(ax, counts, curve.x, curve.height or canvas.top))
    handles.append(canvas.draw(curve, "posterior", color=BLUE, linewidth=2))
    scale = float(np.ptp(region)) / 4 or np.nan
    text = region_text(region, scale)
    text = text if len(text) < 48 else f"in {np.size(region) // 2} pieces"
    handles.append(canvas.shade(curve, region, f"{percent(mass)} HDI {text}", BLUE))
    canvas.annotate(curve)
    legend(ax, handles)
    return canvas.quantity


def _likelihood(ax: Axes, counts: tuple[int, int], x: Array, height: float) -> Any:
    """Draw the likelihood with its peak at this height, wherever that peak lies."""
    mle = counts[0] / sum(counts)
    where = "scaled" if x[0] <= mle <= x[-1] else f"peak at {number(mle, x[-1] - x[0])}"
    x = np.union1d(x, np.clip(mle, x[0], x[-1]))
    y = height * np.exp(
        Probability.of(x).log_binomial(*counts) - Probability.of(mle).log_binomial(*counts)
    )
    return ax.plot(x, y, ":", color=ORANGE, lw=2.2, zorder=3, label=f"likelihood ({where})")[0]


def _with_room(windows: list[Interval], other: Interval) -> list[Interval]:
    """Add a window, unless that would leave the first under a quarter of the width."""
    own = windows[0][1] - windows[0][0]
    return [*windows, other] if not own or np.ptp([*windows, other]) < 4 * own else windows
