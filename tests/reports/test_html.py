"""The page in headless Chromium, opened from a file."""

import os
import shutil

import pytest

from boltprof.matching import outcome_of

pytest.importorskip("selenium")

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

import boltprof
from boltprof.cli import main
from boltprof.reports import html, text
from tests.many.packing import folder
from tests.matching.editing import FIXTURES, Edited

pytestmark = pytest.mark.needs("chromium", "chromedriver")

SHARE, WEIGHT, VERDICT, NAME, REASON = range(5)


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu disable-quic disable-background-networking disable-component-update disable-sync"
    for flag in (*flags.split(), "no-first-run", "disable-dev-shm-usage", "window-size=1200,1100"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    if os.geteuid() == 0:  # Chromium's sandbox refuses root
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


class Page:
    def __init__(self, browser, path):
        self.browser, self.path = browser, path

    def open(self, match):
        self.path.write_text("".join(html.render(outcome_of(match))), encoding="utf-8")
        self.browser.get(self.path.as_uri())

    def __getitem__(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def each(self, selector, expression="node.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map((node) => {expression})"
        return self.browser.execute_script(script, selector)

    def column(self, index):
        return self.each(f".row > :nth-child({index + 1})")

    def search(self, words):
        self["#search"].send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, words)

    def details(self):
        return dict(zip(self.each("#details dt"), self.each("#details dd"), strict=True))


@pytest.fixture
def page(browser, tmp_path):
    yield Page(browser, tmp_path / "match.html")
    assert browser.get_log("browser") == []  # a script's error, or something that the policy refused


@pytest.fixture
def stale():
    return boltprof.match(FIXTURES / "demo/v1.yaml", FIXTURES / "demo/v2")


def with_entries(folder, weights):
    """A match of entries that the binary lacks, from their names as YAML spells them."""
    files = Edited(folder)
    files.keep()
    profile, binary = files.save()
    entries = b",\n".join(
        b"{name: '%s', fid: %d, hash: 1, exec: %d, nblocks: 1}" % (name, fid, weight)
        for fid, (name, weight) in enumerate(weights.items(), 1)
    )
    profile.write_bytes(profile.read_bytes().replace(b'"functions": []', b'"functions": [%s]' % entries))
    return boltprof.match(profile, binary)


@pytest.mark.parametrize("profile", ["demo/v1.yaml", "demo/v1.fdata"])
def test_it_says_what_the_report_says(page, profile):
    stale = boltprof.match(FIXTURES / profile, FIXTURES / "demo/v2")
    page.open(stale)
    report = text.plain(text.render(outcome_of(stale), 0, 160)).splitlines()
    assert [page["h1"].text.replace("\n", ", "), page["header p"].text, page["#coverage"].text] == report[:3]
    assert page["#verdicts"].text.split() == " ".join(report[4:11]).split()
    assert not page["#no-script"].is_displayed()
    entries = sorted(stale, key=lambda entry: -entry.weight)
    assert page.column(WEIGHT) == [f"{entry.weight:,}" for entry in entries]
    assert page.column(VERDICT) == [entry.verdict for entry in entries]
    assert page.column(REASON) == ["; ".join(entry.reasons) for entry in entries]


def test_sorting(page, stale):
    page.open(stale)
    names = sorted((entry.name for entry in stale), key=str.lower)
    weights = [f"{weight:,}" for weight in sorted(entry.weight for entry in stale)]
    for key, column, expected in [
        ("name", NAME, names),
        ("name", NAME, names[::-1]),
        ("verdict", VERDICT, sorted(entry.verdict for entry in stale)),
        ("weight", WEIGHT, weights[::-1]),
        ("weight", WEIGHT, weights),
    ]:
        page[f"[data-sort={key}]"].click()
        assert page.column(column) == expected
    page["#problems"].click()
    page["[data-sort=reason]"].click()
    assert page.column(NAME) == ["hash_word", "insert", "checksum", "score"]


def test_filtering(page, stale):
    page.open(stale)
    page["#problems"].click()
    assert page.column(NAME) == ["insert", "hash_word", "checksum", "score"]
    assert page["#count"].text == "4 of 18 entries, 26.1% of the weight"
    Select(page["#verdict"]).select_by_value("stale")
    assert page.column(NAME) == page.each(".tile :first-child") == ["insert", "hash_word"]
    page.search("CHANGED hash_w")
    assert page.column(NAME) == ["hash_word"]
    page.search(hex(stale.by_name("insert").address))
    assert page.column(NAME) == ["insert"]
    page.search("nowhere")
    assert page.each(".row, .tile") == []


def test_area_is_weight_and_a_tile_leads_to_its_entry(page, stale):
    page.open(stale)
    area = "node.getBoundingClientRect().width * node.getBoundingClientRect().height"
    (whole,) = page.each("#treemap", area)
    for verdict, tally in stale.summary.verdicts.items():
        share = sum(page.each(f".tile.{verdict}", area)) / whole
        assert share == pytest.approx(tally.weight / stale.summary.weight, abs=0.002)

    page[".tile.stale"].click()
    assert page["#pointed"].text == "14.7% · stale · insert · code changed: 8 blocks, now 12"
    assert page.each("[aria-selected=true] > :nth-child(4)") == ["insert"]
    assert page.details()["Reasons"] == "\n".join(stale.by_name("insert").reasons)
    names = page.column(NAME)
    page["#entries"].send_keys(Keys.DOWN)
    assert page.details()["Function"] == names[names.index("insert") + 1]


def test_names_and_paths_stay_text(page, tmp_path):
    names = ["</script><script>document.title=1</script>", "<!--<script>", '<b id="x">&amp;', "$script $entries", "é"]
    folder = tmp_path / os.fsdecode(b"<b>$entries\xff")
    folder.mkdir()
    match = with_entries(folder, dict.fromkeys([*map(str.encode, names), b"caf\xe9"], 5))
    outcome_of(match).diagnostics = ("<b>odd</b>",)
    page.open(match)
    assert page.column(NAME) == page.each(".tile :first-child") == [*names, "caf\\xe9"]
    page[".tile"].click()
    assert page.details()["Function"] == names[0]
    assert page["header dd"].text.endswith("/<b>$entries\\xff/edited.yaml")
    assert page.each("#warnings li") == ["<b>odd</b>"]
    assert (page.each("b"), len(page.each("script"))) == ([], 2)
    assert page.browser.title == "binary: 0.0% of the profile is usable"


def test_names_are_demangled_and_found_by_either_spelling(page, tmp_path):
    symbol = "_ZN4llvm8DenseMapIiiE4growEj"
    page.open(with_entries(tmp_path, {symbol.encode(): 2, b"other": 1}))
    for words in ("DenseMap<int", "8DenseMapI"):
        page.search(words)
        assert page.column(NAME) == ["llvm::DenseMap<int, int>::grow(unsigned int)"]
    page[".row"].click()
    assert page.details()["Symbol"] == symbol
    assert page.each(".tile :first-child") == ["grow"]


def test_weights_beyond_a_double_stay_exact(page, tmp_path):
    weights = [2**64 - 1, 2**64 - 2, 2**53 + 1, 2**53, 1]
    page.open(with_entries(tmp_path, {b"f%d" % weight: weight for weight in weights}))
    assert page.column(WEIGHT) == [f"{weight:,}" for weight in weights]
    page["[data-sort=weight]"].click()
    assert page.column(WEIGHT) == [f"{weight:,}" for weight in reversed(weights)]
    assert f"{sum(weights):,}" in page["#verdicts tfoot"].text
    assert not any(page.each(".row > :nth-child(2)", "node.scrollWidth > node.clientWidth"))


def test_a_large_profile_draws_only_what_is_in_view(page, tmp_path):
    page.open(with_entries(tmp_path, {b"f%05d" % rank: 10**9 // rank for rank in range(1, 25_001)}))
    assert len(page.each(".row")) < 60
    assert 100 < len(page.each(".tile")) < 3000
    page["#entries"].send_keys(Keys.END)
    WebDriverWait(page.browser, 30, 0.05).until(lambda _: page.column(NAME)[-1] == "f25000")

    page[".tile.rest"].click()
    assert page.details()["Function"] == f"f{len(page.each('.tile')):05}"
    row, frame = page["[aria-selected=true]"].rect, page["#entries"].rect
    assert frame["y"] + row["height"] <= row["y"] <= frame["y"] + frame["height"] - row["height"]
    page.search("f2499")
    assert page.column(NAME) == [f"f2499{digit}" for digit in range(10)]


@pytest.mark.parametrize("weights", [{}, {b"idle": 0}])
def test_a_profile_without_weight(page, tmp_path, weights):
    page.open(with_entries(tmp_path, weights))
    assert page["h1"].text.startswith("The profile has no usable share")
    assert (page.column(SHARE), page.each(".tile")) == (["-"] * len(weights), [])


def test_the_policy_refuses_to_load_even_a_file_beside_the_page(page, stale, tmp_path):
    (tmp_path / "beside.js").write_text("")
    page.open(stale)
    load = """const done = arguments[0];
        const events = { onload: () => done("loaded"), onerror: () => done("refused") };
        document.body.append(Object.assign(document.createElement("script"), { src: "beside.js" }, events));"""
    assert page.browser.execute_async_script(load) == "refused"
    assert "Content Security Policy" in page.browser.get_log("browser")[0]["message"]


def test_many_pairs_share_one_page(page, tmp_path):
    odd = "<img src=x>$style"
    files = {f"{odd}.yaml": "demo/v1.yaml", "tool.yaml": "exceptions/clang.yaml", f"{odd}.fdata": "demo/v1.fdata"}
    profiles = folder(tmp_path / "profiles", files)
    binaries = folder(tmp_path / "build", {odd: "demo/v2", "tool": "exceptions/clang", "<b>": "lines/clang-4"})
    assert main(["match", profiles, binaries, "--html", str(page.path)]) == 0
    page.browser.get(page.path.as_uri())
    assert page.each("#pairs tbody td:nth-child(2)") == [f"{odd}.yaml", f"{odd}.fdata", "tool.yaml"]
    assert page.each("#leftovers li")[0] == f"{binaries}/<b>: no profile is for it"
    assert page.each("img, b") == []
    weights = [int(each.replace(",", "")) for each in page.column(WEIGHT)]
    assert weights == sorted(weights, reverse=True)
    Select(page["#pair"]).select_by_visible_text("tool.yaml on tool")
    assert page["#count"].text.startswith(f"23 of {boltprof.match_all(profiles, binaries).summary.entries} entries")
    page[".row"].click()
    assert page.details()["Pair"] == "tool.yaml on tool"
