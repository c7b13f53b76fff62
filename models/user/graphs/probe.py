"""The shape or the value of any variable of a graph, at one point, computed only on demand."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import toposort
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.shape import Shape, Shape_i

from ....problems import Array


class GraphAtPoint:
    """A graph with a value for each of its inputs."""

    def __init__(self, outputs: Sequence[Any], point: Mapping[Any, Array]) -> None:
        self._values: dict[Any, Any] = dict(point)
        self._shapes: dict[Any, tuple[int, ...]] = {}
        self.nodes = list(toposort(outputs))
        self.varying = set(point)
        """The variables whose value changes with the inputs. A shape never does."""
        for node in self.nodes:
            reads_inputs = not self.varying.isdisjoint(node.inputs)
            if reads_inputs and not isinstance(node.op, Shape | Shape_i):
                self.varying.update(node.outputs)

    def shape(self, variable: Any) -> tuple[int, ...]:
        """The variable's shape, without evaluating it if that can be avoided."""
        if variable not in self._shapes:
            declared = getattr(variable.type, "shape", ())
            node = variable.owner
            if None not in declared:
                found = declared
            elif node and isinstance(node.op, Elemwise):
                found = np.broadcast_shapes(*map(self.shape, node.inputs))
            else:
                found = self.value(variable).shape
            self._shapes[variable] = found
        return self._shapes[variable]

    def value(self, variable: Any) -> Any:
        """The variable's value."""
        if isinstance(variable, Constant):
            return variable.data
        for node in toposort([variable], blockers=list(self._values)):
            inputs = [self._values.get(each, getattr(each, "data", None)) for each in node.inputs]
            self._values.update(zip(node.outputs, perform(node, inputs), strict=True))
        return self._values[variable]


def perform(node: Any, inputs: list[Any]) -> list[Any]:
    """The node's operation on these values, by its own Python code."""
    storage: list[list[Any]] = [[None] for _ in node.outputs]
    node.op.perform(node, inputs, storage)
    return [cell[0] for cell in storage]
