import csv
import gc
import math
import os
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr

from obverse.tables.draws import read_draws
from obverse.tables.output import check_writable, replacing, write_csv, write_draws

posix = pytest.mark.skipif(os.name != "posix", reason="needs links and devices")


def test_csv_is_unrounded_and_holds_no_formula(tmp_path):
    path = tmp_path / "out.csv"
    write_csv(path, {"@face": ["=1+1", "é,", "b", "c"], "x": [-0.1 - 0.2, math.nan, None, 3]})
    assert list(csv.reader(path.read_text("utf-8").splitlines())) == [
        ["'@face", "x"],
        ["'=1+1", "-0.30000000000000004"],
        ["é,", ""],
        ["b", ""],
        ["c", "3"],
    ]
    with pytest.raises(ValueError, match="lengths differ"):
        write_csv(path, {"a": [1], "b": []})


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@posix
def test_links_and_permissions_survive(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    with replacing(link) as draft:
        draft.write_text("new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_unwritable_paths_are_refused_early(tmp_path):
    with pytest.raises(IsADirectoryError):
        check_writable(tmp_path)
    with pytest.raises(FileNotFoundError, match="no folder"):
        check_writable(tmp_path / "absent" / "out.csv")


@posix
@pytest.mark.slow
def test_standard_output_is_appended_to_without_loading_a_table_library(tmp_path):
    code = (
        "import sys; from obverse.tables.output import write_csv; "
        "print({'pyarrow', 'pandas'} & set(sys.modules)); write_csv('/dev/stdout', {'a': [1]})"
    )
    with (tmp_path / "log").open("w") as log:
        subprocess.run([sys.executable, "-c", code], stdout=log, check=True)
    assert (tmp_path / "log").read_text() == "set()\na\n1\n"


def test_a_label_cannot_drive_a_terminal(tmp_path):
    write_csv(tmp_path / "out.csv", {"face": ["\x1b[2Jred\x07"]})
    assert (tmp_path / "out.csv").read_text().split() == ["face", r"\x1b[2Jred\x07"]


@posix
def test_draws_that_do_not_fit_leave_the_old_file(tmp_path):
    import resource

    def tree(draws):
        posterior = xr.Dataset({"x": (("chain", "draw"), np.ones((2, draws)))})
        return xr.DataTree.from_dict({"posterior": posterior})

    write_draws(tree(3), path := tmp_path / "draws.nc")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large") as failure:
            write_draws(tree(100_000), path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (failure.value.filename, list(tmp_path.iterdir())) == (str(path), [path])
    assert read_draws(path).variables["x"].shape == (2, 3)
    del failure
    gc.collect(1)  # What the traceback held must be safe to free.
