"""Turn a path or a stream into bytes and text, and name it in errors."""

import gzip
import io
import math
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import charset_normalizer
import pyarrow as pa

from ...problems.errors import InputError
from ...problems.validation import shown

ZIP = b"PK\x03\x04"
PARQUET = b"PAR1"
# Left to choose among all code pages, the library takes short Western files for Central European.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_WIDE_ENCODINGS = ["utf_16", "utf_32", "utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be"]
"""For text that is full of null bytes. Any other text would pass for Chinese in these."""


def source_name(source: Any) -> str:
    """What a message calls a path, a stream or a pandas object."""
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else str(os.fspath(source))
    if hasattr(source, "iloc"):
        return f"the {type(source).__name__}"
    if not hasattr(source, "read"):
        raise ValueError(f"give a path, an open file or a pandas object, not {shown(source)}")
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else "the stream"


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Turn whatever bad content raises into a ValueError that starts with the source's name."""
    try:
        yield
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end + 20]
        advice = "save it as UTF-8 (in Excel, as 'CSV UTF-8')"
        raise ValueError(
            f"{name}: the text near {near!r} is in another encoding: {advice}"
        ) from None
    except (ValueError, EOFError, OSError, pa.ArrowException, zlib.error) as error:
        # Libraries raise OSError for damaged content too, but only the system's has a number.
        if getattr(error, "errno", None):
            raise
        raise InputError(
            f"{name}: ", error if isinstance(error, InputError) else str(error)
        ) from None


@contextmanager
def binary(source: Any) -> Iterator[IO[bytes]]:
    """The source's bytes, unzipped and seekable. A stream is left open."""
    with ExitStack() as stack:
        file: Any = source
        if source == "-":
            file = getattr(sys.stdin, "buffer", sys.stdin)
        elif isinstance(source, str | os.PathLike):
            file = stack.enter_context(open(os.path.expanduser(source), "rb"))
        if not (isinstance(file, io.BufferedIOBase) and file.seekable() and file.tell() == 0):
            # A pipe is read only once, and the format must be seen first. Disk keeps memory flat.
            copy = stack.enter_context(tempfile.TemporaryFile())
            if isinstance(file.read(0), str):
                copy.writelines(block.encode() for block in iter(lambda: file.read(2**20), ""))
            else:
                shutil.copyfileobj(file, copy)
            copy.seek(0)
            file = copy
        if signature(file).startswith(b"\x1f\x8b"):
            file = stack.enter_context(gzip.GzipFile(fileobj=file, mode="rb"))
        yield file


@contextmanager
def decoded(file: IO[bytes]) -> Iterator[io.TextIOWrapper]:
    """The text of a file in Unicode or Windows-1252, with any kind of line end."""
    # The library wants all its bytes in memory, so it gets the first block that is not ASCII.
    blocks = iter(lambda: file.read(2**16), b"")
    sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    wide = sample.count(0) > len(sample) / 8
    sample += b"" if wide else file.readline(2**22)  # So that it does not end within a character.
    file.seek(0)
    candidates = _WIDE_ENCODINGS if wide else _ENCODINGS
    found = charset_normalizer.from_bytes(sample, threshold=math.inf, cp_isolation=candidates)
    # Bytes are never valid UTF-8 by accident, but the library's `best` misreads short files.
    match = min(found, key=lambda each: each.encoding != "utf_8", default=None)
    if match is None:
        raise ValueError("this is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8")
    text = io.TextIOWrapper(file, match.encoding.replace("utf_8", "utf_8_sig"))
    try:
        yield text
    finally:
        text.detach()


def signature(file: IO[bytes]) -> bytes:
    """The first four bytes, which tell a file's format."""
    start = file.read(4)
    file.seek(0)
    return start
