"""The target for a `Joint`: NUTS calls the user's function back, and takes its differences.

An inexact gradient only slows NUTS. Its draws stay right as long as the density is.
"""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from nutpie.compiled_pyfunc import from_pyfunc

from ....problems import Argument, Array, InputError
from ....problems.density import DensityProblem
from ...settings import Settings
from ..sampler import jittered_start, sample_with_nutpie, with_retry
from ..target import Chains, Values
from .target import ModelTarget


class FunctionTarget(ModelTarget):
    """The sampler moves on the problem's own real line."""

    tune = 500

    def draw(self, settings: Settings, seed: int) -> Chains:
        if settings.nuts_sampler != "nutpie":
            raise InputError(Argument("nuts_sampler"), " must be 'nutpie' for a Joint")
        problem, settings = self._problem, settings.tuned(self.tune)
        callback = _Callback(problem)

        def start(seed: int) -> Array:
            centre, rng = problem.unconstrain(problem.start()), np.random.default_rng(seed)
            if self._starts is not None:
                return np.asarray(problem.unconstrain(rng.choice(self._starts, 1))[0])
            z = jittered_start(centre, lambda z: np.isfinite(callback(z[0])[0]), rng)
            if z is None:
                raise InputError("NUTS cannot start: give a likelier point with Real(initval=...)")
            return z

        def sample(accept: float) -> tuple[Array, Values]:
            return sample_with_nutpie(callback.for_nutpie(start), settings, seed, accept)

        start(seed)  # If there is none, the error comes from here and not from nutpie.
        try:
            z, statistics = with_retry(sample)
        finally:
            if callback.error:  # nutpie would report only that the function failed.
                raise callback.error
        return Chains(z, self.constrain(z.reshape(-1, self.size)), statistics)


class _Callback:
    """The log density and its gradient at one point, for one of nutpie's threads at a time."""

    def __init__(self, problem: DensityProblem) -> None:
        self._problem, self._lock = problem, threading.Lock()
        self.error: InputError | None = None

    def __call__(self, z: Array) -> tuple[float, Array]:
        try:
            with self._lock:
                (value,), (gradient,) = self._problem.gradient(z[None])
        except InputError as error:
            self.error = error
            raise
        if not (np.isfinite(value) and np.isfinite(gradient).all()):
            return -np.inf, np.zeros_like(gradient)
        return float(value), gradient

    def for_nutpie(self, start: Callable[[int], Array]) -> Any:
        size = self._problem.dimension
        return from_pyfunc(
            size,
            make_logp_fn=lambda: self,
            make_expand_fn=lambda *seeds: lambda z: {"z": np.array(z)},
            expanded_dtypes=[np.dtype("float64")],
            expanded_shapes=[(size,)],
            expanded_names=["z"],
            make_initial_point_fn=start,
        )
