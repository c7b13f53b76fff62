"""PyTensor's and Numba's disk cache may be in any state; a compiled density stays the same."""

import os
import subprocess
import sys

SCRIPT = """
import numpy as np
from obverse.models.compiled import Density

def graph(z, data, prior):
    return data * z**2 + prior

print(Density(graph, np.array([[2.0]]), np.array([[1.0]]))(np.array([[3.0]])))
"""


def test_an_empty_shared_or_damaged_cache_changes_nothing(tmp_path):
    environment = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={tmp_path}"}

    def run_at_once(count):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-c", SCRIPT]
        processes = [subprocess.Popen(command, env=environment, **options) for _ in range(count)]
        return [process.communicate() for process in processes]

    assert run_at_once(2) == [("[[19.]]\n", "")] * 2
    stored = list(tmp_path.rglob("*.nb[ci]"))
    assert stored
    for path in stored:
        path.write_bytes(path.read_bytes()[:100])
    assert run_at_once(1) == [("[[19.]]\n", "")]
