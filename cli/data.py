"""The data of a request, from the command line or from a file."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

from ..problems import Coin, Die, Prior, Problem, Rate

if TYPE_CHECKING:
    from ..tables.reading import Reading

WHOLE = "All segments together"


@dataclass(frozen=True)
class Data:
    """One problem, or one for each of `names`.

    Attributes
    ----------
    noun
        What the names name. Segments come after the whole that they divide.
    order_stated
        Whether the user fixed the order of a die's faces.
    """

    problems: list[Problem]
    names: list[str] | None = None
    noun: Literal["group", "segment", "model"] = "group"
    reading: "Reading[Any] | None" = None
    order_stated: bool = True

    @classmethod
    def of(cls, reading: "Reading[Any]") -> Self:
        """What was read from a file."""
        data = cls([reading.problem], reading=reading, order_stated=reading.order_stated)
        if segments := reading.segments:
            problems = [reading.problem, *segments.values()]
            names = [WHOLE, *segments]
            return replace(data, problems=problems, names=names, noun="segment")
        if isinstance(dice := reading.problem, dict):
            return replace(data, problems=list(dice.values()), names=list(dice))
        return data

    @property
    def is_small(self) -> bool:
        """Whether an exact answer is sure to come sooner than a progress bar could."""
        return self.reading is None and any(isinstance(one, Coin | Rate) for one in self.problems)

    def admit(self, *priors: Prior) -> None:
        """Refuse any of these priors that goes by position, if nobody fixed the faces' order."""
        if self.order_stated:
            return
        dice: Any = self.problems[0]
        faces = dice.axes["face"]
        for prior in priors:
            for each in getattr(prior, "priors", {"": prior}).values():
                Die([0] * len(faces), each, faces).require_stated_order()
