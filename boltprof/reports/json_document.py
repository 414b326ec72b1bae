"""What all JSON reports have in common. docs/json.md describes the keys."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from boltprof.diagnostics import Diagnostic

SCHEMA_VERSION = 1

_BATCH = 1024


def warnings(found: Sequence[Diagnostic], of_the_command: Sequence[Diagnostic] = ()) -> dict[str, object]:
    return {"warnings": found, "diagnostics": [vars(each) for each in (*found, *of_the_command)]}


def document(head: dict[str, object], functions: Iterable[str] | None = None) -> Iterator[str]:
    """In pieces, so that a large one is never held whole. Each of the `functions` is JSON, and takes one line."""
    text = json.dumps({"schema_version": SCHEMA_VERSION, **plain(head)}, indent=2)
    if functions is None:
        yield text + "\n"
        return
    yield text.removesuffix("\n}") + ',\n  "functions": ['
    lines, separator = iter(functions), "\n    "
    while batch := list(islice(lines, _BATCH)):
        yield separator + ",\n    ".join(batch)
        separator = ",\n    "
    yield "\n  ]\n}\n"


def plain(value: Any) -> Any:
    """Named tuples as objects, at any depth."""
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    return list(map(plain, value)) if isinstance(value, tuple) else value
