"""Finds a function by any name that a person would give it, among the profile's entries and the binary's functions."""

import re
from collections.abc import Iterator

from boltprof.binary import Function
from boltprof.matching.entries import MatchedFunction
from boltprof.matching.outcome import Outcome
from boltprof.names.bolt import as_bytes, whole_name
from boltprof.names.loose import last_word, may_fit, rank_of, sure_words, tidy

Subject = MatchedFunction | Function
"""An entry of the profile, or a function of the binary that has none."""

_MOST_FUNCTIONS_TO_SUGGEST_FROM = 20_000


def find(outcome: Outcome, key: str | int) -> list[Subject]:
    """What fits the key most closely, heaviest first."""
    if isinstance(key, int):
        return _at(outcome, key)
    if not isinstance(key, str):
        raise TypeError(f"key must be a name or an address, not {type(key).__name__}")
    if (entry := outcome.named(key)) is not None:
        return [MatchedFunction(outcome, entry)]
    if (function := outcome.program.function(key)) is not None:
        return [Function(outcome.program, function)]
    if re.fullmatch(r"0[xX][0-9a-fA-F]+", key):
        return _at(outcome, int(key, 16))
    found = _by_loose_name(outcome, key) if key else []
    return found or (_at(outcome, int(key, 16)) if re.fullmatch(r"[0-9a-fA-F]+", key) else [])


def near_names(outcome: Outcome, key: str, most: int) -> list[Subject]:
    """What a key that finds nothing may have meant. Of a large binary, only the profile's entries are considered."""
    from difflib import get_close_matches

    table = outcome.table
    entries = (MatchedFunction(outcome, entry) for entry in outcome.heaviest_first(range(len(outcome.profile))))
    names: list[tuple[str, Subject]] = [(entry.name, entry) for entry in entries]
    if len(table) <= _MOST_FUNCTIONS_TO_SUGGEST_FROM:
        names += [(table.primary_name(function), _subject(outcome, function)) for function in range(len(table))]
    by_word: dict[str, list[Subject]] = {}
    for name, subject in names:
        by_word.setdefault(last_word(name), []).append(subject)
    wanted = last_word(key)
    words = get_close_matches(wanted, by_word, most, cutoff=0.7)
    words += [word for word in by_word if len(wanted) > 2 and wanted in word]
    return list(dict.fromkeys(subject for word in words for subject in by_word[word]))[:most]


def _subject(outcome: Outcome, function: int) -> Subject:
    entry = outcome.owner(function)
    return Function(outcome.program, function) if entry is None else MatchedFunction(outcome, entry)


def _at(outcome: Outcome, address: int) -> list[Subject]:
    function = outcome.program.function(address)
    return [] if function is None else [_subject(outcome, function)]


def _heaviest_first(subject: Subject) -> int:
    return -subject.weight if isinstance(subject, MatchedFunction) else 1


def _by_loose_name(outcome: Outcome, key: str) -> list[Subject]:
    wanted = tidy(key)
    by_rank: dict[tuple[bool, int], list[Subject]] = {}
    words = sure_words(wanted)
    for name, subject in _names_with(outcome, words):
        if may_fit(name, wanted, words) and (rank := rank_of(name, wanted)):
            by_rank.setdefault(rank, []).append(subject)
    return sorted(dict.fromkeys(by_rank[min(by_rank)]), key=_heaviest_first) if by_rank else []


def _names_with(outcome: Outcome, words: list[str]) -> Iterator[tuple[str, Subject]]:
    """The names that hold all of the words. This spares demangling nearly all of them."""
    table, longest = outcome.table, max(words, key=len, default="")
    for function in range(len(table)):
        for name in table.names(function):
            if longest in name and all(word in name for word in words):
                yield name, _subject(outcome, function)
    table.drop_pages()
    for entry in (MatchedFunction(outcome, entry) for entry in range(len(outcome.profile))):
        if all(word in entry.name for word in words) and not table.find(whole_name(as_bytes(entry.name))):
            yield entry.name, entry
