"""The report holds the whole analysis, needs nothing else, and runs nothing."""

import base64
import html
import io
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import obverse as ob
from obverse.models.backend.arviz import inference_data
from obverse.plots import report, sections, write_report

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

LABELS = ["<b>", "$x$", "[red]", "=1+1", "日本語", "{{ 7 * 7 }}", '"><img src=missing.png>']
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(source)
        self.text = " ".join(self.texts)
        self.images = [attributes for tag, attributes in self.tags if tag == "img"]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


def page(result, tmp_path, **options):
    write_report(result, tmp_path / "a.html", **options)
    return Page((tmp_path / "a.html").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    path, words = tmp_path_factory.mktemp("report") / "a.html", " ".join(LABELS)
    results = [ob.Die(range(7), faces=LABELS), ob.Coins([1, 2], [3, 4], names=LABELS[-2:])]
    write_report(results, path, titles=LABELS[:2], notes=[words], command=words)
    return path


def assert_labels_are_text(page):
    assert set(LABELS) <= set(page.texts)
    assert not {"b", "script"} & {tag for tag, _ in page.tags}
    assert len(page.images) == 5


def test_a_check_is_reported_in_full(tmp_path):
    table = io.StringIO("won,n\nyes,7\nno,3\n")
    reading = ob.read_coin(table, column="won", count_column="n", prior="beta(2, 2)")
    draws = np.random.default_rng(1).beta(9, 5, (4, 500))
    check = ob.check(reading.problem, samples=draws, random_seed=4242)
    found = page(check, tmp_path, reading=reading, command=["obverse", "a b.csv"], notes=["Mind."])
    for part in ("Read 2 rows", "won: 7 of 10 trials", "beta(2, 2)", "✓ agree", "64.29%", "Mind."):
        assert part in found.text
    for part in ("obverse 'a b.csv'", "4242", f"numpy {np.__version__}", ob.__version__):
        assert part in found.text
    assert found.text.count(check.reason) == 1
    assert [len(image["alt"]) > 30 for image in found.images] == [True, True]


@pytest.mark.slow
def test_an_experiment_opens_with_its_warning_and_its_sentence(tmp_path):
    def arms(heads, tails):
        return ob.Coins(heads, tails, names=["new", "old"])

    results = [arms([650, 500], [10_150, 9_500]), arms([11, 53], [37, 414])]
    options = {"baseline": "old", "split": [50, 50], "title": "Checkout"}
    found = page(results, tmp_path, titles=["all", "phone"], **options)
    parts = ("Checkout", "sample-ratio mismatch", "new has the highest rate", "odds ratio", "phone")
    assert [*map(found.text.index, parts)] == sorted(map(found.text.index, parts))
    assert any("within each segment" in image["alt"] for image in found.images)


def shown_and_folded(path):
    """The text that a reader sees at once, with that of the pictures; and what is folded away."""
    source = path.read_text(encoding="utf-8").partition("<h2>Data as read")[0]
    shown = Page(re.sub("<style>.*?</style>|<details.*?</details>", "", source, flags=re.DOTALL))
    drawn = [base64.b64decode(image["src"].partition(",")[2]) for image in shown.images]
    labels = [text for svg in drawn for text in ElementTree.fromstring(svg).itertext()]
    return " ".join([shown.text, *labels]), " ".join(re.findall("<details.*?</details>", source))


@pytest.mark.slow
@pytest.mark.parametrize("by", ["page", None])
def test_a_manager_reads_the_files_words_and_percentages(tmp_path, by):
    table = io.StringIO("page,converted,n\nold,202,4000\nnew,245,4000\n")
    columns = {"heads_column": "converted", "trials_column": "n", "by": by}
    reading = ob.read_coin(table, **columns)
    problem = reading.problem if by else reading.problem.pooled()
    write_report(problem, tmp_path / "a.html", reading=reading)
    shown, folded = shown_and_folded(tmp_path / "a.html")
    assert "447 of 8,000 converted" in shown
    assert not re.search(r"heads|tails|flip|Coin|θ|theta|evidence|\b0\.\d+(?![\d%]| p)", shown)
    assert "og evidence" in folded


@pytest.mark.slow
@pytest.mark.exhaustive
def test_overdispersion_opens_the_page_and_folds_the_false_certainty_away(tmp_path):
    days = zip("ababababab", [90, 140, 150, 190, 60, 80, 120, 220, 100, 110], strict=True)
    table = io.StringIO("arm,k,n\n" + "".join(f"{arm},{k},1000\n" for arm, k in days))
    post = ob.solve(ob.read_coin(table, heads_column="k", trials_column="n", by="arm").problem)
    write_report(post, tmp_path / "a.html")
    shown, folded = shown_and_folded(tmp_path / "a.html")
    chance = post.overdispersion.means.p_best()[1]
    assert shown.index("Warning: overdispersion") < shown.index(f"probability {chance:.1%}")
    assert f"P(b is above a) = {chance:.1%}" in shown
    assert ("99.9" in shown, "99.9" in folded) == (False, True)


def test_a_disagreement_is_not_dressed_as_agreement(tmp_path):
    found = page(ob.check(ob.Coin(7, 3), claim="beta(7, 3)"), tmp_path)
    assert "✗ disagree" in found.text
    assert "✓" not in found.text


@pytest.mark.slow
def test_the_view_reaches_the_tables_and_every_count_is_listed(tmp_path):
    found = page(ob.Coins(range(1000, 1060), [5] * 60), tmp_path, mass=0.8, lowest=True)
    assert {"80% equal-tailed", "P(lowest)", "1,059"} <= set(found.texts)


@pytest.mark.slow
def test_draws_are_reported_with_their_problem_and_seed(tmp_path):
    theta = ("chain", "draw"), np.random.default_rng(1).uniform(size=(4, 200))
    about = {"problem": "Coin: 0 heads.", "random_seed": "77"}
    found = page(inference_data({"posterior": {"theta": theta}}, {}, about), tmp_path)
    assert {"Coin: 0 heads.", "77", "R-hat"} <= set(found.texts)


def test_a_long_list_keeps_every_table(tmp_path, monkeypatch):
    for module in (report, sections):
        monkeypatch.setattr(module, "MAX_PICTURED", 1)
    found = page([ob.Coin(7, 3), ob.sequence("HT"), ob.Coin(1, 0, "point(0)")], tmp_path)
    assert len(found.images) == 1
    assert all(part in found.text for part in ("first 1 have", "2 steps", "no posterior"))


@pytest.mark.slow
def test_labels_stay_text_in_the_page_and_its_pictures(labelled):
    found = Page(labelled.read_text(encoding="utf-8"))
    assert_labels_are_text(found)
    svg = ElementTree.fromstring(base64.b64decode(found.images[0]["src"].partition(",")[2]))
    assert set(LABELS) <= set(svg.itertext())


@pytest.mark.slow
def test_the_page_refers_to_nothing_outside_it(labelled):
    source = labelled.read_text(encoding="utf-8")
    links = [each[key] for _, each in Page(source).tags for key in {"src", "href"} & set(each)]
    assert {link.partition(":")[0] for link in links} == {"data"}
    assert not re.search(r"url\(|@import", source)


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_in_a_browser(labelled, tmp_path):
    # The report forbids scripts, so a copy with a probe does the looking. With the policy
    # taken out, anything that it asked for would be asked for in earnest, and be counted.
    source = re.sub(r"<meta http-equiv.*>", "", labelled.read_text(encoding="utf-8"))
    probe = """<script>
        let failed = 0;
        addEventListener("error", () => failed++, true);
        addEventListener("load", () => document.title = JSON.stringify([
            [...document.images].filter(image => image.naturalWidth > 100).length,
            performance.getEntriesByType("resource").length + failed,
            document.documentElement.scrollWidth > innerWidth,
        ]));
    </script>"""
    (probed := tmp_path / "probed.html").write_text(source.replace("</head>", probe), "utf-8")

    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    flags += [f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * (os.getuid() == 0)]
    command = [CHROMIUM, *flags, probed.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    assert_labels_are_text(Page(re.sub("<script>.*?</script>", "", dom, count=1, flags=re.DOTALL)))
    assert html.unescape(re.search("<title>(.*)</title>", dom)[1]) == "[5,0,false]"
