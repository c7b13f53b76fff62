"""A user's Python function as a PyTensor operation, with a gradient by finite differences.

An inexact gradient only slows NUTS: its draws stay right as long as the density is.
"""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Apply, Op
from pytensor.graph.replace import _vectorize_node

from ...problems import Array, LogDensity


class BlackBox(Op):  # type: ignore[misc]
    """A `LogDensity` at each θ, or its slope there."""

    __props__ = ("prior", "slope")

    def __init__(self, prior: LogDensity, slope: bool = False) -> None:
        self.prior, self.slope = prior, slope

    def make_node(self, theta: Any) -> Any:
        theta = pt.as_tensor(theta).astype("float64")
        return Apply(self, [theta], [theta.type()])

    def perform(self, node: Any, inputs: list[Array], outputs: list[list[Array]]) -> None:
        theta = np.asarray(inputs[0])
        if not self.slope:
            outputs[0][0] = self._inside(theta)
            return
        # The step is a share of the distance to the nearer bound, where the density may be steep.
        step = 1e-7 * np.minimum(theta - self.prior.lower, self.prior.upper - theta)
        step = np.maximum(step, np.spacing(theta))
        before, after = self._inside(np.stack([theta - step, theta + step]))
        with np.errstate(all="ignore"):
            slope = (after - before) / (2 * step)
        outputs[0][0] = np.where(np.isfinite(slope), slope, 0.0)

    def pullback(self, inputs: list[Any], outputs: list[Any], gradients: list[Any]) -> list[Any]:
        return [gradients[0] * BlackBox(self.prior, slope=True)(inputs[0])]

    L_op = pullback  # This is its name before PyTensor 3.

    def _inside(self, theta: Array) -> Array:
        inside = (self.prior.lower < theta) & (theta < self.prior.upper)
        values = np.full(theta.shape, -np.inf)
        if inside.any():
            values[inside] = self.prior.unchecked(theta[inside])
        return values


@_vectorize_node.register(BlackBox)  # type: ignore[untyped-decorator]
def _elementwise(op: BlackBox, node: Any, theta: Any) -> Any:
    return op.make_node(theta)
