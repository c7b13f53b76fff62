"""The errors that Obverse raises. Each is a `ValueError`."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Argument:
    """An argument that a message is about: `draws` in Python, `--draws` on the command line."""

    name: str

    def __str__(self) -> str:
        return self.name


class Remedy(Argument):
    """An argument that a message offers as the remedy: `success=` in Python."""

    def __str__(self) -> str:
        return f"{self.name}="


class InputError(ValueError):
    """Bad input. The message comes in parts, so that each interface spells arguments its own way.

    Examples
    --------
    >>> error = InputError("cannot tell which is heads: name it with ", Remedy("success"))
    >>> print(error)
    cannot tell which is heads: name it with success=
    >>> error.spelled(lambda argument: f"--{argument.name}")
    'cannot tell which is heads: name it with --success'
    """

    def __init__(self, *parts: "str | Argument | ValueError") -> None:
        super().__init__(*parts)

    def spelled(self, spell: Callable[[Argument], str]) -> str:
        """The message, with each argument as `spell` writes it."""

        def text(part: object) -> str:
            if isinstance(part, InputError):
                return part.spelled(spell)
            return spell(part) if isinstance(part, Argument) else str(part)

        return "".join(map(text, self.args))

    def __str__(self) -> str:
        return self.spelled(str)


class NoPosterior(InputError):
    """There is no posterior: the prior rules the data out, or the two have infinite mass."""

    @classmethod
    def impossible(cls, problem: object) -> "NoPosterior":
        """The error for data that the prior rules out."""
        return cls(f"there is no posterior, because the prior rules out the data. {problem}")


class NoExactAnswer(InputError):
    """The exact side has no method for this problem, or could not vouch for its result."""
