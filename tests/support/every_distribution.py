"""Each distribution that PyMC exports, in a model of one parameter, beside plain quadrature.

A case makes the distribution from a number `t` between 0.2 and 0.9. As a likelihood, `t` is the
parameter. As a prior, `t` is 0.5 and two normal values are observed about the variable.
"""

# ruff: noqa: C408  (keywords read better than quoted names)

import math
import warnings
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import pairwise

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import ParameterValueError
from pymc.model.transform.conditioning import remove_value_transforms
from scipy.special import expit

import obverse as ob

REAL, POSITIVE, UNIT = [0.3, -1.2, 0.8], [0.4, 1.3, 2.2], [0.2, 0.45, 0.7]
COUNTS, WITH_ZERO = [1, 3, 2], [0.0, 1.3, 2.2]
ROWS = [[0.3, -1.2, 0.8], [0.1, 0.5, -0.4]]
COVARIANCE = np.eye(3) + 0.5
CHAIN = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
ZEROS = np.zeros(3)

NOT_DISTRIBUTIONS = {"Continuous", "Discrete", "Distribution", "SymbolicRandomVariable"}


@dataclass(frozen=True)
class Case:
    arguments: object
    """From `t` to the distribution's keywords."""
    data: object
    scalar: bool = True
    """Whether it is tried as a prior too."""
    refused: tuple = ()
    """The roles in which it must be refused."""


def vector(arguments, data, **options):
    return Case(arguments, data, scalar=False, **options)


def shares(t):
    return pt.stack([t / 2, t / 2, 1 - t])


def origin():
    return pm.Normal.dist(0, 1)


def vector_origin():
    return pm.MvNormal.dist(ZEROS, COVARIANCE)


def laplace(value, b):
    return -abs(value) / b - pt.log(2 * b)


def correlations():
    """PyMC 6 holds the Cholesky factor, and PyMC 5 the entries above the diagonal."""
    return [[1, 0], [0.6, 0.8]] if pm.LKJCorr.dist(n=2, eta=1).ndim == 2 else [0.6]


ON_PYMC_5 = pm.__version__.startswith("5.")
RANDOM_SHAPE = ("likelihood",) if ON_PYMC_5 else ()
"""PyMC 5 has no density for an LKJ distribution whose shape is a parameter."""
NO_POLYAGAMMA = () if find_spec("polyagamma") else ("likelihood", "prior")
"""PyMC has no density for it without that package."""

