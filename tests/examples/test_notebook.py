"""The notebook runs from top to bottom, and what its text says is so."""

import json
import math
from pathlib import Path

import pytest

NOTEBOOK = Path(__file__).parents[2] / "examples" / "first_toss.ipynb"


@pytest.mark.slow
def test_from_the_first_toss_to_a_comparison():
    from matplotlib import pyplot

    names, pictures = {}, 0
    for cell in json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec(compile("".join(cell["source"]), f"{NOTEBOOK.name}#{cell['id']}", "exec"), names)
            for number in pyplot.get_fignums():
                pyplot.figure(number).draw_without_rendering()
                pictures += 1
            pyplot.close("all")
    assert pictures == 8
    assert names["post"].mean() == pytest.approx(8 / 12)
    assert names["result"].verdict == "agree"
    # A uniform prior gives each of the 11 counts of heads the same probability.
    assert names["ranking"].bayes_factor("fair", "biased") == pytest.approx(
        11 * math.comb(10, 7) / 2**10
    )
    assert names["later"].best == "biased"
