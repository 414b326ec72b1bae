import pytest
from markdown_it import MarkdownIt

from boltprof.reports.markdown import render
from boltprof.reports.wording import printable
from boltprof.tracking.baseline import Baseline
from boltprof.tracking.changes import changes_since
from boltprof.tracking.snapshots import EntryState, Snapshot

NAMES = [
    "operator||(a|b)",
    "`a``b`",
    "a\\|`<b>",
    "a\\\\|b\\",
    "<img src=x onerror=y>&amp;",
    "@octocat #1 :tada: $x$",
    "[a](https://example.com) www.example.com",
    "a\n\n# b\r| c |\u2028",
    "\x1b[31m\x00\u202e\udcff\ud800",
    " *a* __b__ ~~c~~ ",
]


@pytest.mark.parametrize("name", NAMES, ids=range(len(NAMES)))
@pytest.mark.parametrize("has_baseline", [False, True])
def test_names_stay_text(name, has_baseline):
    def parsed(text):
        def pairs(usable):
            entries = [EntryState(text, 5, usable, "stale", text)]
            return [Snapshot(profile, text, 5, 5 * usable, entries) for profile in (text, "other")]

        now = pairs(False)
        changes = changes_since(Baseline("", pairs(True), False), now, is_single=False) if has_baseline else None
        summary = render(now, changes, [text], [text], 10) + "\n" + render(now[:1], None, [], [], 10)
        tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(summary.encode().decode())
        return [(each.type, each.content) for token in tokens for each in token.children or [token]]

    spelled, seen = printable(name), 0
    for (kind, plain), (odd_kind, odd) in zip(parsed("NAME"), parsed(name), strict=True):
        assert kind == odd_kind
        if plain == "NAME":
            assert kind == "code_inline" and odd.replace("\\x5c", "\\") in (spelled, spelled.rpartition("/")[2])
            seen += 1
        else:
            assert odd == plain
    assert seen > 10


def test_it_stays_short_enough_for_a_comment():
    entries = [EntryState("n" * 9000, 1, False, "stale", "r" * 9000)] * 50
    pairs = [Snapshot("p" * 900, "b" * 900, 50, 0, entries)] * 200
    summary = render(pairs, None, ["f" * 9000] * 200, ["w" * 9000] * 200, 10)
    assert len(summary) < 15_000 and "Not listed: 175 pairs." in summary and "and 195 more" in summary
