"""What an integral aims for, and what it may cost."""

import math

from .integrand import Integrand
from .lattice.refinement import Accuracy
from .rounding import MAX_WORK

MAX_SCALARS = 4
"""Each scalar multiplies the nodes by about ten, so a fifth would typically need more than
`_MAX_NODES`."""
MAX_NUMBERS = 50_000_000
"""Nodes × states × scalars, whose moments are all kept: 800 MB."""

_TOLERANCES = (4e-8, 4e-8, 4e-8, 4e-6, 4e-6)
"""The defaults, with no scalar up to four. A quantile may be off by 2.5 times as much, in sd."""
_TYPICAL_NODES = (1, 500, 5000, 30_000, 300_000)
"""At those tolerances, the search included."""
_MAX_NODES = (1, 8000, 250_000, 2_000_000, 2_000_000)
"""A density that needs more nodes than these is taken not to be smooth. Two million nodes of a
small mixture take 40 s."""
_MAX_NODES_BEFORE_PLANE = 40_000
"""The same where adaptive quadrature of the plane can take over. It keeps a lattice that fails to a
small share of that work."""
_PLANE_NODES = 300_000
"""About how many evaluations adaptive quadrature of the plane takes."""


def affordable(integrand: Integrand, tolerance: float | None = None) -> bool:
    """Whether a typical number of nodes fits within the limits on time and memory."""
    return max_nodes(integrand) >= typical_nodes(accuracy_for(integrand, tolerance))


def accuracy_for(integrand: Integrand, tolerance: float | None) -> Accuracy:
    """The limits for this tolerance, or for the default one."""
    size = len(integrand.names)
    return Accuracy(tolerance or _TOLERANCES[size], size)


def typical_nodes(accuracy: Accuracy) -> float:
    """Along each axis, the nodes grow in proportion to the digits that are asked for."""
    digits = math.log(accuracy.tolerance) / math.log(_TOLERANCES[accuracy.size])
    return float(_TYPICAL_NODES[accuracy.size] * digits**accuracy.size)


def max_nodes(integrand: Integrand) -> int:
    """The most nodes that a lattice may have."""
    most = _MAX_NODES_BEFORE_PLANE if suits_plane(integrand) else _MAX_NODES[len(integrand.names)]
    return int(min(MAX_WORK / integrand.cost, MAX_NUMBERS / integrand.node_size, most))


def suits_plane(integrand: Integrand) -> bool:
    """Whether adaptive quadrature of the plane can take over from a lattice."""
    alone = len(integrand.names) == 2 and integrand.node_size == 1
    return alone and integrand.cost * _PLANE_NODES <= MAX_WORK
