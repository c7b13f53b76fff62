"""The stored figures are the ones that the script gives."""

from pathlib import Path
from runpy import run_path

import pytest
from figures import rows


@pytest.mark.slow
@pytest.mark.parametrize("name", ["coins", "dice", "rates"])
def test_the_last_row_of_each_file(name):
    regenerated = run_path(str(Path(__file__).with_name("regenerate.py")))["regenerated"]
    row = rows(name)[-1]
    blank = row | {"mean": None, "sd": None, "log_evidence": None}
    assert regenerated(name, blank) == row
