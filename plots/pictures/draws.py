"""Draws against the exact posterior."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtr

from ...analytic.summary import unit_of
from ...display import percent
from ...problems import Array
from ...problems import validation as valid
from ...problems.validation import counted
from ..canvas.curves import FAR, Canvas, Curve, spanning, window
from ..canvas.rows import interval_rows, with_choice
from ..canvas.style import BLUE, GREY, ORANGE, RED, axes, legend, message, name_axes
from ..canvas.text import short
from ..canvas.ticks import number_axis
from ..drawn import Drawn
from ..subjects import index_of, scalar_index, unsuited
from .calibration import binomial_band

if TYPE_CHECKING:
    from ...comparisons.check_result import Check
    from ...comparisons.findings.scores import ScoredDraws

LEVELS = np.linspace(0, 1, 101)[1:-1]
"""Where the ECDF is compared."""
_BARS: dict[str, Any] = {"fill": True, "color": ORANGE, "alpha": 0.55, "linewidth": 0}


def draws(result: Any, ax: Axes | None = None, *, name: Any = None, mass: float = 0.95) -> Axes:
    """Draw a histogram of the draws under the exact density.

    Parameters
    ----------
    result
        A check with draws. What `sample` returns has no exact side, and is drawn alone.
    name
        A face, group or parameter. By default, the one whose draws fit worst.
    mass
        Of the intervals that stand for several faces or groups from `sample`.

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If `result` has no draws, or none of `name`.

    Examples
    --------
    >>> import obverse as ob
    >>> x = np.random.default_rng(1).beta(8, 4, size=(4, 1000))
    >>> draws(ob.check(ob.Coin(heads=7, tails=3), samples=x)).get_title()
    '4,000 draws of theta'
    """
    if drawn := result if isinstance(result, Drawn) else Drawn.of(result):
        return _alone(drawn, ax, name, valid.share("mass", mass))
    if sentence := _untested(result):
        return message(axes(ax), sentence)
    scalar, which = _chosen(result, name, "draws")
    ax = axes(ax)
    reference, total = scalar.marginal, scalar.values.size
    x = scalar.values.ravel()
    slack = scalar.draws.slack.ravel()
    reach = tuple(np.quantile(x, [0.005, 0.995], method="nearest").clip(-FAR, FAR))
    title = f"{total:,} draws of {which}"
    if reference is None:
        return name_axes(_bare(ax, x, reach), title, short(scalar.name), "density")
    view = spanning([window(reference), reach], reference)
    curve = Curve.of(reference, view)
    at_atom, shares = _at_atoms(curve.values, x, slack)
    heights, edges = _histogram(x[~at_atom], view, total)
    unit = unit_of(result.problem)
    canvas = Canvas.around(ax, view, [curve], at_least=heights.max(), unit=unit)
    handles: list[Any] = []
    if heights.any():
        handles.append(ax.stairs(heights, edges, label="draws", **_BARS))
    if shares.size:
        y = shares / total * canvas.top / canvas.top_mass
        ax.set_ylim(0, max(ax.get_ylim()[1], 1.05 * y.max()))
        handles += ax.plot(curve.values, y, "x", color=RED, ms=9, zorder=4, label="share of draws")
    source = "exact posterior" if result.reference == "exact" else result.reference
    handles.append(canvas.draw(curve, source, color=BLUE, linewidth=2))
    canvas.annotate(curve)
    legend(ax, handles)
    label = short(scalar.name)
    if unseen := total - int(np.count_nonzero((view[0] <= x) & (x <= view[1]))):
        label += f" ({counted(unseen, 'draw')} off the axis)"
    return name_axes(ax, title, label, canvas.quantity)


def ecdf(result: "Check", ax: Axes | None = None, *, name: Any = None) -> Axes:
    """Draw the draws' empirical CDF minus the exact CDF, with a band for right draws.

    At each level u, ESS × ECDF is taken as Binomial(ESS, u). The check's `alpha` is shared
    among all the levels and parameters, so the band holds for the whole of every curve.

    Parameters
    ----------
    name
        A face, group or parameter. By default, the one whose draws fit worst.

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If `result` is not a check with draws and a reference, or has none of `name`.

    Examples
    --------
    >>> import obverse as ob
    >>> x = np.random.default_rng(1).beta(8, 4, size=(4, 1000))
    >>> ecdf(ob.check(ob.Coin(heads=7, tails=3), samples=x)).get_ylabel()
    'ECDF − exact CDF'
    """
    if sentence := _untested(result):
        return message(axes(ax), sentence)
    scalar, which = _chosen(result, name, "ecdf")
    ax = axes(ax)
    if scalar.marginal is None:
        return message(ax, "There is no reference to set the draws against.")
    # A reference that is itself an estimate adds its noise to that of the draws.
    ess = max(round(1 / (1 / _ess_of_ecdf(scalar.scores) + 1 / scalar.reference_ess)), 1)
    gap = _gap(scalar.scores)
    alpha = result.alpha / len(LEVELS) / len(result.scalars)  # This is Bonferroni's correction.
    low, high = (end / ess - LEVELS for end in binomial_band(ess, LEVELS, alpha))
    # The gap and its band are 0 at the levels 0 and 1, which `np.pad` adds.
    u = np.linspace(0, 1, len(LEVELS) + 2)
    band = ax.fill_between(u, np.pad(low, 1), np.pad(high, 1), color=GREY, alpha=0.2, linewidth=0)
    caution = ": too few to tell" if ess < 100 else ""
    band.set_label(f"{percent(1 - result.alpha)} band, ESS {ess:,}{caution}")
    ax.axhline(0, color=GREY, linewidth=0.8)
    handles = [*ax.plot(u, np.pad(gap, 1), color=BLUE, linewidth=1.8, label="draws"), band]
    if (outside := (gap < low - 1e-12) | (gap > high + 1e-12)).any():
        handles += ax.plot(LEVELS[outside], gap[outside], "x", color=RED, ms=4, label="outside")
    reach = 1.05 * np.abs([low, high, gap]).max()
    ax.set(xlim=(0, 1), ylim=(-reach, reach))
    number_axis(ax.yaxis)
    legend(ax, handles)
    label = cdf = "exact CDF" if result.reference == "exact" else "reference CDF"
    if impossible := int(np.count_nonzero(scalar.impossible)):
        label += f" ({counted(impossible, 'draw')} outside the support)"
    return name_axes(ax, f"ECDF of {which}", label, f"ECDF − {cdf}")


def _untested(result: Any) -> str | None:
    """Why a check did not get as far as scoring its draws, as when some are NaN."""
    unscored = getattr(result, "samples", None) and not result.scalars
    return f"The draws were not scored. {result.reason}" if unscored else None


def _chosen(result: Any, name: Any, picture: str) -> tuple["ScoredDraws", str]:
    """The scalar to draw, and words for it."""
    from ...comparisons.check_result import Check

    if not (isinstance(result, Check) and (scalars := result.scalars)):
        raise unsuited(picture, "a check with draws", result)
    if name is not None:
        scalar = scalars[scalar_index(name, [each.name for each in scalars])]
        return scalar, short(scalar.name)
    (worst,) = result.worst()
    among = f", the worst fit of {len(scalars):,}" if len(scalars) > 1 else ""
    return worst, short(worst.name) + among


def _gap(z: Array) -> Array:
    """The ECDF less the exact CDF at each level, from the draws' normal scores."""
    return np.asarray(np.searchsorted(np.sort(ndtr(z), axis=None), LEVELS) / z.size - LEVELS)


