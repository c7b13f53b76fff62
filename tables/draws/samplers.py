"""Draws in a sampler's own result. No sampler is imported: each is known by its methods."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .file import DrawFile, numeric_array
from .frames import from_frame, stan_variables


def from_sampler(result: Any) -> DrawFile | None:
    """The draws in a result from PyMC, NumPyro, CmdStanPy or emcee; None for anything else."""
    # The class is asked, since these objects take an unknown attribute for a variable's name.
    kind = type(result)
    if hasattr(kind, "get_sampler_stats"):
        return _from_multitrace(result)
    if hasattr(kind, "get_extra_fields"):
        return _from_numpyro(result)
    if hasattr(kind, "stan_variables") or hasattr(kind, "draws_pd"):
        frame = _cmdstanpy_frame(result)
        return from_frame(frame, expected=stan_variables(frame.columns))
    if hasattr(kind, "get_chain"):
        return _from_emcee(result)
    return None


def _from_multitrace(trace: Any) -> DrawFile:
    names = [name for name in trace.varnames if not name.endswith("__")]
    chains = {name: trace.get_values(name, combine=False, squeeze=False) for name in names}
    recorded = "diverging" in trace.stat_names
    return _from_chains(chains, trace.get_sampler_stats("diverging") if recorded else None)


def _from_numpyro(mcmc: Any) -> DrawFile:
    """With a `potential_fn` and no model, the draws are nested as `init_params` was."""
    try:
        chains = mcmc.get_samples(group_by_chain=True)
    except (AssertionError, TypeError):  # Which of the two depends on NumPyro's version.
        raise ValueError("this MCMC has no draws yet: call its run method first") from None
    named = chains._asdict() if hasattr(chains, "_asdict") else chains
    if not isinstance(named, Mapping):
        named = {"": named}
    if not all(hasattr(values, "shape") for values in named.values()):
        raise ValueError(
            "this MCMC's draws are in a list or a nested dict, so their variables have no names: "
            "give a dict of arrays, made from its get_samples(group_by_chain=True)"
        )
    return _from_chains(named, mcmc.get_extra_fields().get("diverging"))


def _cmdstanpy_frame(fit: Any) -> Any:
    kind = type(fit)
    if hasattr(kind, "draws_pd"):  # MCMC, Laplace or generated quantities
        return fit.draws_pd()
    if hasattr(kind, "variational_sample_pd"):
        return fit.variational_sample_pd
    if hasattr(kind, "draws"):  # Pathfinder
        import pandas as pd

        return pd.DataFrame(fit.draws(), columns=list(fit.column_names))
    raise ValueError(f"a {kind.__name__} holds a point estimate, and no draws")


def _from_emcee(sampler: Any) -> DrawFile:
    """Each walker is a chain."""
    walkers = numeric_array(sampler.get_chain()).swapaxes(0, 1)
    places = getattr(sampler, "parameter_names", None) or {"": slice(None)}
    return DrawFile({name: walkers[..., place] for name, place in places.items()})


def _from_chains(chains: Mapping[str, Any], diverging: Any) -> DrawFile:
    variables = {str(name): numeric_array(values) for name, values in chains.items()}
    divergences = None if diverging is None else int(np.asarray(diverging).sum())
    return DrawFile(variables, divergences=divergences)
