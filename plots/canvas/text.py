"""Users' labels as literal text: never mathematics, and never a row of empty boxes."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from matplotlib import font_manager
from matplotlib.text import Text
from rich.cells import cell_len, chop_cells

from ...display import printable

_viewer_has_fonts = ContextVar("viewer_has_fonts", default=False)


@contextmanager
def fonts_left_to_viewer() -> Iterator[None]:
    """Keep characters that no font here can draw, for an SVG, whose viewer draws the text."""
    token = _viewer_has_fonts.set(True)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from|Matplotlib currently")
            yield
    finally:
        _viewer_has_fonts.reset(token)


def drawable(label: str) -> str:
    """`label`, with the code of any character that no installed font has."""
    label = printable(label)
    if label.isascii() or _viewer_has_fonts.get():
        return label
    return "".join(c if _family_with(c) else c.encode("unicode_escape").decode() for c in label)


def short(label: str, width: int = 28) -> str:
    """A drawable label, without its middle if it is long: similar names differ at their ends."""
    label = drawable(label)
    if cell_len(label) <= width:
        return label
    start = chop_cells(label[:width], width // 2)[0]
    # `chop_cells` takes from the start, so the end is taken from the label reversed.
    end = chop_cells(label[::-1][:width], (width - 1) // 2)[0][::-1]
    return f"{start}…{end}"


def wrapped(sentence: str, width: int, lines: int = 2) -> str:
    """A drawable sentence on a few lines, cut short if it needs more."""
    rows = [""]
    for word in drawable(sentence[: width * (lines + 1)]).split(" "):
        for piece in chop_cells(word, width):
            joined = f"{rows[-1]} {piece}".lstrip()
            if cell_len(joined) <= width:
                rows[-1] = joined
            else:
                rows.append(piece)
    text = "\n".join(rows[:lines])
    return f"{text}…" if len(rows) > lines else text


def literal(texts: Iterable[Text]) -> None:
    """Have these texts drawn as they are written, in fonts that have their characters."""
    for text in texts:
        text.set_parse_math(False)
        text.set_usetex(False)
        needed = {_family_with(c) for c in text.get_text() if not c.isascii()}
        own = list(text.get_fontfamily())
        text.set_fontfamily(own + sorted(name for name in needed if name and name not in own))


def _family_with(character: str) -> str | None:
    families = _families(len(font_manager.fontManager.ttflist))
    return next((name for name in families if ord(character) in _characters(name)), None)


@cache
def _families(fonts: int) -> list[str]:
    """Upright families of ordinary weight among this many fonts; a user may add more."""
    names = {
        font.name
        for font in font_manager.fontManager.ttflist[:fonts]
        if font.style == "normal" and font.weight in (400, "normal", "regular")
        # These map characters to placeholders, or to the wrong symbols.
        if not font.name.replace(" ", "").startswith(("LastResort", ".", "cm", "STIXNonUni"))
    }
    return sorted(names, key=lambda name: (name != "DejaVu Sans", "Sans" not in name, name))


@cache
def _characters(family: str) -> frozenset[int]:
    path = font_manager.findfont(font_manager.FontProperties(family=[family]))
    return frozenset(font_manager.get_font(path).get_charmap())
