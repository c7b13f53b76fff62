"""Take the name and the parameters out of a distribution of SciPy's or PyMC's."""

from typing import Any

import numpy as np

_PYMC_NAMES = {
    "BetaClipped": "Beta",
    "InvGamma": "InverseGamma",
    "MarginalMixture": "Mixture",
    "WeibullBeta": "Weibull",
}
"""Where the name of PyTensor's operator differs from the one that PyMC's user writes."""


def scipy_parameters(frozen: Any) -> tuple[str, list[float], dict[str, float]]:
    """A SciPy distribution's name, its shapes, and its `loc` and `scale`."""
    match type(frozen).__name__:
        # The distributions that SciPy 1.15 began are classes, and are not frozen.
        case "Normal" | "StandardNormal":
            return "norm", [], {"loc": frozen.mu, "scale": frozen.sigma}
        case "Uniform":
            return "uniform", [], {"loc": frozen.a, "scale": frozen.b - frozen.a}
        case "Logistic":
            return "logistic", [], {}
    if not hasattr(frozen, "dist"):
        name = getattr(frozen, "name", type(frozen).__name__)
        raise ValueError(f"SciPy's {name} is not a frozen distribution such as beta(2, 3)")
    names = (frozen.dist.shapes or "").replace(",", " ").split()
    given = dict(zip([*names, "loc", "scale"], frozen.args, strict=False)) | frozen.kwds
    return frozen.dist.name, [given.pop(name) for name in names], given


def pymc_name(variable: Any) -> str:
    """The name of the distribution of a PyMC `.dist()`."""
    name = type(variable.owner.op).__name__.removeprefix("PyMC").removesuffix("RV")
    return _PYMC_NAMES.get(name, name)


def pymc_parameters(variable: Any) -> tuple[str, list[Any]]:
    """The name and the parameters of a PyMC `.dist()`, as its user wrote them."""
    name, op = pymc_name(variable), variable.owner.op
    if name in ("Mixture", "Truncated"):
        return name, []  # These are made of other distributions.
    if not hasattr(op, "dist_params"):
        raise ValueError(f"PyMC's {variable} is not a distribution made with .dist()")
    parameters = [constant(parameter) for parameter in op.dist_params(variable.owner)]
    if name in ("Exponential", "Gamma"):  # PyTensor keeps a scale, where PyMC takes a rate
        parameters[-1] = 1 / parameters[-1]
    if name in ("HalfNormal", "HalfCauchy"):  # PyTensor keeps a location of 0 too
        parameters = parameters[-1:]
    return name, parameters


def constant(parameter: Any) -> Any:
    """The value of a PyTensor graph that has no random input."""
    pending = [parameter]
    while pending:
        if node := pending.pop().owner:
            if hasattr(node.op, "dist_params"):
                raise ValueError(f"a prior's parameters must be numbers, not random: {parameter}")
            pending.extend(node.inputs)
    if parameter.owner and str(parameter.owner.op) == "Reciprocal":
        return 1 / constant(parameter.owner.inputs[0])  # PyMC 5 would divide in float32
    value = parameter.data if hasattr(parameter, "data") else parameter.eval(mode="FAST_COMPILE")
    return np.asarray(value, dtype=float)
