"""Draws against the exact posterior."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtr

from ..analytic.distributions.marginal import Marginal
from ..analytic.distributions.scores import Observed
from ..analytic.posterior import Coordinate
from ..display import percent
from ..problems import Array
from ..problems import validation as valid
from ..problems.coin import counted
from .curves import Canvas, Curve, spanning, window
from .drawn import Drawn
from .rows import interval_rows, with_choice
from .style import BLUE, GREY, ORANGE, RED, axes, legend, message, name_axes, number_axis
from .subjects import position, unsuited
from .text import short
from .uniformity import binomial_band

if TYPE_CHECKING:
    from ..comparisons.check_result import Check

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

    Examples
    --------
    >>> import obverse as ob
    >>> x = np.random.default_rng(1).beta(8, 4, size=(4, 1000))
    >>> draws(ob.check(ob.Coin(heads=7, tails=3), samples=x)).get_title()
    '4,000 draws of theta'
    """
    if drawn := result if isinstance(result, Drawn) else Drawn.of(result):
        return _alone(drawn, ax, name, valid.share("mass", mass))
    _, coordinate, observed, which = _chosen(result, name, "draws")
    ax, exact, finite = axes(ax), coordinate.marginal, np.isfinite(observed.values)
    x, slack, total = observed.values[finite], observed.slack[finite], finite.size
    if not x.size:
        return message(ax, f"Every draw of {which} is NaN or infinite.")
    reach = tuple(np.quantile(x, [0.005, 0.995], method="nearest").clip(-1e100, 1e100))
    is_rate = isinstance(exact, Marginal) and reach[0] >= 0 and reach[1] <= 1
    view = spanning([window(exact), reach], rate=is_rate)
    curve = Curve.of(exact, view)
    at_atom, shares = _at_atoms(curve.values, x, slack)
    heights, edges = _histogram(x[~at_atom], view, total)
    canvas = Canvas.around(ax, view, [curve], least=heights.max())
    handles: list[Any] = (
        [ax.stairs(heights, edges, label="draws", **_BARS)] if heights.any() else []
    )
    if shares.size:
        y = shares / total * canvas.top / canvas.most
        ax.set_ylim(0, max(ax.get_ylim()[1], 1.05 * y.max()))
        handles += ax.plot(curve.values, y, "x", color=RED, ms=9, zorder=4, label="share of draws")
    handles.append(canvas.draw(curve, "exact posterior", color=BLUE, linewidth=2))
    canvas.annotate(curve)
    legend(ax, handles)
    unseen = total - int(np.count_nonzero((view[0] <= x) & (x <= view[1])))
    label = _name(coordinate) + f" ({counted(unseen, 'draw')} off the axis)" * (unseen > 0)
    return name_axes(ax, f"{total:,} draws of {which}", label, canvas.quantity)


def ecdf(result: "Check", ax: Axes | None = None, *, name: Any = None) -> Axes:
    """Draw the draws' empirical CDF minus the exact CDF, with a band for right draws.

    At each level u, ESS × ECDF is taken as Binomial(ESS, u). The check's `alpha` is shared
    among all the levels and parameters, so the band holds for the whole of every curve.

    Parameters
    ----------
    name
        A face, group or parameter. By default, the one whose draws fit worst.

    Examples
    --------
    >>> import obverse as ob
    >>> x = np.random.default_rng(1).beta(8, 4, size=(4, 1000))
    >>> ecdf(ob.check(ob.Coin(heads=7, tails=3), samples=x)).get_ylabel()
    'ECDF − exact CDF'
    """
    index, coordinate, observed, which = _chosen(result, name, "ecdf")
    ax = axes(ax)
    if not np.isfinite(observed.values).all():
        return message(ax, f"Some draws of {which} are NaN or infinite, so they have no ECDF.")
    assert result.posterior
    z = _scores(result, index, coordinate, observed)
    effective, gap = _effective(z), _gap(z)
    level = result.alpha / len(LEVELS) / len(result.posterior.coordinates())
    low, high = (end / effective - LEVELS for end in binomial_band(effective, LEVELS, level))
    u, about = np.linspace(0, 1, len(LEVELS) + 2), f"{percent(1 - result.alpha)} band"
    band = ax.fill_between(u, np.pad(low, 1), np.pad(high, 1), color=GREY, alpha=0.2, linewidth=0)
    band.set_label(f"{about}, ESS {effective:,}" + ": too few to tell" * (effective < 100))
    ax.axhline(0, color=GREY, linewidth=0.8)
    handles = [*ax.plot(u, np.pad(gap, 1), color=BLUE, linewidth=1.8, label="draws"), band]
    if (outside := (gap < low - 1e-12) | (gap > high + 1e-12)).any():
        handles += ax.plot(LEVELS[outside], gap[outside], "x", color=RED, ms=4, label="outside")
    reach = 1.05 * np.abs([low, high, gap]).max()
    ax.set(xlim=(0, 1), ylim=(-reach, reach))
    number_axis(ax.yaxis)
    legend(ax, handles)
    x, slack, exact = observed.values, observed.slack, coordinate.marginal
    stray = int(np.count_nonzero((x + slack < exact.lower) | (x - slack > exact.upper)))
    label = "exact CDF" + f" ({counted(stray, 'draw')} outside the support)" * (stray > 0)
    return name_axes(ax, f"ECDF of {which}", label, "ECDF − exact CDF")