def _ess_of_ecdf(z: Array) -> int:
    """The smallest ESS of the ECDF at five quantiles. That of the mean can be far larger."""
    from ...models.health import ess

    cuts = np.quantile(z, [0.05, 0.25, 0.5, 0.75, 0.95])
    sizes = [ess((z <= cut).astype(float)) for cut in cuts]
    known = [size for size in sizes if np.isfinite(size)] or [len(z)]
    return max(int(min(z.size, *known)), 1)


def _at_atoms(atoms: Array, x: Array, slack: Array) -> tuple[Array, Array]:
    """Which draws lie at a point mass, and how many at each."""
    if not atoms.size:
        return np.zeros(len(x), dtype=bool), atoms
    nearest = np.searchsorted((atoms[1:] + atoms[:-1]) / 2, x)
    there = np.abs(x - atoms[nearest]) <= slack
    return there, np.bincount(nearest[there], minlength=len(atoms))


def _histogram(x: Array, view: tuple[float, float], total: int) -> tuple[Array, Array]:
    """The heights and edges of bars whose area is their share of `total` draws."""
    edges = np.linspace(*view, int(np.clip(np.sqrt(total) * 0.7, 10, 60)) + 1)
    return np.histogram(x, edges)[0] / total / np.diff(edges), edges


def _bare(ax: Axes, x: Array, reach: tuple[float, ...], *more: Any) -> Axes:
    """A histogram with nothing to set it against."""
    view = spanning([(reach[0], reach[1])])
    bars = ax.stairs(*_histogram(x, view, x.size), label="draws", **_BARS)
    ax.set(xlim=view, ylim=(0, None))
    number_axis(ax.xaxis)
    number_axis(ax.yaxis)
    legend(ax, [bars, *more])
    return ax


def _alone(drawn: Drawn, ax: Axes | None, name: Any, mass: float) -> Axes:
    """Draws with no reference: a row for each of several scalars, or a histogram of one."""
    title, count = f"{drawn.values[0].size:,} draws", drawn.main_count
    if name is None and count > 1:
        means = np.array([values.mean() for values in drawn.values[:count]])
        ax = interval_rows(ax, drawn.names[:count], means, lambda j: drawn.eti(j, mass), mass)
        return name_axes(ax, title, with_choice(drawn.variable or "value", count))
    ax = axes(ax)
    index = 0 if name is None else index_of(name, drawn.names)
    x = drawn.values[index]
    label = short(drawn.names[index])
    line: dict[str, Any] = {"color": BLUE, "linewidth": 6, "solid_capstyle": "butt"}
    marks = ax.plot(drawn.eti(index, mass), [0, 0], label=f"{percent(mass)} interval", **line)
    reach = np.quantile(x, [0.0005, 0.9995], method="nearest")
    return name_axes(_bare(ax, x, tuple(reach), *marks), f"{title} of {label}", label, "density")
