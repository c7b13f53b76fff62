"""Evaluate a PyTensor graph with NumPy, where compiling it would cost more than it saved."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import local_remove_check_parameter
from pytensor.compile import Mode
from pytensor.graph import rewrite_graph
from pytensor.graph.rewriting.basic import in2out

from .quiet import quiet


@contextmanager
def in_doubles() -> Iterator[None]:
    """Build graphs in which PyMC 5's own constants, such as √2, are not single precision."""
    with quiet(), pytensor.config.change_flags(cast_policy="numpy+floatX", floatX="float64"):
        yield


def without_checks(graph: Any) -> Any:
    """Drop PyMC's checks on parameters, which the problem's records have already made."""
    return rewrite_graph(graph, include=(), custom_rewrite=in2out(local_remove_check_parameter))


def interpreted(inputs: list[Any], outputs: Any) -> Callable[..., Any]:
    """A function that runs the graph with NumPy."""
    mode = Mode("py", "fast_compile").including("local_log_sum_exp")
    function = pytensor.function(inputs, outputs, mode=mode, on_unused_input="ignore")

    def evaluate(*values: Any) -> Any:
        with quiet():
            return function(*values)

    return evaluate


@lru_cache(maxsize=128)
def evaluator(graph: Callable[..., Any], ranks: tuple[int, ...]) -> Callable[..., Any]:
    """`graph` as a function of arrays with these numbers of dimensions."""
    with in_doubles():
        inputs = [pt.tensor(dtype="float64", shape=(None,) * rank) for rank in ranks]
        return interpreted(inputs, without_checks(graph(*inputs)))
