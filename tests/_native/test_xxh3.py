import random

from xxhash import xxh3_64_intdigest

from boltprof._native._core import xxh3


def test_every_length_hashes_as_in_the_xxhash_package():
    text = memoryview(random.Random(0).randbytes(2110))
    for size in range(2101):
        part = text[size % 8 :][:size]
        assert xxh3(part) == xxh3_64_intdigest(part), size
