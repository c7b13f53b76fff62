"""What the user asked for."""

from collections.abc import Callable
from typing import Any, TypeVar

from ..problems import validation as valid

T = TypeVar("T")

NUTS = ("draws", "chains", "tune", "nuts_sampler")
_RENAMED = {"prior_odds": "odds", "random_seed": "seed"}
"""Arguments whose options have another name."""


class Request(dict[str, Any]):
    """The options that were given, by their names in Python. Defaults belong to the library.

    Attributes
    ----------
    words
        The command line that repeats this run.
    notes
        Choices that were made on the user's behalf.
    """

    def __init__(self, words: list[str], given: dict[str, Any]) -> None:
        super().__init__(given)
        self.words = words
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

    def seed(self, default: int | None = None) -> int:
        """The seed that was given, or else one that is now part of the command line."""
        if "seed" not in self:
            self["seed"] = valid.seed(default)
            self.words += ["--seed", str(self["seed"])]
        return valid.seed(self["seed"])


def spelled(name: str) -> str:
    """An option as it is typed."""
    return "FILE" if name == "file" else f"--{_RENAMED.get(name, name).replace('_', '-')}"


def read(name: str, reader: Callable[[Any], T], text: Any) -> T:
    """Read an option's text, and name the option in any error."""
    try:
        return reader(text)
    except ValueError as error:
        raise ValueError(f"{spelled(name)}: {error}") from None
