"""PyMC's distributions, one by one. benchmarks/distributions.py solves every case."""

import pymc as pm
import pytest
from every_distribution import CASES, NOT_DISTRIBUTIONS, ROLES, build, check

from obverse.models.user.structure.families import is_known, parts

WRITTEN_BY_THE_USER = {"CustomDist", "DensityDist", "Simulator"}


def test_every_distribution_that_pymc_exports_has_a_case():
    assert set(pm.distributions.__all__) - NOT_DISTRIBUTIONS <= set(CASES)


@pytest.mark.slow
def test_each_is_known_by_its_class():
    unknown = set()
    for name in {name for name, _ in ROLES}:
        model = build(name, "likelihood")
        if not all(map(is_known, parts(model["y"], model.basic_RVs))):
            unknown.add(name)
    assert unknown == WRITTEN_BY_THE_USER


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "role"),
    [("Censored", "likelihood"), ("HurdlePoisson", "prior"), ("Simulator", "likelihood")],
)
def test_it_matches_quadrature_or_is_refused(name, role):
    assert check(name, role)
