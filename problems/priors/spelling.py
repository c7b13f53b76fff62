"""Read a prior as it is spelled on the command line. The text is parsed, never run."""

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from ..validation import refuse_model, shown
from .coin import Beta, TruncatedNormal
from .compound import ByGroup, Mixture, Updated
from .die import Dirichlet, LogisticNormal
from .family import FAMILIES, cut, family, rate_family
from .points import Discrete, Fair, Point, as_probabilities
from .rate import Gamma, HalfNormal, Jeffreys, LogNormal
from .record import CoinDensity, Prior, as_prior

MAX_LENGTH = 1_000_000
"""Characters. A drawn curve with the most knots, each number to 17 digits, takes under half."""

Makers = dict[str, Callable[..., Prior]]


def parse_prior(text: str) -> Prior:
    """The prior that `text` spells. Whatever a prior prints as parses back to it.

    `jeffreys`, points and SciPy's families are read as for a coin. `Rate` takes the text itself,
    and reads them as for a rate.

    Returns
    -------
    Prior

    Raises
    ------
    ValueError
        If the text spells no prior, or a parameter is out of range.

    Examples
    --------
    >>> parse_prior("0.9*beta(2, 8) + 0.1*uniform").weights
    (0.9, 0.1)
    """
    refuse_model("parse_prior", text, 'text such as "beta(2, 3)"')
    return _parse(text, _FOR_COINS_AND_DICE)


def parse_rate_prior(text: str) -> Prior:
    """The prior for a rate that `text` spells."""
    return _parse(text, _FOR_RATES)


as_prior.register(str, parse_prior)


def _parse(text: str, makers: Makers) -> Prior:
    if len(text) > MAX_LENGTH:
        raise ValueError(
            f"the prior has {len(text):,} characters, past the limit of {MAX_LENGTH:,}"
        )
    try:
        return _prior(ast.parse(text.strip(), mode="eval").body, makers)
    except (SyntaxError, RecursionError, MemoryError):
        name = "gamma" if makers is _FOR_RATES else "beta"
        raise ValueError(
            f"cannot read the prior {shown(text)}: write it like '{name}(2, 8)' "
            f"or '0.9*{name}(2, 8) + 0.1*{name}(1, 1)'"
        ) from None
    except (ValueError, ZeroDivisionError, OverflowError) as error:
        raise ValueError(f"in the prior {shown(text)}: {error}") from None


def _scipy(name: str, *numbers: float, lower: float = 0, upper: float = 1, **named: float) -> Prior:
    if name in _SHAPELESS and numbers:
        if len(numbers) != 2:  # SciPy would take one number for loc, where most people mean scale.
            raise ValueError(f"write {name}(LOC, SCALE) or {name}(scale=SCALE)")
        return _scipy(name, lower=lower, upper=upper, loc=numbers[0], scale=numbers[1], **named)
    return cut(family(name, *numbers, **named), lower, upper)


def _beta(*shapes: float, **named: float) -> Prior:
    if "mean" in named:
        return Beta.from_mean(*shapes, **named)
    if "mass" in named:
        return Beta.from_interval(*shapes, **named)
    if "loc" in named or "scale" in named:
        return _scipy("beta", *shapes, **named)
    return Beta(*shapes, **named)


def _gamma(in_scipy: Callable[..., Prior], *numbers: float, **named: float) -> Prior:
    """Two numbers are a shape and a rate. One number and `scale=` are SciPy's spelling."""
    named = {{"shape": "alpha", "rate": "beta"}.get(key, key): x for key, x in named.items()}
    if len(numbers) == 2 or "beta" in named:
        return Gamma(*numbers, **named)
    shape = [named.pop("alpha")] if "alpha" in named else []
    return in_scipy("gamma", *shape, *numbers, **named)


def _listed(make: Callable[..., Prior], *values: Any, **named: Any) -> Prior:
    """Take a list without its brackets too, as in `dirichlet(9, 3, 3, 1)`."""
    return make(values, **named) if len(values) > 1 else make(*values, **named)


def _probabilities(make: Callable[..., Prior], *values: Any, **named: Any) -> Prior:
    return as_probabilities(make(*values, **named))


