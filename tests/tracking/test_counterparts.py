import pytest

from boltprof.tracking.counterparts import counterparts
from boltprof.tracking.snapshots import Snapshot


def pairs(text):
    return [Snapshot(*each.split(":"), 1, 1, ()) for each in text.split()]


@pytest.mark.parametrize(
    ("earlier", "now", "expected"),
    [
        ("p/a:1/x p/b:1/y", "q/b:2/y q/a:2/x", {0: 1, 1: 0}),
        ("a:1/arm/x a:1/x86/x", "a:2/x86/x a:2/arm/x", {0: 1, 1: 0}),
        ("a:x b:x", "b:x c:x a:x", {0: 1, 2: 0}),
        ("a1:libz.so.1.2 b1:libre2-1.0.so", "b2:libre2-1.1.so a2:libz.so.1.3", {0: 1, 1: 0}),
        ("a:x b:x", "c:x d:x", {}),
        ("a:x b:", "a: c:", {0: 0}),
    ],
)
def test_pairs_are_found_again(earlier, now, expected):
    assert counterparts(pairs(earlier), pairs(now)) == expected
