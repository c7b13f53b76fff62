"""Simulated regressions and hierarchies, and their posteriors, for regenerate.py.

Nothing here comes from Obverse. Given its scales, each model is Gaussian and has a closed form.
The logarithms of the scales are integrated by the trapezoid rule, whose error falls exponentially
with the number of nodes, since the integrand is analytic and vanishes at both ends.
"""

import numpy as np
from scipy import optimize, special, stats

LEVELS = [0.025, 0.5, 0.975]
DEPTH = 60
"""A grid ends where the density is this many nats below its peak."""
FLAT = ["flat"]


def simulated():
    """Each case's data and priors. NumPy promises never to change RandomState's stream."""
    rng = np.random.RandomState(2024)

    def regression(name, columns, beta, noise, beta_prior=FLAT, sigma_prior=FLAT):
        design = np.column_stack(np.broadcast_arrays(*columns)).round(2)
        y = (design @ beta + noise).round(2)
        priors = {"beta_prior": beta_prior, "sigma_prior": sigma_prior}
        return {"name": name, **priors, "design": design.tolist(), "y": y.tolist()}

    height, skewed = rng.normal(67, 4, 1200).round(), 19_000 * (rng.exponential(size=1200) - 1)
    yield regression("large units", [1, height], [-60_000, 1200], skewed)

    score, flag, noise = rng.normal(100, 15, 430), rng.rand(430) < 0.8, rng.normal(0, 18, 430)
    cauchy, wide = ["half_cauchy", 2.5], ["normal", 0, 100]
    columns = [1, flag, score, flag * score]
    yield regression("uncentred interaction", columns, [-10, 50, 1, -0.5], noise, FLAT, cauchy)
    both = regression("two slopes, proper priors", columns[:3], [25, 6, 0.6], noise, wide, cauchy)
    one = [[intercept, slope] for intercept, _, slope in both["design"]]
    yield both | {"name": "one slope, proper priors", "design": one}
    yield both

    sizes = np.exp(rng.normal(0, 0.5, 46) + rng.normal(0, 0.15, (6, 46)))
    beta = [-700, 200, 300, 0, 350, -100, 130]
    yield regression("few rows, collinear", [1, *sizes], beta, rng.normal(0, 270, 46))

    factors = rng.randint(1, 6, (8, 400))
    yield regression("nine columns", [1, *factors], rng.normal(0, 0.5, 9), rng.normal(0, 2, 400))

    # The design's condition number is near 1e6, and the prior pulls against the data.
    years, prior = np.arange(3950, 4012), ["normal", [9, 0], [100, 0.03]]
    yield regression("distant years", [1, years], [-70, 0.02], rng.normal(0, 1.1, 62), prior)

    # Each coefficient's posterior is ten thousand times as narrow as its prior.
    columns = rng.normal(0, 200, 100) + rng.normal(0, 100, (5, 100))
    priors = ["normal", 0, 10], ["half_normal", 10]
    yield regression("sharp likelihood", columns, np.ones(5), rng.normal(0, 1, 100), *priors)

    # The noise is larger than the groups' spread, so τ reaches down to 0: a funnel.
    noise_sd = rng.randint(9, 19, 8)
    yield {
        "name": "eight groups",
        "mu_sd": 5,
        "tau_prior": ["half_cauchy", 5],
        "noise_sd": noise_sd.tolist(),
        "group": list(range(8)),
        "y": rng.normal(rng.normal(6, 2, 8), noise_sd).round().tolist(),
    }

    group = np.repeat(np.arange(85), np.ceil(rng.lognormal(1.7, 1.1, 85)).astype(int))
    yield {
        "name": "uneven groups",
        "mu_sd": 10,
        "tau_prior": ["half_normal", 1],
        "sigma_prior": ["half_normal", 1],
        "group": group.tolist(),
        "y": rng.normal(rng.normal(1.3, 0.3, 85)[group], 0.8).round(2).tolist(),
    }


def log_prior(scale, family, *parameters):
    """The log density of a scale's logarithm. A flat prior has density 1 in the scale itself."""
    if family == "flat":
        return np.log(scale)
    distribution = {"half_cauchy": stats.halfcauchy, "half_normal": stats.halfnorm}[family]
    return distribution.logpdf(scale, 0, *parameters) + np.log(scale)


def regression(case, sigmas):
    """For each σ: log p(y, log σ), and the mean and sd of β given σ.

    A normal prior is p more rows of data, so each σ takes one least-squares fit.
    """
    design, y = np.array(case["design"], dtype=float), np.array(case["y"], dtype=float)
    rows, width = design.shape
    q, r = np.linalg.qr(design)
    squares = np.sum((y - q @ (q.T @ y)) ** 2)
    prior_rows, prior_y, constant = np.zeros((0, width)), [], (width - rows) * np.log(2 * np.pi) / 2
    if case["beta_prior"] != FLAT:
        centre, sd = (np.broadcast_to(each, width) for each in case["beta_prior"][1:])
        prior_rows, prior_y = np.diag(1 / sd), centre / sd
        constant -= np.log(np.sqrt(2 * np.pi) * sd).sum()
    found = []
    for sigma in sigmas:
        stacked, target = np.vstack([r / sigma, prior_rows]), np.append(q.T @ y / sigma, prior_y)
        rotation, root = np.linalg.qr(stacked)
        mean = np.linalg.solve(root, rotation.T @ target)
        misfit = squares / sigma**2 + np.sum((stacked @ mean - target) ** 2)
        log_joint = constant - rows * np.log(sigma) - misfit / 2 - np.log(abs(np.diag(root))).sum()
        found.append((log_joint, mean, np.linalg.norm(np.linalg.inv(root), axis=1)))
    log_joint, means, sds = map(np.array, zip(*found, strict=True))
    return log_joint + log_prior(sigmas, *case["sigma_prior"]), means, sds