def _chosen(result: Any, name: Any, picture: str) -> tuple[int, Coordinate, Observed, str]:
    """The coordinate to draw, with its position, its draws, and words for it."""
    from ..comparisons.check_result import Check

    if not (isinstance(result, Check) and result.posterior and result.samples):
        raise unsuited(picture, "a check with draws and an exact posterior", result)
    coordinates, samples = result.posterior.coordinates(), result.samples

    def misfit(index: int) -> float:
        observed = samples.of(coordinates[index])
        if not np.isfinite(observed.values).all():
            return np.inf
        gap = _gap(_scores(result, index, coordinates[index], observed))
        return float(np.abs(gap / np.sqrt(LEVELS * (1 - LEVELS))).max())

    if name is not None or len(coordinates) == 1:
        index = 0 if name is None else position(name, [c.label for c in coordinates])
        which = _name(coordinates[index])
    else:
        index = max(range(len(coordinates)), key=misfit)
        which = f"{_name(coordinates[index])}, the worst fit of {len(coordinates):,}"
    return index, coordinates[index], samples.of(coordinates[index]), which


def _name(coordinate: Coordinate) -> str:
    label = short(coordinate.label)
    return f"θ[{label}]" if coordinate.variable == "theta" and coordinate.index else label


def _scores(check: "Check", index: int, coordinate: Coordinate, observed: Observed) -> Array:
    """Normal scores, which spread the draws at a point mass evenly over its share of the CDF."""
    if check.draws and check.draws.scores:
        return check.draws.scores[index]
    return coordinate.marginal.score(observed, np.random.default_rng(check.random_seed)).z


def _gap(z: Array) -> Array:
    return np.asarray(np.searchsorted(np.sort(ndtr(z), axis=None), LEVELS) / z.size - LEVELS)


def _effective(z: Array) -> int:
    """The smallest ESS of the ECDF at five quantiles. That of the mean can be far larger."""
    from ..models.diagnostics import ess

    sizes = [ess((z <= cut) * 1.0) for cut in np.quantile(z, [0.05, 0.25, 0.5, 0.75, 0.95])]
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
    edges = np.linspace(*view, int(np.clip(np.sqrt(total) * 0.7, 10, 60)) + 1)
    return np.histogram(x, edges)[0] / total / np.diff(edges), edges


def _alone(drawn: Drawn, ax: Axes | None, name: Any, mass: float) -> Axes:
    title = f"{drawn.values[0].size:,} draws"
    if name is None and drawn.rates > 1:
        means = np.array([values.mean() for values in drawn.values[: drawn.rates]])
        ax = interval_rows(ax, drawn.labels, means, lambda j: drawn.eti(j, mass), mass)
        return name_axes(ax, title, with_choice("θ", drawn.rates))
    ax, index = axes(ax), 0 if name is None else position(name, drawn.names)
    x, label = drawn.values[index], short(drawn.names[index])
    view = spanning([(x.min(), x.max())], rate=x.min() >= 0 and x.max() <= 1)
    handles: list[Any] = [ax.stairs(*_histogram(x, view, x.size), label="draws", **_BARS)]
    line: dict[str, Any] = {"color": BLUE, "linewidth": 6, "solid_capstyle": "butt"}
    handles += ax.plot(drawn.eti(index, mass), [0, 0], label=f"{percent(mass)} interval", **line)
    ax.set(xlim=view, ylim=(0, None))
    number_axis(ax.xaxis)
    number_axis(ax.yaxis)
    legend(ax, handles)
    return name_axes(ax, f"{title} of {label}", label, "density")
