"""Run every example: in the README, in the docs and in the docstrings."""

import doctest
import importlib
import pkgutil
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from cli_support import run, write_tables
from quotes import refreshed

import obverse

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [info.name for info in pkgutil.walk_packages(obverse.__path__, "obverse.")]
NEED_NO_SEED = {"--seed", "--claim", "--samples", "--no-sampling"}
FLAGS = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS


def fenced(text, *languages):
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(text):
    lines = "".join(fenced(text, "sh", "console")).replace("\\\n", " ").splitlines()
    return [found[1] for line in lines if (found := re.match(r"(?:\$ )?obverse (.*)", line))]


def write_inputs(folder, text):
    """The files that a page's commands name, and that the page does not make itself."""
    write_tables(folder)
    for chain in (1, 2):
        draws = np.random.default_rng(chain).beta(8, 4, 1000)
        np.savetxt(folder / f"chain_{chain}.csv", draws, header="p", comments="")
    (folder / "mine.py").write_text("".join(fenced(text, "python")))


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if ">>>" in p.read_text("utf-8") or commands(p.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_a_page(page, tmp_path, monkeypatch):
    text = page.read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    write_inputs(tmp_path, text)
    session = doctest.DocTestParser().get_doctest(
        "\n".join(fenced(text, "pycon")), {}, page.name, None, 0
    )
    assert not doctest.DocTestRunner(optionflags=FLAGS).run(session).failed

    for command in commands(text):
        words = [str(name) for word in shlex.split(command) for name in expanded(word)]
        if words[0] in ("check", "compare", "calibrate", "sample") and not NEED_NO_SEED & {*words}:
            words += ["--seed", "1"]
        result = run(shlex.join(words))
        assert result.exit_code == 0, f"obverse {command}\n{result.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_is_true_to_the_source(page):
    text = page.read_text("utf-8")
    assert text == refreshed(text), "run tests/support/quotes.py"
    folders = "|".join(path.name for path in ROOT.iterdir() if path.is_dir())
    named = re.findall(rf"`((?:{folders})/[\w/.]*)`", text)
    assert [path for path in named if not (ROOT / path).exists()] == []


def expanded(word):
    return sorted(Path().glob(word)) if re.fullmatch(r"\w+\*\.\w+", word) else [word]


@pytest.mark.slow
@pytest.mark.parametrize("name", MODULES)
def test_the_docstrings(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not doctest.testmod(importlib.import_module(name), optionflags=FLAGS).failed
