"""PyTensor's and Numba's disk cache may be in any state; the draws stay the same."""

import os
import subprocess
import sys

import obverse as ob

SCRIPT = """
import obverse as ob
print(ob.sample(ob.Coin(7, 3), 20, random_seed=1).posterior["theta"].to_numpy().tolist())
"""


def test_an_empty_shared_or_damaged_cache_changes_nothing(tmp_path):
    expected = ob.sample(ob.Coin(7, 3), 20, random_seed=1).posterior["theta"].to_numpy().tolist()
    environment = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={tmp_path}"}

    def run_at_once(count):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-c", SCRIPT]
        processes = [subprocess.Popen(command, env=environment, **options) for _ in range(count)]
        return [process.communicate() for process in processes]

    assert run_at_once(2) == [(f"{expected}\n", "")] * 2
    stored = list(tmp_path.rglob("*.nb[ci]"))
    assert stored
    for path in stored:
        path.write_bytes(path.read_bytes()[:100])
    assert run_at_once(1) == [(f"{expected}\n", "")]
