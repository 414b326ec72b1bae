from collections import Counter, defaultdict

import pytest

import boltprof
from tests.matching.editing import FIXTURES


@pytest.mark.parametrize("suffix", [".yaml", ".fdata"])
@pytest.mark.parametrize("binary", ["demo/v1", "demo/v1.so", "exceptions/gcc"])
def test_callers_agree_with_the_attached_calls(binary, suffix):
    result = boltprof.match(FIXTURES / (binary + suffix), FIXTURES / binary)
    expected = defaultdict(Counter)
    for entry in result:
        for call in (call for block in entry.blocks for call in block.calls if call.callee and call.call_count):
            expected[call.callee][entry] += call.call_count
    assert len(expected) > 5
    for callee, callers in expected.items():
        found = result.callers(callee)
        assert {caller: times for caller, times in found.items() if caller.blocks} == callers, callee
        assert list(found.values()) == sorted(found.values(), reverse=True)


@pytest.mark.parametrize("profile", ["v1.yaml", "v1.fdata"])
def test_entries_that_do_not_fit_call_and_are_called(profile):
    result = boltprof.match(FIXTURES / "demo" / profile, FIXTURES / "demo/v2")
    callers = result.callers(result.by_name("hash_word"))
    assert [(caller.name, times) for caller, times in callers.items()] == [("insert", 5899), ("checksum", 1022)]
    assert result.callers(result.by_name("score")) == {result.by_name("best"): 1024}
    with pytest.raises(ValueError, match="not of this match"):
        result.callers(boltprof.open_binary(FIXTURES / "demo/v1").function("best"))
