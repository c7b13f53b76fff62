"""Someone's log evidence, with no claim about the posterior."""

import math
import re

import numpy as np
import pytest
from scipy import stats
from scipy.special import gammaln

import obverse as ob

COIN, TRUE = ob.Coin(7, 3), -math.log(11)


def judged(value, se=None, problem=COIN):
    result = ob.check(problem, log_evidence=value, log_evidence_se=se)
    return f"{result.verdict}: {result.reason}"


@pytest.mark.parametrize(
    ("value", "se", "words"),
    [
        (TRUE, None, "agree: The claimed log evidence is right to within 1e-09"),
        (-2.3979, None, "agree: The claimed log evidence is right to within 5e-05"),
        (np.float32(TRUE), None, "agree"),
        (TRUE + 1e-6, None, "disagree"),
        (TRUE + 0.05, 0.02, "agree"),
        (TRUE + 0.1, 0.02, "disagree.* 5 times its stated standard error"),
        (TRUE - math.log(120), 0.02, "disagree.*binomial"),
        (-TRUE, None, "disagree.*wrong sign"),
        (-math.log10(11), None, "disagree.*base 10"),
    ],
)
def test_an_evidence_is_judged_by_its_error(value, se, words):
    assert re.match(words, judged(value, se))


def test_honest_estimates_disagree_as_often_as_alpha():
    errors = stats.norm.ppf((np.arange(100) + 0.5) / 100)
    found = [ob.check(COIN, log_evidence=TRUE + z, log_evidence_se=1, alpha=0.1) for z in errors]
    assert sum(result.verdict == "disagree" for result in found) == 10


def test_an_improper_prior_has_no_evidence_to_claim():
    assert judged(-1.0, problem=ob.Rate(9, 3)).startswith("inconclusive")


@pytest.mark.slow
def test_a_models_missing_constant_is_named():
    import pymc as pm

    y, counts, trials = np.linspace(-1, 2, 7), np.array([3, 0, 4]), np.array([9, 5, 12])
    with pm.Model() as normal:
        pm.Normal("y", pm.Normal("mu"), observed=y)
    with pm.Model() as poisson:
        pm.Poisson("y", pm.Gamma("rate", 2.0, 1.0), observed=counts)
    with pm.Model() as binomial:
        pm.Binomial("y", trials, pm.Uniform("p"), observed=counts)

    true = stats.multivariate_normal(cov=np.eye(7) + 1).logpdf(y)
    assert judged(true, problem=normal).startswith("agree")
    assert "2π for each of 7 observations" in judged(
        true + 3.5 * math.log(2 * math.pi), 0.02, normal
    )
    assert "log y!" in judged(gammaln(9) - 9 * math.log(4), problem=poisson)
    assert "binomial coefficient" in judged(gammaln(8) + gammaln(20) - gammaln(28), None, binomial)
