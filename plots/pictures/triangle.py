"""A die of three faces on its triangle."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ...analytic.counts import DiePosterior
from ...analytic.numerics.special import log
from ...analytic.simplex.joint import SimplexMixture
from ...display import Unit, percent
from ...problems import Array
from ..canvas.curves import window
from ..canvas.style import BLUE, GREY, ORANGE, RED, SMALL, axes, ink, message, name_axes
from ..canvas.text import literal, short
from ..canvas.ticks import ROUND
from ..subjects import impossible, solved, unsuited

MASSES = (0.95, 0.8, 0.5)
_CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
_CELLS = 120
"""Along each side of the grid."""
_DRAWS = 20_000
_ZOOM = 0.23
"""A posterior that fits in a triangle with sides shorter than this is shown in that one."""


def has_triangle(post: Any) -> bool:
    """Whether this is the posterior of a die of three faces."""
    return isinstance(post, DiePosterior) and len(post.problem.faces) == 3


def triangle(result: Any, ax: Axes | None = None) -> Axes:
    """Draw the joint posterior of three faces, as regions that hold 50%, 80% and 95% of it.

    Each corner is a die that always shows one face. With no data, the picture is of the prior.

    Parameters
    ----------
    result
        A die of three faces, its posterior, or a check.

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If `result` is not about a die of three faces.

    Examples
    --------
    >>> import obverse as ob
    >>> triangle(ob.Die({"win": 9, "draw": 4, "loss": 5})).get_title()
    'Die: 18 rolls of 3 faces.'
    """
    post: Any = solved(result, "triangle")
    if not has_triangle(post):
        raise unsuited("triangle", "a die of three faces", post)
    ax = axes(ax, 4.6)
    if sentence := impossible(post):
        return message(ax, sentence)
    # Point masses may hold nearly everything, but the regions of the rest must be in view too.
    rest = _without_atoms(post.joint)
    least = _least_shown([post.joint, rest] if rest else [post.joint])

    def at(theta: Any) -> Array:
        """From the faces' probabilities to (x, y), as barycentric coordinates."""
        return np.asarray(((theta - least) / (1 - least.sum()) @ _CORNERS).T)

    _frame(ax, post.problem.faces, least)
    of_what = " of the rest" if post.joint.atoms else ""
    handles = _regions(ax, rest, least, of_what) if rest else []
    for theta, log_mass in sorted(post.joint.atoms.items(), key=lambda atom: -atom[1])[:3]:
        if (np.array(theta) >= least).all():
            label = f"P = {np.exp(log_mass):.3g}"
            handles += ax.plot(*at(np.array(theta)), "s", color=ORANGE, label=label, zorder=3)
    for label, theta, marker, color in [
        ("mean", post.mean(), "o", ink()),
        ("observed", post.mle, "x", RED),
        ("fair", np.full(3, 1 / 3), "+", GREY),
    ]:
        if theta is not None and (theta >= least).all():
            handles += ax.plot(*at(theta), marker, color=color, ms=6, label=label, zorder=4)
    ax.legend(handles=handles, loc="upper left", fontsize=SMALL, frameon=False, borderaxespad=0)
    return name_axes(ax, post.problem.describe_data(), "")


def _without_atoms(joint: SimplexMixture) -> SimplexMixture | None:
    if not (joint.atoms and joint.densities):
        return joint if joint.densities else None
    log_weights, parts = zip(*joint.densities, strict=True)
    return SimplexMixture(np.array(log_weights), parts)


def _least_shown(joints: list[SimplexMixture]) -> Array:
    """The least probability of each face that the triangle shows: 0, unless it is enlarged."""
    least = np.min([[window(face)[0] for face in joint.marginals] for joint in joints], axis=0)
    side = 1 - least.sum()
    return np.maximum(least - 0.1 * side, 0) if 1e-9 < side < _ZOOM else np.zeros(3)


def _frame(ax: Axes, faces: list[str], least: Array) -> None:
    """The triangle, and for each face the lines along which its probability is constant."""
    size = 1 - least.sum()
    ax.fill(*_CORNERS.T, fill=False, edgecolor=ink(), linewidth=1)
    for k, corner in enumerate(_CORNERS):
        first, second = _CORNERS[(k + 1) % 3], _CORNERS[(k + 2) % 3]
        ticks = MaxNLocator(5, steps=ROUND).tick_values(least[k], least[k] + size)
        for tick, share in zip(ticks, (np.array(ticks) - least[k]) / size, strict=True):
            if 0.05 < share < 0.95:
                ends = share * corner + (1 - share) * np.array([first, second])
                ax.plot(*ends.T, color=GREY, linewidth=0.5, alpha=0.4, zorder=1)
                # The figure continues its line, past the side that leads to the face's corner.
                x, y = ends[1] + 0.05 * (second - first)
                side = ("right", "center", "left")[k]
                text = f"{Unit.PROPORTION.factor * tick:.10g}{Unit.PROPORTION.suffix}"
                ax.text(x, y, text, ha=side, va="center", size=SMALL - 1, color=GREY)
        x, y = corner + np.array([[-0.02, -0.09], [0.02, -0.09], [0, 0.05]])[k]
        literal([ax.text(x, y, short(faces[k], 18), ha="center", va="center")])
    ax.set(xlim=(-0.35, 1.25), ylim=(-0.14, 0.97), aspect="equal")
    ax.set_axis_off()


def _regions(ax: Axes, joint: SimplexMixture, least: Array, of_what: str) -> list[Any]:
    """Shade the regions of highest density."""
    # The density is taken at the centres of the upright cells of a triangular grid.
    i, j = np.triu_indices(_CELLS)
    shares = (np.column_stack([i, j - i, _CELLS - 1 - j]) + 1 / 3) / _CELLS
    log_density = joint.log_density(np.log(least + (1 - least.sum()) * shares))
    height = np.exp(log_density - log_density.max())
    if height.min() > 1 - 1e-6:
        ax.fill(*_CORNERS.T, color=BLUE, alpha=0.2, linewidth=0)
        return [Patch(color=BLUE, alpha=0.2, linewidth=0, label="flat")]
    # Draws weigh a pole at an edge rightly, which the grid cannot.
    heights = joint.log_density(log(joint.rvs(_DRAWS, random_seed=0))) - log_density.max()
    levels = np.exp(np.quantile(heights.clip(-700, 0), 1 - np.array(MASSES)))
    colors = [to_rgba(BLUE, alpha) for alpha in (0.18, 0.38, 0.62)]
    levels = levels * (1 + 1e-9 * np.arange(3))  # Levels must differ, even under a sharp peak.
    x, y = (shares @ _CORNERS).T
    ax.tricontourf(x, y, height, levels=[*levels, 2], colors=colors, zorder=2)
    labels = [f"{percent(mass)}{of_what}" for mass in MASSES]
    return [Patch(facecolor=c, label=label) for c, label in zip(colors, labels, strict=True)][::-1]
