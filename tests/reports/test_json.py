import json
import re

import boltprof
from boltprof.matching import outcome_of
from boltprof.reports.json import render
from tests.matching.editing import FIXTURES, Edited


def document(match):
    return json.loads("".join(render(outcome_of(match))))


def keys(value):
    if isinstance(value, dict):
        return {*value, *keys(list(value.values()))}
    return {key for item in value for key in keys(item)} if isinstance(value, list) else set()


def test_each_key_is_an_attribute_with_the_same_value():
    match = boltprof.match(FIXTURES / "shapes/gcc.damaged.yaml", FIXTURES / "shapes/gcc")
    written = document(match)
    for function, found in zip(written["functions"], match, strict=True):
        assert function == {key: getattr(found, key) for key in function} | {"reasons": list(found.reasons)}
    assert written["summary"]["usable_percent"] == match.summary.usable_percent
    assert written["summary"]["llvm_bolt"] == match.summary.llvm_bolt._asdict()


def test_every_key_is_documented():
    page = (FIXTURES.parent / "docs/json.md").read_text()
    written = document(boltprof.match(FIXTURES / "demo/v1.yaml", FIXTURES / "demo/v2"))
    assert keys(written) <= set(re.findall(r"`([\w-]+)`", page))


def test_names_survive(tmp_path):
    files = Edited(tmp_path)
    files.keep("main")
    files["main"]["name"] = name = 'a "quoted" \\ né\n'
    assert document(files.match())["functions"][0]["name"] == name


def test_a_profile_with_no_entries(tmp_path):
    files = Edited(tmp_path)
    files.keep()
    written = document(files.match())
    assert (written["functions"], written["summary"]["usable_percent"]) == ([], None)