CASES = {
    "AR": vector(lambda t: dict(rho=pt.stack([t]), init_dist=origin()), REAL),
    "AsymmetricLaplace": Case(lambda t: dict(kappa=t, mu=0, b=1), REAL),
    "Bernoulli": Case(lambda t: dict(p=t), [1, 0, 1]),
    "Beta": Case(lambda t: dict(alpha=t, beta=2), UNIT),
    "BetaBinomial": Case(lambda t: dict(n=5, alpha=t, beta=2), COUNTS),
    "Binomial": Case(lambda t: dict(n=5, p=t), COUNTS),
    "CAR": vector(lambda t: dict(mu=ZEROS, W=CHAIN, alpha=t, tau=1), REAL),
    "Categorical": Case(lambda t: dict(p=shares(t)), [0, 2, 1]),
    "Cauchy": Case(lambda t: dict(alpha=t, beta=1), REAL),
    "Censored": Case(
        lambda t: dict(dist=pm.Normal.dist(t), lower=0, upper=None), WITH_ZERO, refused=("prior",)
    ),
    "ChiSquared": Case(lambda t: dict(nu=6 * t), POSITIVE),
    "CustomDist": Case(lambda t: dict(positional=[t], logp=laplace), REAL),
    "DensityDist": Case(lambda t: dict(positional=[t], logp=laplace), REAL),
    "DiracDelta": Case(lambda t: dict(c=pt.ceil(t)), [1.0, 1.0], refused=("prior",)),
    "Dirichlet": vector(lambda t: dict(a=3 * shares(t)), [0.2, 0.3, 0.5]),
    "DirichletMultinomial": vector(lambda t: dict(n=6, a=shares(t)), COUNTS),
    "DiscreteUniform": Case(lambda t: dict(lower=0, upper=3 + pt.ceil(t)), COUNTS),
    "DiscreteWeibull": Case(lambda t: dict(q=t, beta=1.5), COUNTS),
    "EulerMaruyama": vector(
        lambda t: dict(dt=0.5, sde_fn=lambda x, k: (-k * x, 1), sde_pars=[t], init_dist=origin()),
        REAL,
    ),
    "ExGaussian": Case(lambda t: dict(mu=0, sigma=1, nu=t), REAL),
    "Exponential": Case(lambda t: dict(lam=t), POSITIVE),
    "Flat": Case(lambda t: {}, REAL),
    "GARCH11": vector(lambda t: dict(omega=1, alpha_1=t, beta_1=0.05, initial_vol=1), REAL),
    "Gamma": Case(lambda t: dict(alpha=t, beta=1), POSITIVE),
    "GaussianRandomWalk": vector(lambda t: dict(mu=t, init_dist=origin()), REAL),
    "Geometric": Case(lambda t: dict(p=t), COUNTS),
    "Gumbel": Case(lambda t: dict(mu=t, beta=1), REAL),
    "HalfCauchy": Case(lambda t: dict(beta=t), POSITIVE),
    "HalfFlat": Case(lambda t: {}, POSITIVE),
    "HalfNormal": Case(lambda t: dict(sigma=t), POSITIVE),
    "HalfStudentT": Case(lambda t: dict(nu=3, sigma=t), POSITIVE),
    "HurdleGamma": Case(lambda t: dict(psi=t, alpha=2, beta=t), WITH_ZERO, refused=("prior",)),
    "HurdleLogNormal": Case(lambda t: dict(psi=t, mu=t, sigma=1), WITH_ZERO, refused=("prior",)),
    "HurdleNegativeBinomial": Case(lambda t: dict(psi=t, mu=3 * t, alpha=2), [0, 3, 1]),
    "HurdlePoisson": Case(lambda t: dict(psi=t, mu=3 * t), [0, 3, 1]),
    "HyperGeometric": Case(lambda t: dict(N=10, k=4 + pt.ceil(t), n=4), COUNTS),
    "ICAR": vector(lambda t: dict(W=CHAIN, sigma=t), [0.3, -1.1, 0.8]),
    "Interpolated": Case(
        lambda t: dict(x_points=np.array([0, 0.5, 2]), pdf_points=np.array([1, 3, 0.5])), UNIT
    ),
    "InverseGamma": Case(lambda t: dict(alpha=3, beta=t), POSITIVE),
    "KroneckerNormal": vector(
        lambda t: dict(mu=np.zeros(6), covs=[t * np.eye(2), COVARIANCE], sigma=0.5), np.ravel(ROWS)
    ),
    "Kumaraswamy": Case(lambda t: dict(a=4 * t, b=2), UNIT),
    "LKJCholeskyCov": vector(
        lambda t: dict(n=2, eta=2, sd_dist=pm.Exponential.dist(t, shape=2), compute_corr=False),
        [1.0, 0.3, 0.8],
    ),
    "LKJCorr": vector(lambda t: dict(n=2, eta=3 * t), correlations(), refused=RANDOM_SHAPE),
    "Laplace": Case(lambda t: dict(mu=0, b=t), REAL),
    "LogNormal": Case(lambda t: dict(mu=t, sigma=1), POSITIVE),
    "Logistic": Case(lambda t: dict(mu=t, s=1), REAL),
    "LogitNormal": Case(lambda t: dict(mu=t, sigma=1), UNIT),
    "Lognormal": Case(lambda t: dict(mu=0, sigma=t), POSITIVE),
    "MatrixNormal": vector(
        lambda t: dict(mu=t * np.ones((2, 3)), rowcov=np.eye(2), colcov=COVARIANCE), ROWS
    ),
    "Mixture": Case(
        lambda t: dict(w=pt.stack([t, 1 - t]), comp_dists=[origin(), pm.Laplace.dist(1, 1)]), REAL
    ),
    "Moyal": Case(lambda t: dict(mu=t, sigma=1), REAL),
    "Multinomial": vector(lambda t: dict(n=6, p=shares(t)), COUNTS),
    "MvGaussianRandomWalk": vector(
        lambda t: dict(mu=t + ZEROS, cov=COVARIANCE, init_dist=vector_origin()), ROWS
    ),
    "MvNormal": vector(lambda t: dict(mu=t + ZEROS, cov=t * COVARIANCE), ROWS),
    "MvStudentT": vector(lambda t: dict(nu=4, mu=t + ZEROS, scale=COVARIANCE), ROWS),
    "MvStudentTRandomWalk": vector(
        lambda t: dict(nu=4, mu=t + ZEROS, scale=COVARIANCE, init_dist=vector_origin()), ROWS
    ),
    "NegativeBinomial": Case(lambda t: dict(mu=3 * t, alpha=2), COUNTS),
    "Normal": Case(lambda t: dict(mu=t, sigma=1), REAL),
    "NormalMixture": Case(lambda t: dict(w=[0.5, 0.5], mu=pt.stack([t, 0]), sigma=[0.2, 2]), REAL),
    "OrderedLogistic": Case(lambda t: dict(eta=t, cutpoints=np.array([-1.0, 1])), [0, 2, 1]),
    "OrderedMultinomial": vector(lambda t: dict(eta=t, cutpoints=np.array([-1.0, 1]), n=6), COUNTS),
    "OrderedProbit": Case(lambda t: dict(eta=t, cutpoints=np.array([-1.0, 1])), [0, 2, 1]),
    "Pareto": Case(lambda t: dict(alpha=5 * t, m=0.25), POSITIVE),
    "Poisson": Case(lambda t: dict(mu=3 * t), COUNTS),
    "PolyaGamma": Case(lambda t: dict(h=2, z=t), POSITIVE, refused=NO_POLYAGAMMA),
    "RandomWalk": vector(
        lambda t: dict(init_dist=origin(), innovation_dist=pm.Laplace.dist(0, t)), REAL
    ),
    "Rice": Case(lambda t: dict(nu=t, sigma=1), POSITIVE),
    "Simulator": Case(
        lambda t: dict(positional=[lambda rng, mu, size: rng.normal(mu, size=size), t]),
        REAL,
        refused=("likelihood", "prior"),
    ),
    "SkewNormal": Case(lambda t: dict(mu=0, sigma=1, alpha=t), REAL),
    "SkewStudentT": Case(lambda t: dict(a=4 * t, b=3, mu=0, sigma=1), REAL),
    "StickBreakingWeights": vector(lambda t: dict(alpha=3 * t, K=2), [0.2, 0.3, 0.5]),
    "StudentT": Case(lambda t: dict(nu=6 * t, mu=0, sigma=1), REAL),
    "Triangular": Case(lambda t: dict(lower=0, c=0.5, upper=1.5 + t), UNIT),
    "Truncated": Case(lambda t: dict(dist=pm.Gamma.dist(2, t), lower=0.25, upper=4), POSITIVE),
    "TruncatedNormal": Case(lambda t: dict(mu=t, sigma=1, lower=0, upper=4), POSITIVE),
    "Uniform": Case(lambda t: dict(lower=0, upper=1.5 + t), UNIT),
    "VonMises": Case(lambda t: dict(mu=t, kappa=2), REAL),
    "Wald": Case(lambda t: dict(mu=2 * t, lam=1), POSITIVE),
    "Weibull": Case(lambda t: dict(alpha=3 * t, beta=1), POSITIVE),
    "Wishart": vector(lambda t: dict(nu=5, V=t * COVARIANCE), np.eye(3) + 0.2),
    "WishartBartlett": None,  # a function that adds Gammas and Normals, and takes no data
    "ZeroInflatedBinomial": Case(lambda t: dict(psi=t, n=5, p=t), [0, 3, 1]),
    "ZeroInflatedNegativeBinomial": Case(lambda t: dict(psi=t, mu=3 * t, alpha=2), [0, 3, 1]),
    "ZeroInflatedPoisson": Case(lambda t: dict(psi=t, mu=3 * t), [0, 3, 1]),
    "ZeroSumNormal": vector(lambda t: dict(sigma=t), [0.25, -1.0, 0.75]),
}

