"""What a command found, as text, as JSON and as a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..display import Block, Table
from .data import Data
from .process import Status

MAX_PRINTED = 100
"""The most dice or segments of a file that are printed, apart from those that do not agree."""
_SHARED = ("faces", "prior", "against", "mass", "alpha")
"""Keys of the JSON that are the same for every die of a file."""
_ABSENT = {"has_data": True}
"""What it means that a table has no such column."""


@dataclass(frozen=True)
class Extra:
    """A further figure that was asked for: as text, as JSON, as columns, and for the report."""

    blocks: list[Block]
    values: dict[str, Any]
    columns: dict[str, Any] = field(default_factory=dict)
    pictured: Any = None
    """A result with pictures of its own."""
    sentence: str = ""
    """What the report says of a figure that has none."""

    @classmethod
    def in_words(cls, sentence: str, values: dict[str, Any]) -> "Extra":
        """A figure that is one sentence, in the text and in the report alike."""
        return cls([sentence], values, sentence=sentence)


@dataclass(frozen=True)
class Answer:
    """A result, with the options that its views take."""

    result: Any
    view: dict[str, Any] = field(default_factory=dict)
    extras: Sequence[Extra] = ()

    @property
    def verdict(self) -> str | None:
        """The result's verdict, if it has one."""
        return getattr(self.result, "verdict", None)

    def blocks(self) -> list[Block]:
        """For reading."""
        added = [block for extra in self.extras for block in extra.blocks]
        return [*self.result.blocks(**self.view), *added]

    def to_dict(self) -> dict[str, Any]:
        """For JSON."""
        added = {key: value for extra in self.extras for key, value in extra.values.items()}
        return {**self.result.to_dict(**self.view), **added}

    def columns(self) -> dict[str, Any]:
        """For CSV."""
        added = {key: value for extra in self.extras for key, value in extra.columns.items()}
        return {**self.result.columns(**self.view), **added}


@dataclass(frozen=True)
class Reply:
    """An answer for each problem of the data.

    Attributes
    ----------
    opening
        Paragraphs that come before the answers.
    settings
        What the JSON says in place of them.
    answer_first
        Whether the answer opens with a headline, which the account of what was read then follows.
    """

    data: Data
    answers: list[Answer]
    opening: Sequence[str] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    answer_first: bool = False

    @property
    def verdict(self) -> str | None:
        """The worst of the verdicts, if there are any."""
        found = {answer.verdict for answer in self.answers}
        return next((v for v in ("disagree", "inconclusive", "agree") if v in found), None)

    @property
    def status(self) -> Status:
        """The exit status."""
        return Status[(self.verdict or "done").upper()]

    def blocks(self) -> list[Block]:
        """What was read, and each answer."""
        read: list[Block] = [self.data.reading.summary] if self.data.reading else []
        answers = [*self.opening, *self._answer_blocks()]
        return answers + read if self.answer_first else read + answers

    def _answer_blocks(self) -> list[Block]:
        """Each answer, and for several a table of their verdicts."""
        if (names := self.data.names) is None:
            return self.answers[0].blocks()
        blocks: list[Block] = []
        shown = [
            (name, answer)
            for index, (name, answer) in enumerate(zip(names, self.answers, strict=True))
            if index < MAX_PRINTED or answer.verdict in ("disagree", "inconclusive")
        ]
        for name, answer in shown:
            # A headline must be the first thing that is read, so no name comes above it.
            if blocks or not self.answer_first:
                blocks.append(f"== {name} ==")
            blocks += answer.blocks()
        if self.verdict:
            rows = [(name, str(answer.verdict)) for name, answer in shown]
            blocks.append(Table((self.data.noun, "verdict"), rows, labels=2))
        if rest := len(names) - len(shown):
            agree = ", which agree" if self.verdict else ""
            blocks.append(f"... and {rest:,} more{agree}. --csv and --json give them all.")
        return blocks

    def to_json(self, notes: list[str]) -> Any:
        """One object, in which groups are lists beside `names`; or a list of unrelated ones."""
        each = [answer.to_dict() for answer in self.answers]
        names = self.data.names
        if names is None:
            whole = each[0]
        elif self.data.noun == "model":
            return [{"name": n, **one, **self.settings} for n, one in zip(names, each, strict=True)]
        elif self.data.noun == "segment":
            whole, *within = each
            pairs = zip(names[1:], within, strict=True)
            whole["segments"] = [{"segment": name, **one} for name, one in pairs]
            if self.verdict:
                whole["verdict"] = self.verdict
        else:
            whole = self._side_by_side(each)
        whole |= self.settings
        if notes:
            whole["notes"] = [*notes, *whole.get("notes", ())]
        if reading := self.data.reading:
            counts = {"names", *self.data.problems[0].data()}
            whole["reading"] = {k: v for k, v in reading.to_dict().items() if k not in counts}
        return whole

    def columns(self) -> dict[str, Any]:
        """The answers' tables, one below another."""
        if self.data.names is None:
            return self.answers[0].columns()
        tables = [answer.columns() for answer in self.answers]
        # A segment lacks some columns if it has no data in a group, or only one group to rank.
        titles = dict.fromkeys(title for table in tables for title in table)
        stacked: dict[str, list[Any]] = {title: [] for title in (self.data.noun, *titles)}
        for name, table in zip(self.data.names, tables, strict=True):
            rows = len(next(iter(table.values())))
            stacked[self.data.noun] += [name] * rows
            for title in titles:
                stacked[title].extend(table.get(title, [_ABSENT.get(title)] * rows))
        return stacked

    def pictured(self) -> tuple[list[Any], list[str] | None]:
        """The results to draw, and for groups their titles."""
        titled = [
            (name, result)
            for name, one in zip(self.data.names or [""], self.answers, strict=True)
            for result in (one.result, *(e.pictured for e in one.extras if e.pictured))
        ]
        titles = [name for name, _ in titled] if self.data.names else None
        return [result for _, result in titled], titles

    def sentences(self) -> list[str]:
        """What a report must add to the results that it shows."""
        labels = [f"{name}: " for name in self.data.names or ()] or [""]
        pairs = zip(labels, self.answers, strict=True)
        added = [label + e.sentence for label, one in pairs for e in one.extras if e.sentence]
        return [*self.opening, *added]

    def _side_by_side(self, each: list[dict[str, Any]]) -> dict[str, Any]:
        """The JSON of several dice, with a list under each key that they do not share."""
        whole: dict[str, Any] = {"names": self.data.names}
        for key in dict.fromkeys(key for one in each for key in one):
            listed = [one.get(key) for one in each]
            whole[key] = next(v for v in listed if v is not None) if key in _SHARED else listed
        if "verdict" in whole:
            whole |= {"verdicts": whole["verdict"], "verdict": self.verdict}
        return whole
