"""A Bambi model as a PyMC model of the variables that Bambi reports.

Bambi samples one set of variables and reports another:

    Intercept = the sampled intercept − mean(X) · β       since it centres the predictors
    1|g       = 1|g_offset × 1|g_sigma                    and the offsets are then dropped

Here the reported ones are the free variables, with the priors that those lines imply. The joint
distribution and the evidence are the same. Those with normal priors are standardised for NUTS,
which then moves in Bambi's own coordinates.
"""

import copy
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.logprob.transforms import Transform
from pytensor.graph.basic import clone_get_equiv
from pytensor.graph.traversal import ancestors

from ..backend.quiet import quiet
from .structure.families import classes, family

_CONVERTED: "WeakKeyDictionary[Any, pm.Model]" = WeakKeyDictionary()
"""By Bambi's own PyMC model, which it builds anew after any change."""


class Standardise(Transform):  # type: ignore[misc]
    """Sample a normal variable as (value − mu) / sigma: the non-centred parameterisation."""

    name = "standardised"

    def forward(self, value: Any, *inputs: Any) -> Any:
        *_, mu, sigma = inputs
        return (value - mu) / sigma

    def backward(self, value: Any, *inputs: Any) -> Any:
        *_, mu, sigma = inputs
        return mu + sigma * value

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        *_, sigma = inputs
        return pt.log(sigma) + pt.zeros_like(value)


def as_reported(bambi_model: Any) -> pm.Model:
    """The PyMC model whose free variables are those in the result of `bambi_model.fit()`."""
    with quiet():
        if not bambi_model.built:
            bambi_model = copy.copy(bambi_model)  # the user's model stays as it is
            bambi_model.build()
        original = bambi_model.backend.model
        if original not in _CONVERTED:
            _CONVERTED[original] = _Conversion(bambi_model).model
        return _CONVERTED[original]


class _Conversion:
    """Copies Bambi's variables into a new model, each after those that it depends on."""

    def __init__(self, bambi_model: Any) -> None:
        self._original = original = bambi_model.backend.model
        self._copies: dict[Any, Any] = {}
        intercepts = _centred_intercepts(bambi_model)
        effects = {f"{each.name}_offset": each for each in original.deterministics}

        with pm.Model(coords=original.coords, model=None) as self.model:
            for variable in original.free_RVs:
                if variable.name in effects:
                    self._add_effect(effects[variable.name], offset=variable)
                elif variable.name not in intercepts:
                    self._add_unchanged(variable)
            for name, shift in intercepts.items():
                self._add_intercept(original[name], self._copy(shift))
            for variable in original.deterministics:
                # Bambi reports no parameter of the likelihood for each row, such as mu.
                if variable not in self._copies and not _is_per_row(variable.name, bambi_model):
                    self._add_deterministic(variable)
            for variable in original.observed_RVs:
                self._add_observed(variable)
            for variable in original.potentials:
                pm.Potential(variable.name, self._copy(variable))

    def _add_unchanged(self, variable: Any) -> None:
        self._copies[variable] = self.model.register_rv(
            self._copy(variable),
            variable.name,
            dims=self._dims(variable),
            default_transform=self._original.rvs_to_transforms[variable],
            initval=self._original.rvs_to_initial_values[variable],
        )

    def _add_effect(self, effect: Any, offset: Any) -> None:
        """offset × sigma, with a standard normal offset, is Normal(0, |sigma|)."""
        named = set(self._original.named_vars.values()) - {effect}
        (scale,) = named.intersection(ancestors([effect], blockers=named)) - {offset}
        sigma = self._copies[scale]
        is_positive = self._original.rvs_to_transforms.get(scale) is pm.distributions.transforms.log
        self._copies[effect] = pm.Normal(
            effect.name,
            mu=0,
            sigma=sigma if is_positive else abs(sigma),
            dims=self._dims(effect),
            default_transform=Standardise(),
        )
        self._copies[offset] = self._copies[effect] / sigma

    def _add_intercept(self, centred: Any, shift: Any) -> None:
        """The prior that Bambi puts on the centred intercept, moved down by `shift`."""
        name, dims = centred.name, self._dims(centred)
        prior = self._copy(centred)
        if family(prior) in classes(pm.Normal):
            mu, sigma = prior.owner.op.dist_params(prior.owner)
            intercept = pm.Normal(
                name, mu - shift, sigma, dims=dims, default_transform=Standardise()
            )
        elif family(prior) in classes(pm.Flat):
            intercept = pm.Flat(name, dims=dims)
        else:

            def moved(shift: Any, size: Any) -> Any:
                return change_dist_size(prior, shift.shape) - shift

            intercept = pm.CustomDist(name, shift, dist=moved, dims=dims)
        self._copies[centred] = intercept + shift

    def _add_deterministic(self, variable: Any) -> None:
        value = self._copy(variable)
        self._copies[variable] = pm.Deterministic(variable.name, value, dims=self._dims(variable))

    def _add_observed(self, variable: Any) -> None:
        data = self._original.rvs_to_values[variable].eval(mode="FAST_COMPILE")
        self._copies[variable] = self.model.register_rv(
            self._copy(variable), variable.name, observed=data, dims=self._dims(variable)
        )

    def _copy(self, graph: Any) -> Any:
        """The graph, with the new model's variables in place of Bambi's."""
        known = dict(self._copies)
        return clone_get_equiv([*known], [graph], copy_orphans=False, memo=known)[graph]

    def _dims(self, variable: Any) -> Any:
        return self._original.named_vars_to_dims.get(variable.name)


def _centred_intercepts(bambi_model: Any) -> dict[str, Any]:
    """For each intercept that Bambi centred, the graph of mean(X) · β."""
    model = bambi_model.backend.model
    shifts = {}
    for built in bambi_model.backend.distributional_components.values():
        if built.design_matrix_without_intercept is None:
            continue
        intercept = model[_name(built.component.intercept_term)]
        shift = 0
        for term in built.component.common_terms.values():
            coefficients = model[_name(term)]
            means = np.mean(term.data, axis=0, dtype=float)
            if coefficients.ndim > intercept.ndim:  # the term has several columns
                shift += pt.dot(np.atleast_1d(means), coefficients)
            else:
                shift += means.item() * coefficients
        shifts[intercept.name] = shift
    return shifts


def _is_per_row(name: str, bambi_model: Any) -> bool:
    components = bambi_model.backend.distributional_components.values()
    return name in (_name(built.component) for built in components)


def _name(term: Any) -> str:
    return str(term.alias or term.name)
