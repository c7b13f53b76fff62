"""What a command needs to know of a kind of problem, and the loading that all kinds share."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ...problems import Groups, Problem
from ...problems import validation as valid
from ...problems.labels import is_missing
from .. import options, values
from ..data import Data
from ..options import Option, Sections
from ..request import Request, read, spelled
from ..terminal import working

Stated = dict[str, Any]
"""The prior and the pooling, as keyword arguments of a problem."""


@dataclass(frozen=True)
class ProblemKind:
    """A coin, a die, a rate or a user's model.

    Attributes
    ----------
    name
        The command's name. `tables.read.read_<name>` reads its files.
    typed, table, model
        The options for data on the command line, for data in a file, and for the prior.
    from_typed
        The problem that the `typed` options state.
    series
        The `typed` data as arguments of `sequence`.
    """

    name: str
    typed: tuple[Option, ...]
    table: tuple[Option, ...]
    model: tuple[Option, ...]
    from_typed: Callable[[Request, Stated], Data]
    series: Callable[[Request, Problem], dict[str, Any]] | None = None

    @property
    def sections(self) -> Sections:
        """Its options, under the headings of the help."""
        return {
            options.TYPED_HEADING: self.typed,
            options.TABLE_HEADING: self.table,
            options.MODEL_HEADING: self.model,
        }

    def load(self, request: Request, *, model: bool = True, **reading: Any) -> Data:
        """The data that a request states. With `model` off, under the default prior."""
        stated = request.pick("prior", "pooling", "rho_prior") if model else {}
        if model and stated.get("pooling") != "partial":
            request.refuse("needs --pooling partial", "rho_prior")
        if "file" in request:
            self.check_files(request)
            names = [option.name for option in (*self.typed, *self.table)]
            if request.pop("no_running_totals", False):
                request.refuse("does not go with --no-running-totals", "running_totals")
                request["running_totals"] = False
            with working("Reading", slow="-" not in request["file"]):
                data = self.from_files(request["file"], **request.pick(*names) | stated | reading)
        else:
            place = ", which goes before --samples" if "samples" in request else ""
            request.refuse(f"needs a FILE{place}", *(o.name for o in self.table if not o.anywhere))
            data = self.from_typed(request, stated)
        if not isinstance(data.problems[0], Groups):
            request.refuse("needs groups: give lists of counts, or --by", "pooling", "rho_prior")
        return data

    def check_files(self, request: Request) -> None:
        """Refuse a FILE that does not exist, or that comes beside typed data."""
        for path in request["file"]:
            if path != "-" and not os.path.exists(path):
                raise ValueError(f"there is no file {path!r}{self._stray_word(path, request)}")
        columns = {option.name for option in self.table}
        for name in [option.name for option in self.typed if not option.anywhere]:
            reason = f"does not go with a FILE, here {request['file'][0]!r}"
            if f"{name}_column" in columns:
                reason += f": name its column with {spelled(f'{name}_column')}"
            request.refuse(reason, name)

    def _stray_word(self, word: str, request: Request) -> str:
        """What a word that names no file may have been meant as."""
        if "json" in request and word.endswith(".json"):
            return f": --json prints, so to save it write '> {word}'"
        if re.search(r"[/\\]|\.[A-Za-z]", word):
            return ""
        option = self.typed[0]
        usage = f"{option.spellings} {option.metavar}"
        return f": data follow an option, with commas and no spaces, as in {usage}"

    def from_files(self, paths: list[str], **given: Any) -> Data:
        """The problems in files, given the options of `table` and `model` by name."""
        from ...tables import read as readers  # Arrow is loaded only if there is a file.

        return Data.of(getattr(readers, f"read_{self.name}")(paths, **given))


def count_lists(request: Request, **readers: Callable[[str], list[Any]]) -> list[list[Any]]:
    """Options that each give a number for every group, unless a comma may mark thousands."""
    texts = request.pick(*readers)
    lists = {name: read(name, readers[name], text) for name, text in texts.items()}
    doubtful = [name for name, text in texts.items() if values.THOUSANDS.fullmatch(text.strip())]
    # They are lists if another option shows that there are groups, and the lengths all agree.
    has_groups = len(doubtful) < len(texts) or request.pick("names", "pooling")
    same_length = len(set(map(len, lists.values()))) == 1
    if doubtful and not (has_groups and same_length):
        raise ValueError(f"{spelled(doubtful[0])} {values.one_or_several(texts[doubtful[0]])}")
    valid.same_length(**lists)
    return list(lists.values())


def without_missing(request: Request, name: str, stated: Iterable[str]) -> list[str]:
    """Raw outcomes, less those that stand for a missing value and that the user has not stated."""
    known = set(stated)
    kept = [outcome for outcome in request[name] if outcome in known or not is_missing(outcome)]
    if left_out := len(request[name]) - len(kept):
        request.notes.append(f"Left out {valid.counted(left_out, 'missing value')} of --{name}.")
    request[name] = kept
    return kept
