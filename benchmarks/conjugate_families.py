"""Check the posteriors of the conjugate-models package against PyMC models written for them.

Each family states its prior and likelihood in PyMC, from the textbook, and takes its claim from
the package. As a control, the claim made from all the data but one observation must disagree.

Run: python benchmarks/conjugate_families.py
"""

import time
from importlib.metadata import version

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from conjugate import distributions as cd
from conjugate import models as cm
from scipy import stats

import obverse as ob

RNG = np.random.default_rng(2024)
N = 12
COUNTS = RNG.poisson(3.5, N)
REALS = RNG.normal(1.5, 2, N)
POSITIVES = RNG.gamma(3, 1, N)
SHARES = RNG.beta(2, 3, N)
ANGLES = RNG.vonmises(0.8, 2, N)
PAIRS = RNG.multivariate_normal([1, -1], [[2, 0.6], [0.6, 1]], N)
COV = np.array([[2, 0.6], [0.6, 1]])
DESIGN = np.column_stack([np.ones(N), RNG.normal(size=(N, 2))])

FAMILIES = []


def family(data):
    """Register a function that builds the model of its data, and returns claims for any data."""

    def register(build):
        FAMILIES.append((build.__name__, build, data))
        return build

    return register


def totals(x):
    return {"x_total": x.sum(), "n": len(x)}


def squares(x):
    return {**totals(x), "x2_total": x @ x}


def normal_inverse_gamma(post):
    def log_density(mu, variance):
        of_mu = stats.norm.logpdf(mu, post.mu, np.sqrt(variance / post.nu))
        return of_mu + stats.invgamma.logpdf(variance, post.alpha, scale=post.beta)

    return log_density


@family(COUNTS)
def binomial_beta(y):
    pm.Binomial("y", 10, pm.Beta("p", 2, 3), observed=y)
    return lambda x: cm.binomial_beta(n=10 * len(x), x=x.sum(), prior=cd.Beta(2, 3)).dist


@family(COUNTS)
def negative_binomial_beta(y):
    pm.NegativeBinomial("y", n=4, p=pm.Beta("p", 2, 3), observed=y)
    return lambda x: cm.negative_binomial_beta(r=4, n=len(x), x=x.sum(), prior=cd.Beta(2, 3)).dist


@family(COUNTS + 1)
def geometric_beta(y):
    pm.Geometric("y", pm.Beta("p", 2, 3), observed=y)
    return lambda x: cm.geometric_beta(**totals(x), prior=cd.Beta(2, 3)).dist


@family(COUNTS % 3)
def categorical_dirichlet(y):
    alpha = np.array([1.0, 2, 0.5])
    pm.Categorical("y", pm.Dirichlet("p", alpha), observed=y)
    prior = cd.Dirichlet(alpha)
    return lambda x: cm.categorical_dirichlet(x=np.bincount(x, minlength=3), prior=prior).dist


@family(COUNTS)
def poisson_gamma(y):
    pm.Poisson("y", pm.Gamma("rate", 2, 3), observed=y)
    return lambda x: cm.poisson_gamma(**totals(x), prior=cd.Gamma(2, 3)).dist


@family(POSITIVES)
def exponential_gamma(y):
    pm.Exponential("y", pm.Gamma("rate", 2, 3), observed=y)
    return lambda x: cm.exponential_gamma(**totals(x), prior=cd.Gamma(2, 3)).dist


@family(POSITIVES)
def gamma_known_shape(y):
    pm.Gamma("y", 2.5, pm.Gamma("rate", 2, 3), observed=y)
    return lambda x: cm.gamma_known_shape(**totals(x), alpha=2.5, prior=cd.Gamma(2, 3)).dist


@family(POSITIVES)
def inverse_gamma_known_rate(y):
    pm.InverseGamma("y", 2.5, pm.Gamma("scale", 2, 3), observed=y)
    known = {"alpha": 2.5, "prior": cd.Gamma(2, 3)}
    return lambda x: (
        cm.inverse_gamma_known_rate(reciprocal_x_total=(1 / x).sum(), n=len(x), **known).dist
    )


@family(POSITIVES)
def uniform_pareto(y):
    pm.Uniform("y", 0, pm.Pareto("top", 2, 1), observed=y)
    return lambda x: cm.uniform_pareto(x_max=x.max(), n=len(x), prior=cd.Pareto(1, 2)).dist


