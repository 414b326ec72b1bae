"""The stage of `--name-similarity-function-matching-threshold`: the nearest name with as many blocks.

llvm-bolt means to compare within a namespace. It looks for that in a name that it has already demangled and finds
none, so all functions share one.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extractOne

from boltprof.matching.blocks.pairing import Pairing
from boltprof.names.llvm_spelling import demangled


class NameIndex:
    """Names by length. Two names are at least as far apart as their lengths, so few lengths need a search."""

    def __init__(self, names: Iterable[tuple[int, bytes]]) -> None:
        """`names` has each function with its name, by address."""
        self._shelves: dict[int, tuple[list[int], list[bytes]]] = {}
        for function, name in names:
            functions, texts = self._shelves.setdefault(len(name), ([], []))
            functions.append(function)
            texts.append(name)
        self._lengths = sorted(self._shelves)

    def take_nearest(self, name: bytes, limit: int) -> int | None:
        """Removes and returns the function whose name is nearest, within `limit` edits. A tie goes to the first."""
        size, lengths = len(name), self._lengths
        within = lengths[bisect_left(lengths, size - limit) : bisect_right(lengths, size + limit)]
        best: tuple[int, int, int, int] | None = None
        for length in sorted(within, key=lambda length: abs(length - size)):
            if abs(length - size) > limit:
                break
            functions, texts = self._shelves[length]
            if found := extractOne(name, texts, scorer=Levenshtein.distance, score_cutoff=limit):
                limit, position = int(found[1]), found[2]
                candidate = (limit, functions[position], length, position)
                best = min(best or candidate, candidate)
        if best is None:
            return None
        _, function, length, position = best
        functions, texts = self._shelves[length]
        del functions[position], texts[position]
        return function


def by_similar_name(pairing: Pairing) -> None:
    nblocks, table = pairing.profile.columns.entry_nblocks, pairing.table
    entries_by_size: dict[int, list[int]] = {}
    for entry in pairing.free_entries():
        entries_by_size.setdefault(nblocks[entry], []).append(entry)
    functions_by_size: dict[int, list[int]] = {size: [] for size in entries_by_size}
    for function, size in enumerate(pairing.shapes.nblocks):
        if size in functions_by_size and function not in pairing.entry_of:
            functions_by_size[size].append(function)

    # Entries of different sizes never compete, so only one size's names are held at a time.
    threshold, partners = pairing.options.name_similarity_function_matching_threshold, {}
    for size, entries in entries_by_size.items():
        index = NameIndex((function, demangled(table.primary_name(function))) for function in functions_by_size[size])
        for entry in entries:
            partner = index.take_nearest(demangled(pairing.profile.name(entry)), threshold)
            if partner is not None:
                partners[entry] = partner
    table.drop_pages()
    for entry in sorted(partners):
        pairing.join(entry, partners[entry], "similar-name")
