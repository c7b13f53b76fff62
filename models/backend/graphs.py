"""Build PyTensor graphs in double precision, and without checks that cannot fail."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytensor
from pymc.logprob.utils import local_remove_check_parameter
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
