"""NUTS draws as ArviZ data."""

import json
import warnings
from typing import Any

import numpy as np

from .. import __version__
from ..display.progress import progress
from ..problems import validation as valid
from .backend.arviz import InferenceData, inference_data
from .choice import what_is_sampled
from .health import Health
from .kinds.kind import DRAW, Components, Labelled
from .multimodal import with_every_mode
from .nuts.target import Parameters, Values
from .run import Run, run_nuts
from .settings import Sampler, Settings
from .user import as_problem

_ENOUGH_TO_JUDGE = 2000
"""With fewer draws than this, right chains often fail the diagnostics."""


def sample(
    problem: Any = None,
    draws: int = 1000,
    *,
    chains: int = 4,
    tune: int | None = None,
    random_seed: Any = None,
    nuts_sampler: Sampler = "nutpie",
    posterior_predictive: bool = False,
    progressbar: bool = False,
) -> InferenceData:
    """Draw from the posterior with NUTS.

    Parameters
    ----------
    problem
        Any problem, or your own `pm.Model` or `bambi.Model`.
    draws, chains, tune, random_seed, progressbar
        As in `pm.sample`. By default `tune` suits the problem.
    nuts_sampler
        "nutpie", or "pymc" for PyMC's own.
    posterior_predictive
        Also simulate the data once for each draw.

    Returns
    -------
    arviz.InferenceData or xarray.DataTree
        Whichever `pm.sample` returns. Beside "theta" the posterior holds "logit_theta", and beside
        "rate" it holds "log_rate", which still tell draws apart where those round to a bound. Its
        attribute "sampled" says whether NUTS ran on `build_model(problem)`, and if not, why.

    Raises
    ------
    NoPosterior
        If the prior rules the data out.
    ValueError
        If a setting is out of range, the draws would not fit in memory, or NUTS cannot start.

    Warns
    -----
    UserWarning
        If the chains diverged or have not mixed.

    Examples
    --------
    >>> import obverse as ob
    >>> idata = sample(ob.Coin(heads=7, tails=3), random_seed=1)
    >>> idata.posterior["theta"].shape
    (4, 1000)
    """
    settings = Settings(draws, chains, tune, nuts_sampler)
    with progress("Sampling", show=progressbar):
        run = run_nuts(as_problem(problem), settings, valid.seed(random_seed))
        run = with_every_mode(run)
    # A probability may tie at a bound, and mixing hides how each component's chains have fared.
    moved = {"z": run.z} if run.unconstrained or len(run.targets) > 1 else run.values
    health = Health.of(moved, int(run.statistics["diverging"].sum()))
    fault = health.fault if health.draws >= _ENOUGH_TO_JUDGE else health.divergence_fault
    if fault:
        warnings.warn(f"these draws may be wrong. {fault}", stacklevel=2)
    return to_idata(run, posterior_predictive)


def to_idata(run: Run, posterior_predictive: bool = False) -> InferenceData:
    """A run as ArviZ data."""
    kind, rng = run.kind, np.random.default_rng([run.seed, 1])

    def latent(components: list[Components]) -> Values:
        return run_nuts(run.problem, run.settings, int(rng.integers(2**32)), components).values

    groups: dict[str, Labelled] = {
        "posterior": kind.posterior(Parameters(run.values, run.unconstrained), latent),
        "sample_stats": {name: (DRAW, values) for name, values in run.statistics.items()},
        "observed_data": kind.observed(),
        "posterior_predictive": kind.predictive(run.values, rng) if posterior_predictive else {},
    }
    attributes = {
        "inference_library": "obverse",
        "inference_library_version": __version__,
        "problem": str(run.problem),
        "parameters": json.dumps([parameter.name for parameter in run.problem.parameters]),
        "random_seed": str(run.seed),
        "sampled": what_is_sampled(run.problem),
    }
    return inference_data({k: v for k, v in groups.items() if v}, kind.coords(), attributes)
