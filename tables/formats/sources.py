"""Turn a path or a stream into bytes and text, and name it in errors."""

import gzip
import io
import os
import shutil
import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import chardet
import pyarrow as pa

from ...problems.errors import InputError
from ...problems.validation import shown

ZIP = b"PK\x03\x04"
PARQUET = b"PAR1"
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "cp1252"]
_ENCODINGS += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
_SAMPLE = 2**22
"""The bytes from which the encoding is told. So many take about 20 ms."""


class SourceError(InputError):
    """An error whose message already starts with the name of its source."""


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


def several(source: Any) -> list[Any]:
    """The sources in a list, none of which is given twice; or the one that is given alone."""
    sources = list(source) if isinstance(source, list | tuple) and source else [source]
    paths = [os.path.realpath(each) for each in sources if isinstance(each, str | os.PathLike)]
    for path, times in Counter(paths).items():
        if times > 1:
            raise ValueError(f"{path} is given twice, which would count its rows twice")
    return sources


def joint_name(names: Sequence[str]) -> str:
    """What a message calls the sources that are read as one table."""
    return " and ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1:,} more"


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Turn whatever bad content raises into a ValueError that starts with the source's name."""
    try:
        yield
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end + 20]
        advice = "save it as UTF-8 (in Excel, as 'CSV UTF-8')"
        raise SourceError(f"{name}: {near!r} is in another encoding: {advice}") from None
    except (ValueError, EOFError, OSError, pa.ArrowException, zlib.error) as error:
        # Libraries raise OSError for damaged content too, but only the system's has a number.
        if getattr(error, "errno", None) or isinstance(error, SourceError):
            raise
        fault = error if isinstance(error, InputError) else str(error)
        raise SourceError(f"{name}: ", fault) from None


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
    found = chardet.detect(file.read(_SAMPLE), max_bytes=_SAMPLE, include_encodings=_ENCODINGS)
    file.seek(0)
    # Text that starts as ASCII may go on as any other UTF-8.
    text = io.TextIOWrapper(file, "utf-8" if found["encoding"] == "ascii" else found["encoding"])
    try:
        yield text
    finally:
        text.detach()


def signature(file: IO[bytes]) -> bytes:
    """The first four bytes, which tell a file's format."""
    start = file.read(4)
    file.seek(0)
    return start
