"""The index of names, and the spelling that it is fed."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

import boltprof
from boltprof.matching.blocks.similar_names import NameIndex
from boltprof.names.llvm_spelling import base_name, demangled

NAMES = st.lists(st.text("ab", max_size=7).map(str.encode), max_size=12)


@settings(derandomize=True, deadline=None)
@given(NAMES, NAMES, st.integers(1, 8))
def test_the_index_finds_what_comparing_all_pairs_finds(names, queries, limit):
    free = dict(enumerate(names))
    index = NameIndex(free.items())
    for query in queries:
        distances = [(Levenshtein.distance(query, name), function) for function, name in free.items()]
        _, expected = min((pair for pair in distances if pair[0] <= limit), default=(0, None))
        assert index.take_nearest(query, limit) == expected
        free.pop(expected, None)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("_Z1fSt6vectorIS_IiEE/a.cpp/1", b"f(std::vector<std::vector<int>>)"),
        ("_Z1fv.cold/1", b"f() (.cold)"),
        ("_ZN3foo3bar17h0123456789abcdefE", b"foo::bar::h0123456789abcdef"),
        ("_RNvC3foo3bar", b"foo::bar"),
        ("_Z1fv@PLT", b"_Z1fv@PLT"),
        ("_Z1fv(*2)", b"_Z1fv(*2)"),
        ("f", b"f"),
        ("_Z\udce9", b"_Z\xe9"),
    ],
)
def test_demangled(name, text):
    assert demangled(name) == text


def test_names_that_would_exhaust_the_demangler_stay_mangled():
    doubling = "_Z1f1AIiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    for name in (doubling, "_Z1f" + "P" * 500_000 + "i"):
        assert demangled(name) == name.encode()


@pytest.mark.needs("llvm-cxxfilt-22")
def test_spelling_is_that_of_llvm_22(fixtures):
    names = [entry.name.partition("/")[0] for entry in boltprof.load_profile(fixtures / "exceptions/gcc.yaml")]
    theirs = subprocess.run(["llvm-cxxfilt-22", *names], capture_output=True, check=True).stdout
    assert b"::" in theirs
    assert [demangled(name) for name in names] == theirs.splitlines()


@pytest.mark.parametrize(
    ("name", "base"),
    [
        ("_ZN1a5StackIiE4pushIlEEvT_", "push"),
        ("_ZN1AIiED2Ev", "~A"),
        ("_ZNK1A4nameB5cxx11Ev", "name"),
        ("_ZZ1fvENK3$_0clEv", "operator()"),
        ("_ZN1AptEv", "operator->"),
        ("_ZN1AssERKS_", "operator<=>"),
        ("_ZN1AltIiEEbT_", "operator<"),
        ("_ZN1Acv1BIiEEv", "operator B<int>"),
        ("_ZL1fv/1", ""),
        ("_Z1fv.cold", ""),
        ("_ZThn8_N1A1fEv", ""),
        ("main", ""),
    ],
)
def test_base_name(name, base):
    assert base_name(name) == base
