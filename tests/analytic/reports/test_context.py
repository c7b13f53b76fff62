"""Calls inside a `with model:` block."""

import pymc as pm
import pytest

import obverse as ob


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_enclosing_model_is_used_and_left_as_it_was():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), 1, observed=[1.0])
        assert ob.check(samples=ob.sample(random_seed=1)).verdict == "agree"
        assert ob.calibrate(simulations=10, draws=100, random_seed=1).problem.names == ["mu"]
        assert list(ob.build_model(ob.Coin(7, 3)).named_vars) == ["theta", "heads"]
    assert list(model.named_vars) == ["mu", "y"]


def test_there_is_no_model_outside_a_block():
    with pytest.raises(ob.InputError, match="inside `with model:`"):
        ob.solve()
