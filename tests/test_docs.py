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
MODULES = [
    info.name
    for info in pkgutil.walk_packages(obverse.__path__, "obverse.")
    if ">>>" in Path(info.module_finder.find_spec(info.name).origin).read_text("utf-8")
]
"""Those that have examples."""
NEED_NO_SEED = {"--seed", "--claim", "--samples", "--no-sampling"}
FLAGS = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
NUMBER = r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?"
SAMPLED_LINE = r"R-hat|smallest detectable shift"


def fenced(text, *languages):
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(text):
    lines = "".join(fenced(text, "sh", "console")).replace("\\\n", " ").splitlines()
    return [found[1] for line in lines if (found := re.match(r"(?:\$ )?obverse (.*)", line))]


def transcripts(text):
    """What a page shows beneath each command, by that command."""
    runs = "".join(fenced(text, "console")).replace("\\\n", " ").split("$ obverse ")[1:]
    return dict(each.split("\n", 1) for each in runs)


def without_sampled_digits(output):
    """The words of an output, with # for each number that depends on the draws or on rounding."""
    lines, beneath_nuts = [], False
    for line in output.splitlines():
        if re.search(SAMPLED_LINE, line):
            line = re.sub(NUMBER, "#", line)
        elif beneath_nuts:
            line = re.sub(rf"{NUMBER} +{NUMBER} *$", "# #", line)
        beneath_nuts = line.endswith("MC error") or (beneath_nuts and bool(line))
        line = re.sub(rf"{NUMBER}(?=( nats)? apart)", "#", line)
        lines.append(re.sub("-{2,}", "--", line))
    return " ".join(lines).split()


def test_only_sampled_digits_are_set_aside():
    shown = "  exact  NUTS  MC error\n  mean  0.55  0.56  0.01\n\n  evidence  -2.08\nAGREE."
    words = without_sampled_digits(shown)
    assert without_sampled_digits(shown.replace("0.56  0.01", "0.5412  0.002")) == words
    for old, new in [("0.55", "0.54"), ("2.08", "2.09"), ("AGREE", "DISAGREE")]:
        assert without_sampled_digits(shown.replace(old, new)) != words
    assert transcripts(PAGES[0].read_text("utf-8"))


def write_inputs(folder, text):
    """The files that a page's commands name, and that the page does not make itself."""
    write_tables(folder)
    for chain in (1, 2):
        draws = np.random.default_rng(chain).beta(8, 4, 1000)
        np.savetxt(folder / f"chain_{chain}.csv", draws, header="p", comments="")
    (folder / "mine.py").write_text("".join(fenced(text, "python")))


@pytest.fixture
def no_c_compiler():
    """PyMC 5 takes longer to compile C for an example's own `pm.fit` than to run it in Python."""
    import pytensor

    with pytensor.config.change_flags(cxx=""):
        yield


@pytest.mark.slow
@pytest.mark.usefixtures("no_c_compiler")
@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if ">>>" in p.read_text("utf-8") or commands(p.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_a_page(page, tmp_path, monkeypatch):
    text = page.read_text("utf-8")
    for optional in re.findall(r"^>>> import (bambi|emcee)", text, re.MULTILINE):
        pytest.importorskip(optional)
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
        if page.name == "README.md" and command in transcripts(text):
            shown = transcripts(text)[command]
            assert without_sampled_digits(result.stdout) == without_sampled_digits(shown)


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
