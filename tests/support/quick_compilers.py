"""Spare PyTensor some work that it repeats. What it computes stays the same.

The shares are of the suite's time on PyMC 5 with empty caches, by py-spy.
"""

from functools import cache

import pytensor
from pytensor.link.c.op import ExternalCOp
from pytensor.link.numba.dispatch import basic as dispatch
from pytensor.scalar import ScalarOp


def share_scalar_kernels():
    """PyTensor makes a Numba function for each `+` of a graph, and loads each from disk anew.

    One for each operation and type takes a tenth to a fifth off the compiling of a model.
    """
    original, kernels = dispatch.numba_funcify_ensure_cache, {}

    def shared(op, *arguments, node=None, **options):
        if not (isinstance(op, ScalarOp) and pytensor.config.numba__cache):
            return original(op, *arguments, node=node, **options)
        key = op, *(each.type for each in node.inputs)
        if key not in kernels:
            kernels[key] = dispatch.numba_funcify_and_cache_key(
                op, *arguments, node=node, **options
            )
        return kernels[key]

    dispatch.numba_funcify_ensure_cache = shared


def read_c_files_once():
    """Every broadcast in a graph reads and parses the same file of C: over 1% of the time."""
    original = ExternalCOp.load_c_code

    @cache
    def read(kind, files):
        blank = object.__new__(kind)
        blank.func_codes, blank.code_sections = [], {}
        original(blank, files)
        return vars(blank)

    ExternalCOp.load_c_code = lambda op, files: vars(op).update(read(type(op), tuple(files)))
