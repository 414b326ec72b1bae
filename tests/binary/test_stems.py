import pytest

import boltprof
from boltprof.names.bolt import stem


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (b"f/dir/a.c/2", b"f"),
        (b"f.constprop.0.isra.0.cold/1", b"f.cold"),
        (b"f.__uniq.123.llvm.45", b"f"),
        (b"f.partial", b"f.partial"),
        (b"ver@@V2", b"ver"),
        (b"puts@PLT", b"puts@PLT"),
        (b"net/http.Get", b"net/http.Get"),
        (b"_ZN1a1b17h0123456789abcdefE.llvm.7/1", b"_ZN1a1bE"),
        (b"_ZN1a17handle_all_eventsEv", b"_ZN1a17handle_all_eventsEv"),
        (b"_RNvCs1a2B3c4D5e6_4demo5parse", b"_RNvC4demo5parse"),
        (b"_RINvCs1a2B3c4D5e6_4demo5parseNtB2_4WordBq_E", b"_RINvC4demo5parseNtB4WordBE"),
    ],
)
def test_stem(name, expected):
    assert stem(name) == expected


def test_namesakes_come_by_address_under_their_primary_names(fixtures):
    stems = boltprof.open_binary(fixtures / "shapes/gcc")._program.stems
    assert [found.name for found in stems.namesakes(b"helper.isra.0")] == [b"helper/1", b"helper/2"]
    assert [found.name for found in stems.namesakes(b"promoted/1")] == [b"promoted.llvm.111"]
    assert stems.namesakes(b"absent") == []
