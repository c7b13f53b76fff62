"""Read a prior as it is spelled on the command line. The text is parsed, never run."""

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from ..validation import shown
from .custom import FAMILIES
from .die import Dirichlet, LogisticNormal
from .foreign import cut, family
from .probability import Beta, Mixture
from .record import Prior

MAX_LENGTH = 1_000_000


def parse_prior(text: str) -> Prior:
    """The prior that `text` spells. Whatever a prior prints as parses back to it.

    Examples
    --------
    >>> parse_prior("0.9*beta(2, 8) + 0.1*uniform").weights
    (0.9, 0.1)
    """
    if len(text) > MAX_LENGTH:
        raise ValueError(
            f"the prior has {len(text):,} characters, past the limit of {MAX_LENGTH:,}"
        )
    try:
        return _prior(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError(
            f"cannot read the prior {shown(text)}: write it like 'beta(2, 8)' "
            "or '0.9*beta(2, 8) + 0.1*uniform'"
        ) from None
    except (ValueError, ZeroDivisionError, OverflowError) as error:
        raise ValueError(f"in the prior {shown(text)}: {error}") from None


def _scipy(name: str, *shapes: float, lower: float = 0, upper: float = 1, **place: float) -> Prior:
    return cut(family(name, *shapes, **place), lower, upper)


def _beta(*shapes: float, **named: float) -> Prior:
    if "mean" in named:
        return Beta.from_mean(*shapes, **named)
    if "mass" in named:
        return Beta.from_interval(*shapes, **named)
    return (
        _scipy("beta", *shapes, **named) if {"loc", "scale"} & {*named} else Beta(*shapes, **named)
    )


def _dirichlet(*alpha: Any, **named: Any) -> Prior:
    return Dirichlet(alpha, **named) if len(alpha) > 1 else Dirichlet(*alpha, **named)


def _makers() -> dict[str, Callable[..., Prior]]:
    records = {kind.spelling: kind for kind in Prior.__subclasses__() if hasattr(kind, "spelling")}
    return {
        **{name: partial(_scipy, name) for name in FAMILIES},
        **records,
        "beta": _beta,
        "dirichlet": _dirichlet,
        "jeffreys": partial(Beta, 0.5, 0.5),
        "logisticnormal": LogisticNormal,
        "point": lambda *values: records["point"](*([values] if len(values) > 1 else values)),
        "truncatednormal": records["truncnormal"],
    }


def _prior(node: ast.expr) -> Prior:
    match node:
        case ast.BinOp():
            weights, parts = zip(*_terms(node), strict=True)
            return Mixture(weights, parts)
        case ast.Name(name):
            return _make(name, [], {})
        case ast.Call(ast.Name(name), arguments, keywords):
            named = {str(keyword.arg).lower(): _value(keyword.value) for keyword in keywords}
            return _make(name, [_value(argument) for argument in arguments], named)
    raise SyntaxError


def _terms(node: ast.expr) -> list[tuple[float, Prior]]:
    terms, pending = [], [node]
    while pending:
        match pending.pop():
            case ast.BinOp(left, ast.Add(), right):
                pending += [right, left]
            case ast.BinOp(weight, ast.Mult(), part):
                terms.append((_value(weight), _prior(part)))
            case _:
                raise SyntaxError
    return terms


def _make(name: str, arguments: list[Any], named: dict[str, Any]) -> Prior:
    makers = _makers()
    if name.lower() not in makers:
        raise ValueError(f"no prior is called {name!r}; choose from {', '.join(sorted(makers))}")
    try:
        return makers[name.lower()](*arguments, **named)
    except TypeError as error:
        cause = str(error).rpartition("() ")[2].replace("positional ", "")
        raise ValueError(f"{name} has the wrong arguments ({cause})") from None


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
        case ast.Dict(keys, values):
            by_face = {_face(key): _value(item) for key, item in zip(keys, values, strict=True)}
            if len(by_face) < len(keys):
                raise ValueError("a face is named twice")
            return by_face
    raise SyntaxError


def _number(node: ast.expr) -> float:
    value = _value(node)
    if not isinstance(value, int | float):
        raise SyntaxError
    return value


def _face(node: ast.expr | None) -> Any:
    match node:
        case ast.Name(word) | ast.Constant(str() as word):
            return word
        case ast.Constant(None):
            return "None"
    return _number(node) if node else _value(node)
