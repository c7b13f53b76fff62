"""What the user asked for."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from ..problems import validation as valid

T = TypeVar("T")

NUTS = ("draws", "chains", "tune", "nuts_sampler")
_RENAMED = {"prior_odds": "odds", "the seed": "seed", "each strength": "strengths"}
_SUBJECT = re.compile(r"^((?:each of )?)(the seed|each strength|\w+)(?= (?:must|is|maps|cannot) )")
_FOR_PYTHON = re.compile(r" \(\w+= in Python\)|\w+, or (?=--var-name)")


class Request(dict[str, Any]):
    """The options that were given, by their names in Python. Defaults belong to the library.

    Attributes
    ----------
    kind
        "coin" or "die".
    words
        The command line that repeats this run.
    notes
        Choices that were made on the user's behalf.
    """

    def __init__(self, kind: str, words: list[str], given: dict[str, Any]) -> None:
        super().__init__(given)
        self.kind, self.words = kind, words
        self.notes: list[str] = []

    def pick(self, *names: str) -> dict[str, Any]:
        """Those of these options that were given."""
        return {name: self[name] for name in names if name in self}

    def refuse(self, reason: str, *names: str) -> None:
        """Refuse any of these options, rather than ignore it."""
        for name in self.pick(*names):
            raise ValueError(f"{spelled(name)} {reason}")

    def needs(self, needed: str, *names: str) -> None:
        """Refuse any of these options unless `needed` was given too."""
        if needed not in self:
            self.refuse(f"needs {spelled(needed)}", *names)

    @contextmanager
    def in_its_own_words(self) -> Iterator[None]:
        """Have the library's errors name options as they were typed, not as Python spells them."""

        def respell(match: re.Match[str]) -> str:
            name = _RENAMED.get(match[2], match[2])
            return match[1] + spelled(name) if name in self else match[0]

        try:
            yield
        except ValueError as error:
            raise ValueError(_SUBJECT.sub(respell, _FOR_PYTHON.sub("", str(error)))) from None

    def seed(self, default: int | None = None) -> int:
        """The seed that was given, or else one that is now part of the command line."""
        if "seed" not in self:
            self["seed"] = valid.seed(default)
            self.words += ["--seed", str(self["seed"])]
        return valid.seed(self["seed"])


def spelled(name: str) -> str:
    """An option as it is typed."""
    return "FILE" if name == "file" else f"--{name.replace('_', '-')}"


def read(name: str, reader: Callable[[str], T], text: str) -> T:
    """Read an option's text, and name the option in any error."""
    try:
        return reader(text)
    except ValueError as error:
        raise ValueError(f"{spelled(name)}: {error}") from None
