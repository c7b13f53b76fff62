"""Draws that version 0.1.0 wrote with `obverse sample --output` still open, whole."""

import gzip
from pathlib import Path

import pytest

import obverse as ob
from obverse.tables.draws import read_draws


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("spike", ob.Coin(7, 3, "0.5*fair + 0.5*uniform")),
        ("die", ob.Die({"green": 9, "red": 3, "blue": 4})),
    ],
)
def test_format_1(name, problem, tmp_path):
    stored = Path(__file__).parent / "format_1" / f"{name}.nc.gz"
    path = tmp_path / "draws.nc"
    path.write_bytes(gzip.decompress(stored.read_bytes()))
    assert read_draws(path).variables["theta"].shape[:2] == (2, 600)
    assert ob.check(problem, samples=path).verdict == "agree"