def hierarchy(case, tau, sigma=None):
    """For each τ and σ: the log joint density, and the mean and sd of μ and θ given them.

    A group's mean is Normal(θ, v) given θ, and so Normal(μ, v + τ²) given μ.
    """
    y, group = np.array(case["y"], dtype=float), np.array(case["group"])
    sizes = np.bincount(group)
    means = np.bincount(group, y) / sizes
    log_joint = log_prior(tau, *case["tau_prior"])
    if sigma is None:  # Each group has one row, whose noise is known.
        v = np.array(case["noise_sd"], dtype=float) ** 2
    else:
        v, within = sigma[:, None] ** 2 / sizes, np.sum((y - means[group]) ** 2)
        log_joint += log_prior(sigma, *case["sigma_prior"]) - np.log(sizes).sum() / 2
        log_joint -= (len(y) - len(sizes)) * np.log(
            2 * np.pi * sigma**2
        ) / 2 + within / sigma**2 / 2
    total = v + tau[:, None] ** 2
    mu_variance = 1 / (case["mu_sd"] ** -2.0 + (1 / total).sum(axis=1, keepdims=True))
    mu = mu_variance * (means / total).sum(axis=1, keepdims=True)
    # By Bayes' rule, the evidence is prior × likelihood / posterior at any μ, such as its mean.
    log_joint += stats.norm.logpdf(means, mu, np.sqrt(total)).sum(axis=1)
    log_joint += (stats.norm.logpdf(mu, 0, case["mu_sd"]) + np.log(2 * np.pi * mu_variance) / 2)[
        :, 0
    ]
    shrinkage = v / total
    theta = means + shrinkage * (mu - means)
    theta_variance = shrinkage * tau[:, None] ** 2 + shrinkage**2 * mu_variance
    return log_joint, np.hstack([mu, theta]), np.sqrt(np.hstack([mu_variance, theta_variance]))


def solved(case):
    """A case with its log evidence, and the means, sds and quantiles of its scalars."""
    given_scales = regression if "design" in case else hierarchy
    lengths = (601, 61) if {"tau_prior", "sigma_prior"} <= set(case) else (801,)
    axes = [np.linspace(-DEPTH, 20, length) for length in lengths]
    for _ in range(5):  # Each pass closes in on the posterior.
        grid = axes
        scales = [np.exp(each).ravel() for each in np.meshgrid(*grid, indexing="ij")]
        log_joint, means, sds = given_scales(case, *scales)
        inside = np.nonzero(log_joint.reshape(lengths) > log_joint.max() - DEPTH)
        axes = [
            np.linspace(u[max(at.min() - 1, 0)], u[min(at.max() + 1, len(u) - 1)], len(u))
            for u, at in zip(grid, inside, strict=True)
        ]
    log_sum = special.logsumexp(log_joint)
    weights = special.softmax(log_joint)
    figures = [normal_mixture(weights, *each) for each in zip(means.T, sds.T, strict=True)]
    for axis, u in enumerate(grid):
        marginal = np.moveaxis(weights.reshape(lengths), axis, 0).reshape(len(u), -1).sum(axis=1)
        figures.append(scale_on_a_grid(marginal, u))
    mean, std, quantiles = map(list, zip(*figures, strict=True))
    log_evidence = log_sum + sum(np.log(np.ptp(u) / (len(u) - 1)) for u in grid)
    return case | {"log_evidence": log_evidence, "mean": mean, "std": std, "quantiles": quantiles}


def normal_mixture(weights, means, sds):
    heavy = weights > 1e-20
    weights, means, sds = weights[heavy], means[heavy], sds[heavy]
    mean = weights @ means
    std = np.sqrt(weights @ (sds**2 + (means - mean) ** 2))

    def excess(z, level):
        return weights @ special.ndtr((mean + std * z - means) / sds) - level

    return mean, std, [mean + std * optimize.brentq(excess, -9, 9, (level,)) for level in LEVELS]


def scale_on_a_grid(weights, u):
    """The figures of exp(u). Its CDF is the integral of the sinc interpolant of its density."""
    mean, step = weights @ np.exp(u), u[1] - u[0]

    def excess(x, level):
        return 0.5 + weights @ special.sici(np.pi * (x - u) / step)[0] / np.pi - level

    quantiles = [np.exp(optimize.brentq(excess, u[0], u[-1], (level,))) for level in LEVELS]
    return mean, np.sqrt(weights @ (np.exp(u) - mean) ** 2), quantiles
