"""What every kind of posterior must offer, for each of the shared cases."""

import json
import pickle

import numpy as np
import pytest
from cases import CASES
from pytest import approx

import obverse as ob

DRAWS = 2000


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_contract(case):
    post = ob.solve(CASES[case])
    values = post.draw(DRAWS, np.random.default_rng(1))
    assert {name: drawn.shape[1:] for name, drawn in values.items()} == {
        each.name: each.shape for each in post.problem.parameters
    }
    for each in post.coordinates():
        drawn, marginal = values[each.variable][:, *each.index], each.marginal
        assert drawn.mean() == approx(
            marginal.mean(), abs=4.5 * marginal.std() / DRAWS**0.5 + 1e-12
        )
        assert drawn.std() == approx(marginal.std(), rel=0.15, abs=1e-12)
    assert np.isfinite(post.log_density({name: x[:20] for name, x in values.items()})).all()
    assert np.shape(post.ppf([0.1, 0.5, 0.9])) == (3, *np.shape(post.mean()))
    assert np.shape(post.rvs(5, 1)) == (5, *np.shape(post.mean()))
    assert json.loads(json.dumps(post.to_dict()))["mean"] == np.asarray(post.mean()).tolist()
    assert {len(column) for column in post.columns().values()} == {np.size(post.mean())}
    again = pickle.loads(pickle.dumps(post))
    assert again.log_evidence == approx(post.log_evidence, nan_ok=True)
