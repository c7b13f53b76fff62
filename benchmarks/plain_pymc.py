"""The baseline for `obverse check`: its four models in plain PyMC, with PyMC's defaults."""

import pymc as pm

COIN_PRIORS = {
    "uniform": lambda: pm.Uniform("theta", 0, 1),
    "beta": lambda: pm.Beta("theta", 10, 10),
    "truncated normal": lambda: pm.TruncatedNormal("theta", 0.5, 0.1, lower=0, upper=1),
}
ROLLS = [8, 12, 9, 11, 5, 15]


def coin_model(prior):
    with pm.Model() as model:
        pm.Binomial("heads", n=10, p=COIN_PRIORS[prior](), observed=7)
    return model


def die_model():
    with pm.Model() as model:
        pm.Multinomial("counts", n=60, p=pm.Dirichlet("theta", [1.0] * 6), observed=ROLLS)
    return model


def sample(model, draws=1000):
    return pm.sample(draws, chains=4, model=model, random_seed=1, progressbar=False)


if __name__ == "__main__":
    for model in (*map(coin_model, COIN_PRIORS), die_model()):
        sample(model)
