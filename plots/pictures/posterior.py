"""Prior, likelihood and posterior."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ...analytic.distributions import Distribution, Interval, equal_tails
from ...analytic.model_posterior import ModelPosterior
from ...analytic.summary import region_text
from ...analytic.variables import Variable
from ...analytic.weighted.figures import written
from ...analytic.weighted.marginal import SampledMarginal
from ...display import Unit, number, percent
from ...problems import Array
from ...problems import validation as valid
from ..canvas.curves import Canvas, Curve, spanning, window
from ..canvas.style import BLUE, GREY, ORANGE, SERIES, axes, legend, message, name_axes
from ..canvas.text import short
from ..subjects import ScalarCurves, Subject, impossible, solved, subject_of
from .forest import forest


def posterior(result: Any, ax: Axes | None = None, *, name: Any = None, mass: float = 0.95) -> Axes:
    """Draw the prior, the likelihood and the posterior, with its highest-density region.

    Up to six faces or groups are drawn over each other, and more as a `forest`.

    Parameters
    ----------
    result
        A problem, its posterior, or a check.
    name
        One face, group, parameter or Deterministic to draw alone. A vector is drawn as a `forest`.
    mass
        Of the shaded region.

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If `result` has no exact posterior, or nothing in it is called `name`.

    Examples
    --------
    >>> import obverse as ob
    >>> posterior(ob.Coin(heads=7, tails=3)).get_title()
    'Coin: 7 heads and 3 tails.'
    """
    post = solved(result, "posterior")
    mass = valid.share("mass", mass)
    if sentence := impossible(post):
        return message(axes(ax), sentence)
    if isinstance(post, ModelPosterior):
        name = post.names[0] if name is None else name
        if isinstance(post.marginal(name), Variable):
            return forest(post, ax, mass=mass, var_names=[name])
        return _one_scalar(axes(ax), Subject(post).scalar(name), mass, Unit.PLAIN)
    subject = subject_of(post)
    if name is not None or subject.is_one_scalar or not subject.share_an_axis:
        return _one_scalar(axes(ax), subject.scalar(name), mass, subject.unit)
    if len(subject.names) > len(SERIES):
        return forest(post, ax, mass=mass)
    return _overlaid(axes(ax), subject, mass)


def _overlaid(ax: Axes, subject: Subject, mass: float) -> Axes:
    """Draw a few faces or groups over each other. One with no data may run off the axis."""
    marginals = list(map(subject.marginal, range(len(subject.names))))
    empty = np.isnan(subject.observed())
    in_view = range(len(marginals)) if empty.all() else np.flatnonzero(~empty)
    windows = [window(marginals[j], mass) for j in in_view]
    view = spanning(windows, marginals[0])
    curves = [Curve.of(each, view) for each in marginals]
    canvas = Canvas.around(ax, view, curves, unit=subject.unit)
    handles = []
    few = len(marginals) < 4
    for label, each, curve, style, marker in zip(
        subject.names, marginals, curves, SERIES, "osD^vP", strict=False
    ):
        handles.append(canvas.draw(curve, short(label), marker, **style))
        if few:
            canvas.shade(curve, each.eti(mass), "", style["color"])
    legend(ax, handles)
    shaded = f" ({percent(mass)} intervals shaded)" if few else ""
    return name_axes(ax, subject.title, subject.words.symbol + shaded, canvas.quantity)


def _one_scalar(ax: Axes, scalar: ScalarCurves, mass: float, unit: Unit) -> Axes:
    """Draw one posterior, with its prior and its likelihood if it has them."""
    after, before = scalar.posterior, scalar.prior
    region = after.hdi(mass)
    windows = [window(after, mass), (np.min(region), np.max(region))]
    for origin in filter(None, (scalar.likelihood, before)):
        windows = _with_room(windows, window(origin))
    view = spanning(windows, after)
    curve = Curve.of(after, view, region)
    prior = Curve.of(before, view) if before else None
    # With only stems, y is a probability, and a prior's density has no scale on it.
    fitted = [curve, prior] if prior and curve.height else [curve]
    canvas = Canvas.around(ax, view, fitted, unit=unit)
    handles = []
    if before and prior and (curve.height or not prior.height):
        low, high = window(before)
        in_view = low <= view[1] and high >= view[0]
        mean = before.mean()
        label = "prior" if in_view else f"prior (mean {number(mean, mean, unit)})"
        handles.append(canvas.draw(prior, label, "s", color=GREY, linestyle="--", linewidth=1.3))
    if scalar.likelihood and scalar.mle is not None:
        height = curve.height or canvas.top
        handles.append(_likelihood(ax, scalar.likelihood, scalar.mle, curve.x, height, unit))
    handles.append(canvas.draw(curve, "posterior", color=BLUE, linewidth=2))
    text = _region_text(after, region, mass, unit)
    if (pieces := np.size(region) // 2) > 3 or len(text) >= 48:  # A legend has no room for it.
        text = f"in {pieces} pieces" if curve.height else f"of {pieces} values"
    handles.append(canvas.shade(curve, region, f"{percent(mass)} HDI {text}", BLUE))
    canvas.annotate(curve)
    legend(ax, handles)
    return name_axes(ax, scalar.title, scalar.meaning, canvas.quantity)


def _region_text(distribution: Distribution, region: Any, mass: float, unit: Unit) -> str:
    """The ends of a highest-density region, with no digit that is only Monte Carlo error."""
    if not isinstance(distribution, SampledMarginal):
        return region_text(region, float(np.ptp(region)) / 4 or np.nan, unit)
    # Over 16 seeds on a normal, a gamma, a log-normal and a Student's t, the sd of an end was at
    # most 1.2 times the larger of the standard errors of the equal-tailed interval's ends.
    error = float(np.max(distribution.ppf_error(equal_tails(mass))))
    pieces = np.reshape(region, (-1, 2)).tolist()
    return " and ".join(f"[{written(low, error)}, {written(high, error)}]" for low, high in pieces)


def _likelihood(
    ax: Axes, likelihood: Distribution, mle: float, x: Array, height: float, unit: Unit
) -> Any:
    """Draw the likelihood with its peak at this height, wherever that peak lies."""
    where = "scaled" if x[0] <= mle <= x[-1] else f"peak at {number(mle, x[-1] - x[0], unit)}"
    x = np.union1d(x, np.clip(mle, x[0], x[-1]))
    y = height * np.exp(likelihood.logpdf(x) - likelihood.logpdf(mle))
    return ax.plot(x, y, ":", color=ORANGE, lw=2.2, zorder=3, label=f"likelihood ({where})")[0]


def _with_room(windows: list[Interval], other: Interval) -> list[Interval]:
    """Add a window, unless that would leave the first under a quarter of the width."""
    own = windows[0][1] - windows[0][0]
    return [*windows, other] if not own or np.ptp([*windows, other]) < 4 * own else windows
