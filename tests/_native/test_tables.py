"""The name table and the scope table against dict. They have no binding, so the tests compile them."""

import ctypes
import subprocess
from ctypes import c_bool, c_char_p, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from random import Random

import pytest

pytestmark = pytest.mark.needs("cc")

NONE = 2**32 - 1
NATIVE = Path(__file__).parents[2] / "boltprof" / "_native"
SIGNATURES = {
    "name_hash": (c_uint32, c_char_p, c_size_t),
    "name_reserve": (c_bool, c_size_t),
    "name_add": (c_bool, c_uint32, c_uint32),
    "name_candidates": (c_size_t, c_uint32, c_void_p),
    "scope_begin": (c_size_t,),
    "scope_end": (None, c_size_t),
    "scope_add": (c_uint32, c_uint64, c_uint32),
    "scope_put": (c_bool, c_uint64, c_uint32),
    "scope_get": (c_uint32, c_uint64),
}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "tables.so"
    sources = [Path(__file__).with_name("tables.c"), NATIVE / "core/base.c", *NATIVE.glob("core/tables/*.c")]
    subprocess.run(["cc", "-std=c11", "-shared", "-fPIC", "-I", NATIVE, *sources, "-o", path], check=True)
    library = ctypes.CDLL(str(path))
    for name, (result, *arguments) in SIGNATURES.items():
        getattr(library, name).restype, getattr(library, name).argtypes = result, arguments
    return library


def test_the_name_table_gives_every_value_of_a_hash(tables):
    found = (c_uint32 * 200)()
    for seed in range(30):
        random, expected = Random(seed), {}
        hashes = [0, 1, NONE, NONE - 1, 1 << 31, *(random.getrandbits(32) for _ in range(40))]
        tables.reset()
        assert tables.name_reserve(random.choice([0, 0, 100]))
        for value in range(200):
            wanted = random.choice(hashes)
            assert sorted(found[: tables.name_candidates(wanted, found)]) == expected.get(wanted, [])
            assert tables.name_add(wanted, value)
            expected.setdefault(wanted, []).append(value)


def test_an_impossible_reservation_fails(tables):
    assert not tables.name_reserve(2**64 - 1)


def test_every_byte_of_a_name_and_none_after_it_reaches_the_hash(tables):
    names = [b"a" * at + b"b" + b"a" * (size - at - 1) for size in range(1, 40) for at in range(size)]
    names += [bytes(size) for size in range(40)]
    hashes = [tables.name_hash(name, len(name)) for name in names]
    assert len(set(hashes)) == len(names)
    assert hashes == [tables.name_hash(name + b"after it", len(name)) for name in names]


def test_scopes_forget_their_own_keys_and_no_others(tables):
    """Inner scopes are often the larger ones, so the table grows inside them."""
    for seed in range(60):
        random, expected, scopes = Random(seed), {}, []
        keys = [0, 2**64 - 1, *(n << 40 for n in range(1, 100)), *(random.getrandbits(64) for _ in range(100))]
        tables.reset()
        for _ in range(12):
            if scopes and random.random() < 0.5:
                mark, outer_keys = scopes.pop()
                tables.scope_end(mark)
                expected = {key: expected[key] for key in outer_keys}
            else:
                scopes.append((tables.scope_begin(), list(expected)))
                for key in random.choices(keys, k=random.choice([5, 11, 23, 90])):
                    value = random.randrange(NONE)
                    if random.random() < 0.5:
                        assert tables.scope_add(key, value) == expected.setdefault(key, value)
                    else:
                        assert tables.scope_put(key, value)
                        expected[key] = value
            assert [tables.scope_get(key) for key in keys] == [expected.get(key, NONE) for key in keys]
