"""Known densities that strain an integrator: far-off scales, heavy tails, poles and corners."""

from scipy import stats

HARD_DENSITIES = [
    stats.norm(1e6, 1e-9),
    stats.norm(-3e20, 1e15),
    stats.t(2.1),
    stats.gamma(0.05),
    stats.beta(0.1, 0.05),
    stats.pareto(1000, scale=7.3),
    stats.lognorm(5),
    stats.betaprime(0.5, 2.05),
    stats.laplace(3, 0.1),
    stats.invgamma(3),
    stats.triang(0.3),
]
