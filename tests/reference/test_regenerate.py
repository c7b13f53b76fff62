"""The stored figures are the ones that the script gives."""

from pathlib import Path
from runpy import run_path

import numpy as np
import pytest
from figures import rows


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    return run_path(str(Path(__file__).with_name("regenerate.py")))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["coins", "dice", "rates"])
def test_the_last_row_of_each_file(script, name):
    row = rows(name)[-1]
    blank = row | {"mean": None, "sd": None, "log_evidence": None}
    assert script["regenerated"](name, blank) == row


@pytest.mark.slow
def test_the_simulated_models(script):
    linear_models = script["linear_models"]
    for case, stored in zip(linear_models.simulated(), rows("models"), strict=True):
        assert case.items() <= stored.items()
        if case["name"] in ("distant years", "eight groups"):
            fresh = linear_models.solved(case)
            for key in ("log_evidence", "mean", "std", "quantiles"):
                assert np.array(fresh[key]) == pytest.approx(np.array(stored[key]), rel=1e-9)
