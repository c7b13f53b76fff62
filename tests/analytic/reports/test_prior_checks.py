"""A model's prior: what it predicts, and whether it matters."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
from matplotlib.figure import Figure
from scipy import stats

import obverse as ob

pytestmark = pytest.mark.slow

PRIOR_SDS = np.array([100, 0.5, 0.02])
"""Beside an observation of 3 ± 1: vague, at odds with it, and overwhelming."""


@pytest.fixture(scope="module")
def post():
    with pm.Model():
        mu = pm.Normal("mu", 0, PRIOR_SDS)
        pm.Deterministic("total", mu.sum())
        pm.Normal("y", mu, 1, observed=[3.0, 3.0, 3.0])
        return ob.solve()


def conjugate(prior_power, data_power):
    precision = prior_power / PRIOR_SDS**2 + data_power
    return 3 * data_power / precision, precision**-0.5


@pytest.mark.parametrize("part", ["prior", "likelihood"])
def test_the_rates_of_a_conjugate_model(post, part):
    step = np.array([part == "prior", part == "likelihood"]) * 1e-4
    (low, narrow), (high, wide) = conjugate(*2.0**-step), conjugate(*2.0**step)
    found = getattr(ob.sensitivity(post), part)
    assert found.shift[:3] == pytest.approx((high - low) / 2e-4 / conjugate(1, 1)[1], abs=0.04)
    assert found.widening[:3] == pytest.approx(np.log(wide / narrow) / 2e-4, abs=0.03)
    assert 0 < found.shift_error.max() < 0.02


def test_the_diagnosis_and_the_sentence(post):
    result = ob.sensitivity(post)
    assert result.diagnoses[:3] == ["robust", "conflict", "weak data"]
    assert result.sensitive[0] == "mu[1]"
    assert "move the mean of mu[1] by about -0.7 sd" in result.sentence
    assert "The data say little about mu[2]." in result.sentence
    assert result.to_dict()["name"] == ["mu[0]", "mu[1]", "mu[2]", "total"]


@pytest.mark.filterwarnings("ignore:DataTree.ds:FutureWarning")
@pytest.mark.skipif(not hasattr(az, "psense"), reason="ArviZ has power-scaling from 1.0")
def test_arviz_moves_the_draws_as_far(post):
    from arviz_stats.psense import power_scale_dataset

    mu = post.replicates.points.reshape(4, -1, 3)
    idata = az.from_dict(
        {
            "posterior": {"mu": mu},
            "log_prior": {"mu": stats.norm.logpdf(mu, 0, PRIOR_SDS)},
            "log_likelihood": {"y": stats.norm.logpdf(3, mu)},
        }
    )
    result = ob.sensitivity(post)
    flagged = az.psense(idata, group="prior")["mu"].values > 0.05
    assert flagged.tolist() == [name in result.sensitive for name in post.names]
    scaled = power_scale_dataset(idata, "prior", [0.8, 1.25], ["chain", "draw"], None, None)
    means = scaled.mean([dim for dim in scaled.dims if dim not in ("alpha", "mu_dim_0")])
    rate = (means.sel(alpha=1.25) - means.sel(alpha=0.8)).values / np.log2(1.25 / 0.8)
    assert rate / post.std() == pytest.approx(result.prior.shift[:3], abs=0.05)


def test_only_the_named_priors_are_scaled():
    with pm.Model():
        vague, firm = pm.Normal("vague", 0, 100), pm.Normal("firm", 0, 0.5)
        pm.Normal("y", pm.math.stack([vague, firm]), 1, observed=[3.0, 3.0])
        assert ob.sensitivity(priors="vague").sentence.startswith("The prior matters little")
        with pytest.raises(ob.InputError, match=r"priors must name some of \['vague', 'firm'\]"):
            ob.sensitivity(priors=["y"])
        with pytest.raises(ob.InputError, match="strengths does not apply to a model"):
            ob.sensitivity(strengths=[1, 2])


@pytest.mark.parametrize("centred", [True, False])
def test_a_hierarchy_is_scaled_at_its_top_level(centred):
    with pm.Model():
        mu, tau = pm.Normal("mu", 0, 10, shape=1), pm.HalfNormal("tau", 10)
        effect = pm.Normal("effect", *((mu, tau) if centred else (0, 1)), shape=12)
        pm.Normal("y", effect if centred else mu + tau * effect, 0.3, observed=np.arange(12) / 4)
        result = ob.sensitivity()
    assert (result.priors, result.unscaled, result.sensitive) == (("mu", "tau"), ("effect",), [])
    assert result.sentence.endswith("The distribution of effect was not scaled.")


@pytest.mark.exhaustive
def test_the_prior_predictive_keeps_an_ordering():
    with pm.Model():
        ordered = pm.distributions.transforms.ordered
        mu = pm.Normal("mu", shape=2, transform=ordered, initval=[-1, 1])
        pm.Normal("y", mu[pm.Data("rank", np.array([0, 1, 1]))], 1, observed=[-5.0, 5.0, 6.0])
        greater = ob.prior_predictive(data={"rank": [1]}).marginal()
    assert abs(greater.mean() - 1 / np.sqrt(np.pi)) < 4 * greater.mean_error() < 0.08


def test_a_prior_that_cannot_be_drawn_from():
    with pm.Model():
        pm.Normal("y", pm.Flat("mu"), 1, observed=[1.0])
        with pytest.raises(ob.InputError, match="cannot be drawn from, because of mu"):
            ob.prior_predictive()


def test_a_log_density_has_no_prior_and_no_outcome():
    joint = ob.Joint(lambda x: -(x**2), {"x": ob.Real()})
    with pytest.raises(ob.InputError, match="does not say which part"):
        ob.sensitivity(joint)
    with pytest.raises(ob.InputError, match="predicts nothing"):
        ob.prior_predictive(joint)


def test_the_pictures(post):
    def rows(picture, **options):
        ax = picture(post, Figure().subplots(), **options)
        return [label.get_text() for label in ax.get_yticklabels()]

    assert rows(ob.plots.forest) == ["mu[0]", "mu[1]", "mu[2]", "total"]
    assert rows(ob.plots.posterior, name="mu") == post.names
    assert rows(ob.plots.predictive) == ["y[0]", "y[1]", "y[2]"]
    assert rows(ob.plots.sensitivity)[0] == "mu[1]"
    ax = ob.plots.posterior(post, Figure().subplots(), name="total")
    x, density = ax.lines[0].get_data()
    assert x[density.argmax()] == pytest.approx(conjugate(1, 1)[0].sum(), abs=0.02)
    ax = ob.plots.predictive(post, Figure().subplots(), name="y[2]")
    assert list(ax.lines[-1].get_xdata()) == [3, 3]


@pytest.mark.parametrize(
    "function",
    [
        *(ob.sequence, ob.plan, ob.sample_size, ob.parse_prior, ob.plots.updates, ob.read_coin),
        *(ob.Coin, ob.Die, ob.Rate, ob.Dice, ob.check_all, ob.compare),
        lambda model: ob.bayes_rule(model, [1]),
        lambda model: ob.Coins(model, [1]),
        lambda model: ob.Rates(model, [1]),
    ],
)
def test_a_function_that_takes_no_model_says_so(function):
    with pytest.raises(ValueError, match=r"not (take )?a model"):
        function(pm.Model())
