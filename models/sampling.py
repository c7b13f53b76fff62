"""NUTS draws as ArviZ data."""

import warnings
from typing import Any

import numpy as np

from .. import __version__
from ..display.progress import progress
from ..problems import Array, Coin, Die, Problem
from ..problems import validation as valid
from .diagnostics import inference_data
from .nuts.run import Run
from .readable import belief, coords
from .settings import Sampler, Settings

_SAMPLE = ("chain", "draw")


def sample(
    problem: Problem,
    draws: int = 1000,
    *,
    chains: int = 4,
    tune: int | None = None,
    random_seed: Any = None,
    nuts_sampler: Sampler = "nutpie",
    posterior_predictive: bool = False,
    progressbar: bool = False,
) -> Any:
    """Draw from the posterior with NUTS, and return what `pm.sample` would.

    Beside "theta" the posterior holds "logit_theta", which still tells draws apart where θ
    rounds to 0 or 1.

    Parameters
    ----------
    draws, chains, tune, random_seed, progressbar
        As in `pm.sample`. By default `tune` suits the problem.
    nuts_sampler
        "nutpie", or "pymc" for PyMC's own.
    posterior_predictive
        Also simulate the counts once for each draw.

    Examples
    --------
    >>> idata = sample(Coin(heads=7, tails=3), random_seed=1)
    >>> idata.posterior["theta"].shape
    (4, 1000)
    """
    with progress("Sampling", show=progressbar):
        run = Run(problem, Settings(draws, chains, tune, nuts_sampler), valid.seed(random_seed))
    if (share := run.statistics["diverging"].mean()) > 0.01:
        warnings.warn(f"{share:.0%} of the draws diverged, so they may be wrong", stacklevel=2)
    elif draws >= 500 and (worst := run.diagnostics()[0]) > 1.05:
        warnings.warn(f"the chains have not mixed: R-hat is {worst:.2f}", stacklevel=2)
    return to_idata(run, posterior_predictive)


def to_idata(run: Run, posterior_predictive: bool = False) -> Any:
    """A run as ArviZ data."""
    problem, labels = run.problem, coords(run.problem)

    def drawn(values: Array) -> tuple[tuple[str, ...], Array]:
        return (*_SAMPLE, *labels)[: values.ndim], values

    name, observed = (
        ("counts", problem.counts) if isinstance(problem, Die) else ("heads", problem.heads)
    )
    logits = {f"logit_{key}": x for key, x in run.logits.items() if np.isfinite(x).all()}
    posterior = run.values | logits | _latent(run)
    groups = {
        "posterior": {key: drawn(values) for key, values in posterior.items()},
        "sample_stats": {key: drawn(values) for key, values in run.statistics.items()},
        "observed_data": {name: ((*labels,), np.array(observed))},
    }
    if posterior_predictive:
        groups["posterior_predictive"] = {name: drawn(_simulate(run))}
    attributes = {
        "inference_library": "obverse",
        "inference_library_version": __version__,
        "problem": str(problem),
        "random_seed": str(run.seed),
    }
    return inference_data(groups, labels, attributes)


def _latent(run: Run) -> dict[str, Array]:
    """The readable model's own variables for point masses, which PyMC needs to predict from."""
    prior, theta = belief(run.problem), run.values["theta"]
    if not prior.atoms or len(prior.atoms) + len(prior.slab) == 1:
        return {}
    component = prior.component_of(theta)
    off_atoms = (component == len(prior.atoms)).reshape(*component.shape, -1)
    # Where a point mass is chosen, the slab was not sampled.
    slab = np.where(off_atoms, theta.reshape(*component.shape, -1), np.nan).reshape(theta.shape)
    return {"component": component, **({"slab": slab} if prior.slab else {})}


def _simulate(run: Run) -> Array:
    problem, theta, rng = run.problem, run.values["theta"], np.random.default_rng([run.seed, 1])
    if isinstance(problem, Die):
        return rng.multinomial(problem.trials, theta / theta.sum(axis=-1, keepdims=True))
    if not isinstance(problem, Coin) and theta.ndim == 2:
        theta = theta[..., None]
    return np.asarray(rng.binomial(np.add(problem.heads, problem.tails), theta))
