"""Spare PyTensor some work that it repeats. What it computes stays the same.

The shares are of the suite's time on PyMC 5 with empty caches, by py-spy.
"""

from functools import cache

import numpy as np
import pytensor
from pytensor.link.c.op import ExternalCOp
from pytensor.link.numba.dispatch import basic as dispatch
from pytensor.scalar import ScalarOp
from pytensor.tensor import TensorConstant


def share_kernels():
    """PyTensor makes a Numba function for each node of a graph, and loads each from disk anew.

    One for each operation and type takes a tenth to a fifth off the compiling of a model.
    """
    original, kernels = dispatch.numba_funcify_ensure_cache, {}

    def shared(op, *arguments, node=None, **options):
        if node is None or not pytensor.config.numba__cache:
            return original(op, *arguments, node=node, **options)
        # A scalar operation is quicker to compile than to store.
        make = dispatch.numba_funcify_and_cache_key if isinstance(op, ScalarOp) else original
        kernel, key = make(op, *arguments, node=node, **options)
        if key is not None:
            kernel = kernels.setdefault((key, *(each.type for each in node.inputs)), kernel)
        return kernel, key

    dispatch.numba_funcify_ensure_cache = shared


def compare_constants_plainly():
    """Rewrites compare constants as masked arrays, in case of a NaN: over 1% of the time."""
    original = TensorConstant.signature

    def signature(constant):
        found = original(constant)
        with np.errstate(all="ignore"):
            total = constant.data.sum()
        if np.isfinite(total):
            found._no_nan, found.has_nan, found._sum = constant.data, False, total
        return found

    TensorConstant.signature = signature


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