ROLES = [
    (name, role)
    for name, case in CASES.items()
    if case
    for role in ("likelihood", "prior")
    if role == "likelihood" or case.scalar
]
_BREAKS = [-1e4, -100, -10, -math.pi, 0, 0.25, 0.5, 1, 2, math.pi, 4, 10, 100, 1e4]
"""Every edge and kink of the priors."""


def build(name, role):
    """The model, whose one free variable is x."""
    case = CASES[name]

    def add(label, t, **options):
        arguments = case.arguments(t)
        return getattr(pm, name)(label, *arguments.pop("positional", ()), **arguments, **options)

    with warnings.catch_warnings(action="ignore"), pm.Model() as model:
        if role == "likelihood":
            add("y", pm.Uniform("x", 0.2, 0.9), observed=np.array(case.data))
        else:
            x = add("x", pt.constant(0.5, dtype="float64"))
            pm.Normal("y", x, observed=[0.6, 1.1])
    return model


def by_quadrature(model, role):
    """The log evidence, the posterior mean and the prior's mass, from PyMC's density alone."""
    with warnings.catch_warnings(action="ignore"), pytensor.config.change_flags(cxx=""):
        plain = remove_value_transforms(model)
        (value,) = plain.value_vars
        mode = pytensor.compile.Mode("py", "fast_compile")
        terms = pytensor.function([value], [x.sum() for x in plain.logp(sum=False)], mode)

    def integrands(x):
        try:
            with np.errstate(all="ignore"):
                found = terms(np.asarray(x, value.dtype))
                prior, likelihood = np.nan_to_num(np.exp(found), posinf=0)  # a pole has no mass
        except ParameterValueError:
            return np.zeros(3)
        return np.array([prior * likelihood, x * prior * likelihood, prior])

    if role == "likelihood":
        sums = _tanh_sinh(integrands, 0.2, 0.9)
    elif value.dtype.startswith("int"):
        sums = sum(integrands(k) for k in range(-5, 100))
    else:
        sums = sum(_tanh_sinh(integrands, *ends) for ends in pairwise(_BREAKS))
    return math.log(sums[0]), sums[1] / sums[0], sums[2]


def _tanh_sinh(function, lower, upper):
    """A fixed rule of 65 nodes, which bears a singularity at the lower end."""
    steps = np.linspace(-4, 4, 65)
    shares = expit(np.pi * np.sinh(steps))
    weights = (upper - lower) / 8 * np.pi * np.cosh(steps) * shares * shares[::-1]
    return weights @ [function(lower + (upper - lower) * share) for share in shares]


def check(name, role):
    """Solve one case. Return its errors in the log evidence and the mean, or its refusal."""
    model = build(name, role)
    if role in CASES[name].refused:
        try:
            ob.solve(model)
        except ValueError as refusal:
            return str(refusal)
        raise AssertionError(f"{name} as the {role} was not refused")
    posterior = ob.solve(model)
    log_evidence, mean, prior_mass = by_quadrature(model, role)
    errors = abs(posterior.log_evidence - log_evidence), abs(posterior.mean() - mean)
    # PyMC 5 holds some of its own constants in single precision.
    assert max(errors) < (1e-6 if ON_PYMC_5 else 1e-7), f"{name} as the {role} is off by {errors}"
    if not posterior.problem.unnormalised:
        assert abs(prior_mass - 1) < 1e-3, f"{name} is taken as normalised, with mass {prior_mass}"
    return errors
