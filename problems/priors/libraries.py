"""Read the name and the parameters of a distribution of SciPy's, PreliZ's or PyMC's.

A distribution is known by its exact class, since anyone's may bear a familiar name. No library is
imported here: whoever holds one of its distributions has loaded it already.
"""

import sys
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np


def library_of(candidate: Any) -> str | None:
    """The library that defines its class, if it may be one of their distributions."""
    package = type(candidate).__module__.partition(".")[0]
    if package == "pytensor":
        return "PyMC" if candidate.owner else None
    return {"scipy": "SciPy", "preliz": "PreliZ"}.get(package)


def is_scipy_dirichlet(distribution: Any) -> bool:
    """Whether it is what `scipy.stats.dirichlet(alpha)` returns."""
    stats = sys.modules.get("scipy.stats")
    return stats is not None and type(distribution) is type(stats.dirichlet([1, 1]))


def read_scipy(distribution: Any) -> tuple[str, list[Any], dict[str, Any]]:
    """SciPy's name for it, its shape parameters, and its `loc` and `scale`."""
    stats = sys.modules.get("scipy.stats")
    # The distributions that SciPy 1.15 began are classes, and are not frozen.
    kind = type(distribution)
    if stats and kind in (stats.Normal, type(stats.Normal())):
        return "norm", [], {"loc": distribution.mu, "scale": distribution.sigma}
    if stats and kind is stats.Uniform:
        return "uniform", [], {"loc": distribution.a, "scale": distribution.b - distribution.a}
    if kind is getattr(stats, "Logistic", None):
        return "logistic", [], {}
    if not hasattr(distribution, "dist"):
        shown = getattr(distribution, "name", kind.__name__)
        raise ValueError(f"SciPy's {shown} is not a frozen distribution such as beta(2, 3)")

    family = distribution.dist
    own: Any = getattr(stats, family.name, None)
    if type(family) is not type(own) or (family.a, family.b) != (own.a, own.b):
        raise ValueError(
            f"the distribution is named {family.name!r}, but is not SciPy's own: for a coin, give "
            "its logpdf as the prior"
        )
    names = (family.shapes or "").replace(",", " ").split()
    given = dict(zip([*names, "loc", "scale"], distribution.args, strict=False)) | distribution.kwds
    shapes = [given.pop(name) for name in names]
    return family.name, shapes, given


def read_preliz(distribution: Any, attributes: Mapping[str, str]) -> tuple[str, list[Any]]:
    """Its name and, if that is among `attributes`, the parameters that are spelled there."""
    preliz = sys.modules["preliz"]
    for name, spelled in attributes.items():
        if type(distribution) is getattr(preliz, name, None):
            return name, [getattr(distribution, each, None) for each in spelled.split()]
    return type(distribution).__name__, []


def read_pymc(variable: Any, names: Collection[str]) -> tuple[str, list[Any]]:
    """Its name and, if that is among `names`, its parameters as its user wrote them."""
    node = variable.owner
    if not hasattr(node.op, "dist_params") or "pymc" not in sys.modules:
        raise ValueError(f"PyMC's {variable} is not a distribution made with .dist()")
    name = next((name for name in names if _is_pymc(node.op, name)), None)
    if name == "Mixture":
        _, weights, *parts = node.inputs
        return name, [_constant(weights), parts]
    if name == "Truncated":
        *inputs, lower, upper = node.inputs
        whole = node.op.base_rv_op.make_node(*inputs).default_output()
        return name, [whole, _constant(lower), _constant(upper)]
    if name is None and _is_logit_normal(node.op):
        name = "LogitNormal"
    if name is None:
        printed = node.op._print_name[0]
        if printed in names:
            raise ValueError(f"the distribution is named {printed!r}, but is not PyMC's own")
        return printed, []

    parameters = [_constant(parameter) for parameter in node.op.dist_params(node)]
    if name in ("Exponential", "Gamma"):  # PyTensor keeps a scale, where PyMC takes a rate.
        parameters[-1] = 1 / parameters[-1]
    if name in ("HalfNormal", "HalfCauchy"):  # PyTensor keeps a location of 0 too.
        parameters = parameters[-1:]
    return name, parameters


def _is_pymc(op: Any, name: str) -> bool:
    """Whether this is the operation that PyMC's distribution of this name puts in a graph."""
    distribution = getattr(sys.modules["pymc"], name)
    own = getattr(distribution, "rv_type", None), type(getattr(distribution, "rv_op", None))
    return type(op) in own


def _is_logit_normal(op: Any) -> bool:
    """PyMC's has no class of its own, but is the logistic function of a normal of its inputs."""
    if not getattr(op, "inline_logprob", False):
        return False
    last = op.inner_outputs[0].owner
    if last is None or last.op != sys.modules["pytensor.tensor"].sigmoid:
        return False
    normal = last.inputs[0].owner
    if normal is None or not _is_pymc(normal.op, "Normal"):
        return False
    return list(normal.op.dist_params(normal)) == list(op.inner_inputs[1:-1])


def _constant(parameter: Any) -> Any:
    """The value of a PyTensor graph that has no random input."""
    pending = [parameter]
    while pending:
        if node := pending.pop().owner:
            if hasattr(node.op, "dist_params"):
                raise ValueError(f"a prior's parameters must be numbers, not random: {parameter}")
            pending.extend(node.inputs)
    if parameter.owner and parameter.owner.op == sys.modules["pytensor.tensor"].reciprocal:
        return 1 / _constant(parameter.owner.inputs[0])  # PyMC 5 would divide in float32.
    value = parameter.data if hasattr(parameter, "data") else parameter.eval(mode="FAST_COMPILE")
    return np.asarray(value, dtype=float)
