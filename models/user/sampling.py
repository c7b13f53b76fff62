"""NUTS on a user's own PyMC model, just as it was written."""

from typing import Any

import numpy as np
import pymc as pm

from ...problems import validation as valid
from ..quiet import quiet
from ..settings import Sampler, Settings
from .density import require_continuous


def sample_model(
    model: Any,
    *,
    draws: int = 1000,
    tune: int | None = None,
    chains: int = 4,
    random_seed: Any = None,
    nuts_sampler: Sampler = "nutpie",
) -> Any:
    """Run `pm.sample` quietly. The model keeps its transforms, so a wrong one shows in the draws.

    Examples
    --------
    >>> with pm.Model() as model:
    ...     rate = pm.Gamma("rate", 2, 1)
    >>> sample_model(model, draws=100, chains=2, random_seed=1).posterior["rate"].shape
    (2, 100)
    """
    require_continuous(model)
    settings = Settings(draws, chains, tune, nuts_sampler)
    settings.require_room(len(model.free_RVs))
    with quiet(), np.errstate(all="ignore"):
        try:
            return pm.sample(
                settings.draws,
                tune=settings.tune or 1000,
                chains=settings.chains,
                cores=1,
                random_seed=valid.seed(random_seed),
                nuts_sampler=nuts_sampler,
                progressbar=False,
                compute_convergence_checks=False,
                model=model,
            )
        except RuntimeError as error:  # both samplers' way to say that no start was found
            cause = str(error).strip().splitlines()[0]
            raise ValueError(f"NUTS could not run on this model: {cause}") from error
