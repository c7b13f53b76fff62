"""The rows of a CmdStan CSV file that are draws from the posterior, as its comments tell."""

import math
import re
from collections.abc import Collection, Mapping
from typing import Any

from .file import DrawFile
from .frames import from_frame, stan_variables

_SETTING = re.compile(r"#\s*(\w+)\s*=\s*(\S+)")


def from_stan(frame: Any, comments: Mapping[int, str], expected: Collection[str]) -> DrawFile:
    """The draws in a table with a column lp__. Rows and comments are indexed by their line."""
    settings: dict[str, str] = {}
    for match in filter(None, map(_SETTING.match, comments.values())):
        settings.setdefault(match[1], match[2].lower())
    adapted = [number for number, line in comments.items() if "Adaptation terminated" in line]
    variables = stan_variables(frame.columns)
    # A run's two files have the same settings, but only the output tells of the adaptation.
    has_diagnostic_file = settings.get("diagnostic_file", "(default)") != "(default)"
    if has_diagnostic_file and not adapted and _has_momenta_and_gradients(variables):
        raise ValueError(
            "this is Stan's diagnostic file, whose values are on the unconstrained scale: "
            "give its output file instead"
        )

    method = settings.get("method", "sample")
    if method in ("optimize", "diagnose", "log_prob"):
        raise ValueError(f"Stan's method {method!r} makes no draws")
    if method == "variational":
        frame = frame.iloc[1:]  # The first row is the approximation's mean.
    elif method.startswith("sampl"):
        frame = _after_warmup(frame, settings, adapted)
    # Without settings, the table has been through other hands, and may have gained a "chain".
    return from_frame(frame, "line", variables if settings else expected)


def _has_momenta_and_gradients(titles: list[str]) -> bool:
    positions = titles[: len(titles) // 3]
    return titles == [prefix + name for prefix in ("", "p_", "g_") for name in positions]


def _after_warmup(frame: Any, settings: Mapping[str, str], adapted: list[int]) -> Any:
    """`adapted` holds the lines on which Stan says that adaptation ended."""
    if len(adapted) > 1:
        raise ValueError(f"line {adapted[1]} starts a second chain: give each chain its own file")
    thin = max(int(settings.get("thin", 1)), 1)
    warmup = int(frame.index.searchsorted(adapted[0])) if adapted else 0
    saved = settings.get("save_warmup") in ("1", "true")
    if saved and not warmup and settings.get("algorithm") != "fixed_param":
        iterations = settings.get("num_warmup", settings.get("warmup"))
        if iterations is None:
            raise ValueError("the warm-up was saved, but nothing says where it ends")
        warmup = math.ceil(int(iterations) / thin)
    frame = frame.iloc[warmup:]
    promised = math.ceil(int(settings.get("num_samples", len(frame) * thin)) / thin)
    if len(frame) != promised:
        raise ValueError(
            f"Stan's settings promise {promised:,} draws after warm-up, but there are "
            f"{len(frame):,}: was the run cut short, or the file edited?"
        )
    return frame
