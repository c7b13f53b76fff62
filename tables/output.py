"""Write files so that a failed run damages nothing and a label stays text."""

import csv
import errno
import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_STREAMS = {"/dev/stdout": 1, "/dev/fd/1": 1, "/dev/stderr": 2, "/dev/fd/2": 2}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise OSError now if `path` could not be written after a long run.

    Examples
    --------
    >>> check_writable("draws.nc")
    """
    given = Path(path)
    if given.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise IsADirectoryError(errno.EISDIR, "this names a folder, not a file", str(path))
    if str(given) in _STREAMS:
        return
    if given.exists() and not os.access(given, os.W_OK):
        raise PermissionError(errno.EACCES, "the file is read-only", str(path))
    if not _is_device(given):
        folder = Path(os.path.realpath(given)).parent
        if not folder.is_dir():
            raise FileNotFoundError(errno.ENOENT, f"there is no folder {folder}", str(path))
        if not os.access(folder, os.W_OK | os.X_OK):
            raise PermissionError(errno.EACCES, f"the folder {folder} is read-only", str(path))


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only if the block succeeds.

    A symbolic link is followed, and an existing file keeps its permissions. A device or a
    pipe, such as /dev/stdout, is sent the finished bytes.

    Examples
    --------
    >>> with replacing(os.devnull) as draft:
    ...     draft.write_text("done")
    4
    """
    check_writable(path)
    given = Path(path)
    if _is_device(given):
        with tempfile.TemporaryDirectory() as folder:
            draft = Path(folder, f"draft{given.suffix}")
            draft.touch()
            yield draft
            _send(draft, given)
        return
    target = Path(os.path.realpath(given))
    draft = target.with_name(f".obverse-{os.urandom(8).hex()}{given.suffix}")
    try:
        # Unlike mkstemp, this leaves a new file's permissions to the umask.
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_csv(path: str | os.PathLike[str], columns: Mapping[str, Sequence[Any]]) -> None:
    """Write columns as UTF-8 CSV, unrounded. None and NaN are blank cells.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, and a character
    that a terminal would obey is spelled out, as \\x1b.

    Examples
    --------
    >>> write_csv(os.devnull, {"face": ["=1+1", "b"], "log_odds": [-0.25, 0.25]})
    """
    lengths = {name: len(values) for name, values in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the columns' lengths differ: {lengths}")
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        writer.writerows(map(_cell, row) for row in zip(*columns.values(), strict=True))


def write_draws(idata: Any, path: str | os.PathLike[str]) -> None:
    """Write ArviZ data from either PyMC stack as NetCDF.

    Raises
    ------
    OSError
        If the file cannot be written. An older file of that name is left whole.
    """
    tree = idata if hasattr(idata, "children") else idata.to_datatree()
    # HDF5 crashes the process when a write fails, so it is kept away from the disk.
    content = io.BytesIO()
    tree.to_netcdf(content, engine="h5netcdf")
    with replacing(path) as draft:
        # A view from `getbuffer`, left in a traceback, can crash the garbage collector.
        draft.write_bytes(content.getvalue())


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        runs = value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
        text = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], value)
        return f"'{text}" if runs else text
    return None if value != value else value


def _is_device(path: Path) -> bool:
    return str(path) in _STREAMS or (path.exists() and not path.is_file())


def _send(draft: Path, device: Path) -> None:
    sys.stdout.flush()
    # Opening /dev/stdout afresh would truncate a file that the shell has redirected it to.
    descriptor = _STREAMS.get(str(device))
    with (
        draft.open("rb") as source,
        open(descriptor or device, "wb", closefd=descriptor is None) as sink,
    ):
        shutil.copyfileobj(source, sink)