@family(POSITIVES + 2)
def pareto_gamma(y):
    pm.Pareto("y", pm.Gamma("shape", 2, 3), 2, observed=y)
    prior = cd.Gamma(2, 3)
    return lambda x: cm.pareto_gamma(n=len(x), ln_x_total=np.log(x).sum(), x_m=2, prior=prior).dist


@family(POSITIVES)
def weibull_inverse_gamma_known_shape(y):
    pm.Weibull("y", 1.5, pm.InverseGamma("theta", 3, 2) ** (1 / 1.5), observed=y)
    update, prior = cm.weibull_inverse_gamma_known_shape, cd.InverseGamma(3, 2)
    return lambda x: update(n=len(x), x_beta_total=(x**1.5).sum(), prior=prior).dist


@family(REALS)
def normal_known_variance(y):
    pm.Normal("y", pm.Normal("mu", 1, 3), 2, observed=y)
    return lambda x: cm.normal_known_variance(**totals(x), var=4, prior=cd.Normal(1, 3)).dist


@family(REALS)
def normal_known_mean(y):
    pm.Normal("y", 1, pm.InverseGamma("variance", 3, 2) ** 0.5, observed=y)
    return lambda x: cm.normal_known_mean(**squares(x), mu=1, prior=cd.InverseGamma(3, 2)).dist


@family(REALS)
def normal(y):
    variance = pm.InverseGamma("variance", 3, 2)
    pm.Normal("y", pm.Normal("mu", 1, (variance / 2) ** 0.5), variance**0.5, observed=y)
    prior = cd.NormalInverseGamma(mu=1, alpha=3, beta=2, nu=2)
    return lambda x: normal_inverse_gamma(cm.normal(**squares(x), prior=prior))


@family(POSITIVES)
def log_normal(y):
    variance = pm.InverseGamma("variance", 3, 2)
    pm.LogNormal("y", pm.Normal("mu", 1, (variance / 2) ** 0.5), variance**0.5, observed=y)
    prior = cd.NormalInverseGamma(mu=1, alpha=3, beta=2, nu=2)

    def claim(x):
        sums = {"ln_x_total": np.log(x).sum(), "ln_x2_total": (np.log(x) ** 2).sum()}
        return normal_inverse_gamma(cm.log_normal(**sums, n=len(x), prior=prior))

    return claim


@family(REALS)
def linear_regression(y):
    sd = pm.InverseGamma("variance", 3, 2) ** 0.5
    pm.Normal("y", DESIGN @ pm.Normal("beta", 0.5, 2 * sd, shape=3), sd, observed=y)
    prior = cd.NormalInverseGamma(np.full(3, 0.5), 3, 2, delta_inverse=4 * np.eye(3))

    def claim(x):
        post = cm.linear_regression(X=DESIGN[: len(x)], y=x, prior=prior)
        return lambda variance, beta: (
            stats.invgamma.logpdf(variance, post.alpha, scale=post.beta)
            + stats.multivariate_normal.logpdf(beta, post.mu, variance * post.delta_inverse)
        )

    return claim


@family(PAIRS)
def multivariate_normal_known_covariance(y):
    pm.MvNormal("y", pm.MvNormal("mu", np.ones(2), cov=4 * np.eye(2)), cov=COV, observed=y)
    known = {"cov": COV, "prior": cd.MultivariateNormal(np.ones(2), 4 * np.eye(2))}
    return lambda x: (
        cm.multivariate_normal_known_covariance(n=len(x), x_bar=x.mean(axis=0), **known).dist
    )


@family(POSITIVES)
def gamma_known_rate(y):
    shape = pm.HalfFlat("shape")
    pm.Potential("prior", (shape - 1) * np.log(2) + shape * np.log(1.5) - pt.gammaln(shape))
    pm.Gamma("y", shape, 1.5, observed=y)
    prior = cd.GammaKnownRateProportional(2, 1, 1)

    def claim(x):
        post = cm.gamma_known_rate(x_prod=x.prod(), n=len(x), beta=1.5, prior=prior)
        return lambda shape: post.approx_log_likelihood(shape, 1.5)

    return claim


