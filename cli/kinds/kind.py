"""What a command needs to know of a kind of problem, and the loading that all kinds share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...problems import Groups, Prior, Problem
from .. import options
from ..data import Data
from ..options import Option, Sections
from ..request import Request
from ..terminal import working

Stated = dict[str, Any]
"""The prior and the pooling, as keyword arguments of a problem."""


@dataclass(frozen=True)
class Kind:
    """A coin, a die, a rate or a user's model.

    Attributes
    ----------
    typed, table, model
        The options for data on the command line, for data in a file, and for the prior.
    from_typed
        The problem that the `typed` options state.
    from_file
        The problems in a file, given the options of `table` and `model` by name.
    series
        The `typed` data as arguments of `sequence`.
    rivals
        What `compare` takes where priors are lacking: the null hypothesis, then the open one.
    """

    name: str
    typed: tuple[Option, ...]
    table: tuple[Option, ...]
    model: tuple[Option, ...]
    from_typed: Callable[[Request, Stated], Data]
    from_file: Callable[..., Data]
    series: Callable[[Request, Problem], dict[str, Any]] | None = None
    rivals: tuple[tuple[str, Prior], ...] = ()

    @property
    def sections(self) -> Sections:
        """Its options, under the headings of the help."""
        return {options.TYPED: self.typed, options.TABLE: self.table, options.MODEL: self.model}

    def load(self, request: Request, *, model: bool = True, **reading: Any) -> Data:
        """The data that a request states. With `model` off, under the default prior."""
        stated = request.pick("prior", "pooling", "rho_prior") if model else {}
        if model and stated.get("pooling") != "partial":
            request.refuse("needs --pooling partial", "rho_prior")
        if "file" in request:
            only_typed = [option.name for option in self.typed if not option.anywhere]
            request.refuse(f"does not go with a FILE, here {request['file']!r}", *only_typed)
            names = [option.name for option in (*self.typed, *self.table)]
            shape = _running_totals(request) | request.pick(*names)
            with working("Reading", slow=request["file"] != "-"):
                data = self.from_file(request["file"], **shape | stated | reading)
        else:
            place = ", which goes before --samples" if "samples" in request else ""
            request.refuse(f"needs a FILE{place}", *(o.name for o in self.table if not o.anywhere))
            data = self.from_typed(request, stated)
        if not isinstance(data.problems[0], Groups):
            request.refuse("needs groups: give lists of counts, or --by", "pooling", "rho_prior")
        return data


def _running_totals(request: Request) -> dict[str, bool]:
    if request.pop("no_running_totals", False):
        request.refuse("does not go with --no-running-totals", "running_totals")
        return {"running_totals": False}
    return {}
