"""The rewrites that spare Numba's compiler keep every value."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile import Mode

from obverse.models.backend.numba_mode import NUMBA

X, ROW = np.arange(1.0, 7), np.array([1.0, 10, 100])


def rewritten_gradient(graph, x):
    mode = Mode("py", NUMBA.provided_optimizer.excluding("fusion", "cxx_only"))
    with pytensor.config.change_flags(cxx="", on_opt_error="raise"):
        function = pytensor.function([x], pt.grad(graph, x), mode=mode)
    names = {type(node.op).__name__ for node in function.maker.fgraph.apply_nodes}
    assert not names & {"Alloc", "SpecifyShape"}
    return function


@pytest.mark.parametrize(
    ("graph", "gradient"),
    [
        (lambda x: x[0] * x[-1], [6, 0, 0, 0, 0, 1]),
        (lambda x: (x[::-2] * ROW).sum() + x[1] ** 2, [0, 104, 0, 10, 0, 1]),
        (lambda x: x[1:4].sum() * x[0], [9, 1, 1, 1, 0, 0]),
        (lambda x: (x[2:].inc(x[0]) ** 2).sum(), [46, 4, 8, 10, 12, 14]),
        (lambda x: (x[2:].set(0) ** 2).sum(), [2, 4, 0, 0, 0, 0]),
    ],
)
def test_the_gradient_of_a_slice(graph, gradient):
    x = pt.tensor(dtype="float64", shape=(6,))
    function = rewritten_gradient(graph(x), x)
    assert function(X).tolist() == function(X).tolist() == gradient


def test_the_gradient_of_a_sum_of_any_shape():
    x = pt.dmatrix()
    function = rewritten_gradient((x.sum(axis=1) ** 2).sum(), x)
    assert function(X.reshape(2, 3)).tolist() == [[12] * 3, [30] * 3]
