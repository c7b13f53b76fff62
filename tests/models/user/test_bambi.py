"""A Bambi model, in the terms that Bambi reports."""

import numpy as np
import pandas as pd
import pytest

import obverse as ob
from obverse.models.user import as_problem

bmb = pytest.importorskip("bambi")
pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)
DATA = pd.DataFrame({"x": RNG.uniform(18, 22, 36), "g": [*"abcdef"] * 6, "arm": [*"uvw"] * 12})
DATA["arm"] = RNG.permutation(DATA["arm"])
DATA["y"] = 1 + 0.5 * DATA["x"] + np.tile(RNG.normal(size=6), 6) + RNG.normal(size=36)
DATA["won"] = RNG.integers(2, size=36)
DATA["grade"] = pd.Categorical(RNG.choice([*"lmh"], 36), [*"lmh"], ordered=True)


def intercept(name, **numbers):
    return {"priors": {"Intercept": bmb.Prior(name, **numbers)}}


MODELS = {
    "slopes by group": ("y ~ x + arm + (x|g)", {}),
    "effects with several columns": ("won ~ x + (0 + arm|g)", {"family": "bernoulli"}),
    "centred effects": ("y ~ x + (1|g)", {"noncentered": False, "center_predictors": False}),
    "no intercept": ("y ~ 0 + arm + x", {}),
    "a model for sigma": (bmb.Formula("y ~ x", "sigma ~ arm"), {}),
    "categories": ("grade ~ x + arm", {"family": "categorical"}),
    "thresholds": ("grade ~ arm", {"family": "cumulative"}),
    "a Student-t intercept": ("y ~ x", intercept("StudentT", nu=3, mu=10, sigma=2)),
    "a positive intercept": ("y ~ x", intercept("HalfNormal", sigma=10)),
    "a flat intercept": ("y ~ x", intercept("Flat")),
}


def as_bambi_reports(model, values):
    """Bambi's own last step in a fit, on these draws of its PyMC model."""
    problem = as_problem(model.backend.model)
    derived = problem.deterministics(problem.join(values), problem.deterministic_shapes)
    reported = {name: x for name, x in derived.items() if "__obs__" not in problem.dims[name]}
    idata = problem.to_idata({name: x[None] for name, x in (values | reported).items()}, {})
    return model.backend._clean_results(idata, omit_offsets=True, include_response_params=False)


@pytest.mark.parametrize(("formula", "options"), MODELS.values(), ids=MODELS)
def test_the_density_is_bambis_at_the_values_that_it_reports(formula, options):
    model = bmb.Model(formula, DATA, **options)
    model.build()
    bare = as_problem(model.backend.model)
    points = bare.constrain(np.random.default_rng(1).uniform(-0.5, 0.5, (3, bare.dimension)))
    values = bare.split(points)
    posterior = as_bambi_reports(model, values).posterior

    problem = as_problem(model)
    assert {*problem.shapes} == {*posterior.data_vars}
    dims = {name: problem.dims_of(name, len(shape)) for name, shape in problem.shapes.items()}
    reported = {name: posterior[name][0].transpose("draw", *dims[name]).data for name in dims}
    # An effect is its offset times sigma, and that is the only Jacobian.
    scales = [reported[n.removesuffix("_offset")] / x for n, x in values.items() if "_offset" in n]
    log_jacobian = sum(np.log(scale).reshape(3, -1).sum(axis=1) for scale in scales)
    expected = bare.log_joint(points) - log_jacobian
    assert problem.log_joint(problem.join(reported)) == pytest.approx(expected, rel=1e-6)


@pytest.fixture(scope="module")
def mixed():
    model = bmb.Model("y ~ x + (1|g)", DATA)
    model.set_alias({"Intercept": "base"})
    model.build()
    return model


@pytest.fixture(scope="module")
def right_draws(mixed):
    """Exact draws of Bambi's own PyMC model, as its fit would report them."""
    bare = ob.solve(mixed.backend.model)
    return as_bambi_reports(mixed, bare.draw(2000, np.random.default_rng(1)))


def test_the_evidence_is_the_same_and_the_names_are_bambis(mixed):
    post = ob.solve(mixed)
    assert post.log_evidence == pytest.approx(ob.solve(mixed.backend.model).log_evidence, abs=1e-6)
    assert {*post.names} == {"sigma", "base", "x", "1|g_sigma", *(f"1|g[{g}]" for g in "abcdef")}


def test_bambis_draws_agree_and_a_fault_is_named_in_its_terms(mixed, right_draws):
    assert ob.check(mixed, samples=right_draws).verdict == "agree"
    wrong = right_draws.posterior["1|g"].copy()
    wrong[..., 2] += 0.3
    result = ob.check(mixed, samples={**right_draws.posterior.data_vars, "1|g": wrong})
    assert result.verdict == "disagree"
    assert "1|g[c]" in result.reason


def test_bambis_draws_are_refused_for_its_bare_model(mixed, right_draws):
    unlabelled = {name: x.data for name, x in right_draws.posterior.data_vars.items()}
    for draws in (right_draws, unlabelled):
        with pytest.raises(ValueError, match=r"Pass the bambi\.Model itself"):
            ob.check(mixed.backend.model, samples=draws)
    own = ob.solve(mixed.backend.model).sample(500, random_seed=1)
    assert ob.check(mixed.backend.model, samples=own).verdict == "agree"


def test_our_own_nuts_samples_it():
    # Under Bambi's wide default, the sd of six groups has a tail in which chains get stuck.
    effects = bmb.Prior("Normal", mu=0, sigma=bmb.Prior("Gamma", alpha=20, beta=20))
    model = bmb.Model("y ~ x + (1|g)", DATA, priors={"1|g": effects})
    ob.assert_agrees(model, random_seed=1)


def test_a_model_is_not_built_by_being_read_and_new_priors_are_seen():
    model = bmb.Model("y ~ x", DATA)
    before = ob.solve(model).marginal("x").mean()
    assert not model.built
    model.set_priors({"x": bmb.Prior("Normal", mu=-3, sigma=0.001)})
    assert (before, ob.solve(model).marginal("x").mean()) == pytest.approx((0.5, -3), abs=0.5)


def test_formulas_are_compared():
    models = {formula: bmb.Model(formula, DATA) for formula in ("y ~ 1", "y ~ x")}
    ranking = ob.compare(models, sampled=False)
    bare = [(model.build(), ob.solve(model.backend.model))[1] for model in models.values()]
    found = [entry.log_evidence.value for entry in ranking.entries]
    assert found == pytest.approx([each.log_evidence for each in bare], abs=1e-6)