_SHAPELESS = {"arcsine", "halfcauchy", "halfnorm", "norm"} | {
    name for name, standard in FAMILIES.items() if not standard.shape_count
}
_SCIPY = {*FAMILIES, *_SHAPELESS, "chi2", "powerlaw", "triang", "truncnorm"}
_FOR_ALL: Makers = {
    "halfnormal": HalfNormal,
    "lognormal": LogNormal,
    "updated": Updated,
}
_FOR_COINS_AND_DICE: Makers = {
    **{name: partial(_scipy, name) for name in _SCIPY},
    **{kind.spelling: kind for kind in CoinDensity.__subclasses__() if hasattr(kind, "spelling")},
    **_FOR_ALL,
    "benford": Point.benford,
    "beta": _beta,
    "dirichlet": partial(_listed, Dirichlet),
    "discrete": partial(_probabilities, Discrete),
    "fair": Fair,
    "gamma": partial(_gamma, _scipy),
    "jeffreys": partial(Beta, 0.5, 0.5),
    "logisticnormal": LogisticNormal,
    "normal": TruncatedNormal,
    "point": partial(_probabilities, partial(_listed, Point)),
    "ratio": partial(_listed, Point.from_ratio),
    "truncatednormal": TruncatedNormal,
}
_FOR_RATES: Makers = {
    **{name: partial(rate_family, name) for name in ("chi2", "expon", "halfnorm", "lognorm")},
    **_FOR_ALL,
    "discrete": Discrete,
    "exponential": lambda rate: Gamma(1, rate),
    "gamma": partial(_gamma, rate_family),
    "jeffreys": Jeffreys,
    "point": Point,
}


def _prior(node: ast.expr, makers: Makers) -> Prior:
    match node:
        case ast.BinOp():
            weights, parts = zip(*_terms(node, makers), strict=True)
            return Mixture(weights, parts)
        case ast.Dict():
            return ByGroup(_by_name(node, partial(_prior, makers=makers)))
        case ast.Name(name):
            return _make(makers, name, [], {})
        case ast.Call(ast.Name("updated"), [prior, data], []):
            return Updated(_prior(prior, makers), _value(data))
        case ast.Call(ast.Name(name), arguments, keywords):
            named = {str(keyword.arg).lower(): _value(keyword.value) for keyword in keywords}
            return _make(makers, name, [_value(argument) for argument in arguments], named)
    raise SyntaxError


def _terms(node: ast.expr, makers: Makers) -> list[tuple[float, Prior]]:
    terms, pending = [], [node]
    while pending:
        match pending.pop():
            case ast.BinOp(left, ast.Add(), right):
                pending += [right, left]
            case ast.BinOp(weight, ast.Mult(), part):
                terms.append((_value(weight), _prior(part, makers)))
            case _:
                raise SyntaxError
    return terms


def _make(makers: Makers, name: str, arguments: list[Any], named: dict[str, Any]) -> Prior:
    if name.lower() not in makers:
        which = "prior for a rate" if makers is _FOR_RATES else "prior"
        raise ValueError(f"no {which} is called {name!r}; choose from {', '.join(sorted(makers))}")
    try:
        return makers[name.lower()](*arguments, **named)
    except TypeError as error:
        cause = str(error).rpartition("() ")[2].replace("positional ", "")
        raise ValueError(f"{name} has the wrong arguments ({cause})") from None


def _by_name(node: ast.Dict, read: Callable[[ast.expr], Any]) -> dict[Any, Any]:
    pairs = zip(node.keys, node.values, strict=True)
    by_name = {_label(key): read(item) for key, item in pairs}
    if len(by_name) < len(node.keys):
        raise ValueError("a face or a group is named twice")
    return by_name


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(int() | float() as value):
            return value
        case ast.Name(word) if word.lower() in ("nan", "inf"):
            return float(word)
        case ast.UnaryOp(ast.USub(), operand):
            return -_number(operand)
        case ast.BinOp(left, ast.Div(), right):
            return _number(left) / _number(right)
        case ast.List(items) | ast.Tuple(items):
            return [_value(item) for item in items]
        case ast.Dict():
            return _by_name(node, _value)
    raise SyntaxError


def _number(node: ast.expr) -> float:
    value = _value(node)
    if not isinstance(value, int | float):
        raise SyntaxError
    return value


def _label(node: ast.expr | None) -> Any:
    match node:
        case ast.Name(word) | ast.Constant(str() as word):
            return word
        case ast.Constant(None):
            return "None"
    return _number(node) if node else _value(node)