@family(POSITIVES)
def gamma(y):
    a, b = pm.HalfFlat("alpha"), pm.HalfFlat("beta")
    pm.Potential("prior", (a - 1) * np.log(2) - 3 * b - pt.gammaln(a) + a * pt.log(b))
    pm.Gamma("y", a, b, observed=y)
    prior = cd.GammaProportional(2, 3, 1, 1)
    return lambda x: cm.gamma(**totals(x), x_prod=x.prod(), prior=prior).approx_log_likelihood


@family(SHARES)
def beta(y):
    a, b = pm.HalfFlat("alpha"), pm.HalfFlat("beta")
    pm.Potential("prior", (a + b) * np.log(0.25) - pt.special.betaln(a, b))
    pm.Beta("y", a, b, observed=y)
    known = {"prior": cd.BetaProportional(0.25, 0.25, 1)}
    return lambda x: (
        (
            cm.beta(x_prod=x.prod(), one_minus_x_prod=(1 - x).prod(), n=len(x), **known)
        ).approx_log_likelihood
    )


@family(ANGLES)
def von_mises_known_direction(y):
    kappa = pm.HalfFlat("kappa")
    pm.Potential("prior", 0.5 * kappa - pt.log(pt.i0(kappa)))
    pm.VonMises("y", 0.8, kappa, observed=y)
    update = cm.von_mises_known_direction
    known = {"prior": cd.VonMisesKnownDirectionProportional(c=1, r=0.5)}
    return lambda x: (
        update(centered_cos_total=np.cos(x - 0.8).sum(), n=len(x), **known).approx_log_likelihood
    )


def von_mises_update(x):
    sums = {"cos_total": np.cos(x).sum(), "sin_total": np.sin(x).sum(), "n": len(x)}
    prior = cd.VonMisesKnownConcentration(a=1.5, b=0.3)
    return cm.von_mises_known_concentration(**sums, kappa=1, prior=prior)


@family(ANGLES)
def von_mises_known_concentration(y):
    # With a concentration of 1, it does not matter whether the package's `a` includes it.
    pm.VonMises("y", pm.VonMises("mu", 0.3, 1.5), 1, observed=y)
    return lambda x: von_mises_update(x).log_likelihood


def explain_exponential():
    """The package updates as for Poisson counts. The textbook has n and the total swapped."""
    with pm.Model() as model:
        exponential_gamma(POSITIVES)
    verdict = ob.check(model, claim=stats.gamma(2 + N, scale=1 / (3 + POSITIVES.sum()))).verdict
    print(f"\nFor the exponential, Gamma(alpha + n, beta + total): {verdict}.")


def explain_von_mises():
    """Take the disagreement apart: the update, and then the density."""
    with pm.Model() as model:
        von_mises_known_concentration(ANGLES)
    post = von_mises_update(ANGLES)
    resultant = 1.5 * np.exp(0.3j) + np.exp(1j * ANGLES).sum()
    for words, kappa, mu in [
        ("The package's a and b", post.a, post.b),
        ("The length and angle of the resultant", abs(resultant), np.angle(resultant)),
    ]:
        verdict = ob.check(model, claim=stats.vonmises(kappa, mu)).verdict
        print(f"\n{words} ({kappa:.4f}, {mu:.4f}), in SciPy's von Mises density: {verdict}.")


def main():
    print(f"conjugate-models {version('conjugate-models')}, PyMC {pm.__version__}\n")
    print("| Family | Verdict | Log evidence | Without one observation | CPU seconds |")
    print("|---|---|---|---|---|")
    findings = []
    for name, build, data in FAMILIES:
        with pm.Model() as model:
            claim = build(data)
        start = time.process_time()
        result = ob.check(model, claim=claim(data))
        seconds = time.process_time() - start
        control = ob.check(model, claim=claim(data[:-1])).verdict
        evidence = "" if result.log_evidence is None else f"{result.log_evidence:.6f}"
        print(
            f"| `{name}` | {result.verdict} | {evidence} | {control} | {seconds:.1f} |", flush=True
        )
        if result.verdict != "agree":
            findings.append(f"\n`{name}`: {result.reason}")
    print("\n".join(findings))
    explain_exponential()
    explain_von_mises()


if __name__ == "__main__":
    main()
