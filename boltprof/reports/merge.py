"""A merge as one line of text, and as JSON. docs/merge.md describes both."""

from collections.abc import Iterator, Sequence

from boltprof._support.plurals import counted
from boltprof.diagnostics import Diagnostic
from boltprof.formats import store_of
from boltprof.merging.steps import Merge
from boltprof.reports.json_document import document, warnings
from boltprof.reports.samples import sentences
from boltprof.reports.wording import printable


def render_text(merge: Merge, output: str) -> str:
    profiles, entries = counted(merge.merged, "profile", "profiles"), counted(len(merge.profile), "entry", "entries")
    skipped = f", and skipped {counted(len(merge.skipped), 'damaged one', 'damaged ones')}" if merge.skipped else ""
    lines = [
        f"Merged {profiles}{skipped}. Wrote {entries} to {printable(output)}.",
        *sentences(store_of(merge.profile)),
    ]
    return "".join(f"{line}\n" for line in lines)


def render_json(merge: Merge, output: str, bolt_version: int, notes: Sequence[Diagnostic]) -> Iterator[str]:
    head = {
        "output": {"path": output, "format": merge.profile.format, "bolt_version": bolt_version},
        **warnings(merge.diagnostics, notes),
        "summary": {"merged": merge.merged, "skipped": len(merge.skipped), "entries": len(merge.profile)},
        "skipped": [{"path": error.path, "line": error.line, "cause": error.cause} for error in merge.skipped],
        **({"samples": merge.profile.samples} if merge.profile.samples else {}),
    }
    return document(head)
