"""Finds a function by any name that a person would give it, among the profile's entries and the binary's functions."""

from __future__ import annotations

import re
from collections.abc import Iterator

from boltprof.binary import Function
from boltprof.binary.stems import stem, symbol_of, without_version
from boltprof.demangling import demangle
from boltprof.matching.names import lookup_name
from boltprof.matching.result import Match, MatchedFunction

Subject = MatchedFunction | Function
"""An entry of the profile, or a function of the binary that has none."""

_MANGLED = ("_Z", "_R")
_IDLE_SPACE = re.compile(r" (?!\w)|(?<=[^\w>*&]) ")
_DECORATION = re.compile(r" ?\[(?:clone |abi:)[^]]*\]|::h[0-9a-f]{16}\Z")
_OLDER_RUST = re.compile(r"17h[0-9a-f]{16}E")
_PART = re.compile(r"\.(?:cold|warm)(?:\.[0-9]+)?")
_QUALIFIERS = re.compile(r"(?:const|volatile|[ &])*")
_OPERATOR_OR_BRACKET = re.compile(r"operator(?:<=>|<<?=?|>>?=?|->\*?)|[<>]")
# Words of a demangled name that the mangled one may abbreviate.
_ABBREVIATED = re.compile(r"std|allocator|(?:basic_)?(?:string|[io]+stream)|decltype|auto")
# How the Itanium ABI mangles operators.
_OPERATOR_CODES = dict(
    pair.split(":")
    for pair in re.findall(
        r"\S+",
        "new:nw new[]:na delete:dl delete[]:da ():cl []:ix ->:pt =:aS ==:eq !=:ne <:lt >:gt <=:le >=:ge <=>:ss !:nt "
        "+:pl|ps -:mi|ng *:ml|de &:an|ad /:dv %:rm |:or ^:eo ~:co <<:ls >>:rs &&:aa ||:oo ++:pp --:mm "
        "+=:pL -=:mI *=:mL /=:dV %=:rM &=:aN |=:oR ^=:eO <<=:lS >>=:rS ,:cm ->*:pm",
    )
)
_MOST_FUNCTIONS_TO_SUGGEST_FROM = 20_000


def find(match: Match, key: str | int) -> list[Subject]:
    """What fits the key most closely, heaviest first."""
    if isinstance(key, int):
        return _at(match, key)
    if not isinstance(key, str):
        raise TypeError(f"key must be a name or an address, not {type(key).__name__}")
    if (entry := match.by_name(key)) is not None:
        return [entry]
    if function := match.binary.function(key):
        return [function]
    if re.fullmatch(r"0[xX][0-9a-fA-F]+", key):
        return _at(match, int(key, 16))
    found = _by_loose_name(match, key) if key else []
    return found or (_at(match, int(key, 16)) if re.fullmatch(r"[0-9a-fA-F]+", key) else [])


def near_names(match: Match, key: str, most: int) -> list[Subject]:
    """What a key that finds nothing may have meant. Of a large binary, only the profile's entries are considered."""
    from difflib import get_close_matches

    table = match.binary._functions
    names: list[tuple[str, Subject]] = [(entry.name, entry) for entry in sorted(match, key=_heaviest_first)]
    if len(table) <= _MOST_FUNCTIONS_TO_SUGGEST_FROM:
        names += [(table.primary_name(function), _subject(match, function)) for function in range(len(table))]
    by_word: dict[str, list[Subject]] = {}
    for name, subject in names:
        by_word.setdefault(_last_word(name), []).append(subject)
    wanted = _last_word(key)
    words = get_close_matches(wanted, by_word, most, cutoff=0.7)
    words += [word for word in by_word if len(wanted) > 2 and wanted in word]
    return list(dict.fromkeys(subject for word in words for subject in by_word[word]))[:most]


def _subject(match: Match, function: int) -> Subject:
    entry = match._verdicts.owner(function)
    return match.binary._function(function) if entry is None else MatchedFunction(match, entry)


def _at(match: Match, address: int) -> list[Subject]:
    function = match.binary.function(address)
    return [] if function is None else [_subject(match, function._index)]


def _heaviest_first(subject: Subject) -> int:
    return -subject.weight if isinstance(subject, MatchedFunction) else 1


def _by_loose_name(match: Match, key: str) -> list[Subject]:
    wanted = _tidy(key)
    by_rank: dict[tuple[bool, int], list[Subject]] = {}
    words = _sure_words(wanted)
    for name, subject in _names_with(match, words):
        if _may_fit(name, wanted, words) and (rank := _rank(name, wanted)):
            by_rank.setdefault(rank, []).append(subject)
    return sorted(dict.fromkeys(by_rank[min(by_rank)]), key=_heaviest_first) if by_rank else []


def _names_with(match: Match, words: list[str]) -> Iterator[tuple[str, Subject]]:
    """The names that hold all of the words. This spares demangling nearly all of them."""
    table, longest = match.binary._functions, max(words, key=len, default="")
    for function in range(len(table)):
        for name in table.names(function):
            if longest in name and all(word in name for word in words):
                yield name, _subject(match, function)
    table.drop_pages()
    for entry in match:
        if all(word in entry.name for word in words) and not table.find(lookup_name(_bytes(entry.name))):
            yield entry.name, entry


def _sure_words(wanted: str) -> list[str]:
    """The words that a symbol must hold, mangled or not, if this is its name."""
    if wanted.startswith(_MANGLED):
        return [wanted.partition("17h")[0][:8]] if wanted.startswith("_Z") else []
    name = _without_templates(wanted).replace("(anonymous namespace)", "")
    name = re.split(r"\boperator\b|[({\[/.@]", name)[0]
    if " for " in name or " to " in name:  # `thunk to`, `TLS init function for`
        name = name.rpartition(" ")[2]
    words = re.findall(r"\w+", re.split(r"[ *&]", name)[-1]) if "::" in name or " " not in name else []
    return [word for word in words if word.isascii() and not _ABBREVIATED.fullmatch(word)]


def _may_fit(name: str, wanted: str, words: list[str]) -> bool:
    """A second sieve before the costly `_rank`, for words that are part of many others, and for no words at all."""
    if not name.startswith("_Z") or _OLDER_RUST.search(name) or wanted.startswith(_MANGLED):
        return True
    if words:
        return all(f"{len(word)}{word}" in name for word in words)
    if operator := re.search(r"\boperator ?(\(\)|(?:new|delete)\b(?:\[\])?|[^\w(]+)", wanted):
        codes = _OPERATOR_CODES.get(operator[1])
        if codes and not re.search(rf"(?:{codes})(?:[EIB]|(?<=_Z..)|(?<=_ZL..)|(?<=_ZSt..))", name):
            return False
    head = re.split(r"[(</.@]", wanted)[0].rpartition("::")[2]
    return head.replace(" ", "") in demangle(name).replace(" ", "")


def _rank(name: str, wanted: str) -> tuple[bool, int] | None:
    """How far the name must be cut down to give what is wanted: whether outer scopes go, and what else does."""
    spellings = _spellings(name)
    for rank, spelling in enumerate(spellings):
        if wanted in spelling:
            return False, rank
    for rank, spelling in enumerate(spellings):
        if any(text.endswith(("::" + wanted, " " + wanted, "*" + wanted, "&" + wanted)) for text in spelling):
            return True, rank
    return None


def _spellings(name: str) -> list[set[str]]:
    """A BOLT name's spellings, the fullest first. Those in one set are as good as each other."""
    whole = lookup_name(_bytes(name))
    symbol = symbol_of(whole)
    bare = _text(stem(whole).removesuffix(b"@PLT"))
    fullest = {_tidy(demangle(_text(whole)))}
    plain = {_text(symbol), _text(without_version(symbol)), _text(whole.rpartition(b"/")[0])}
    if not name.startswith(_MANGLED):
        return [fullest, plain, {bare}]

    # A cold part keeps its suffix in every spelling, because a part is not its parent.
    part = "".join(_PART.findall(bare))
    signature = _tidy(_DECORATION.sub("", demangle(_text(without_version(symbol)).partition(".")[0].partition("@")[0])))
    if _OLDER_RUST.search(name):  # Rust's older mangling has dots of its own
        signature = _tidy(_DECORATION.sub("", demangle(_text(symbol))))
    qualified = _without_parameters(signature)
    unqualified_signature = signature[: signature.rfind(")") + 1] or signature
    plain.add(_tidy(demangle(_text(symbol))))
    cut = {qualified + part, _without_templates(qualified) + part}
    return [fullest, plain, {bare, signature + part}, {unqualified_signature + part}, cut]


def _without_parameters(signature: str) -> str:
    end, depth = signature.rfind(")"), 0
    if end < 0 or not _QUALIFIERS.fullmatch(signature, end + 1):
        return signature
    for at in range(end, 0, -1):
        depth += {")": 1, "(": -1}.get(signature[at], 0)
        if not depth:
            return signature[:at]
    return signature


def _without_templates(name: str) -> str:
    kept, depth, start = [], 0, 0
    for token in _OPERATOR_OR_BRACKET.finditer(name):
        if token[0] == "<":
            if not depth:
                kept.append(name[start : token.start()])
            depth += 1
        elif token[0] == ">" and depth:
            depth, start = depth - 1, token.end()
    return "".join(kept) + ("" if depth else name[start:])


def _last_word(name: str) -> str:
    readable = _DECORATION.sub("", demangle(_text(stem(_bytes(name)))))
    return _without_templates(_without_parameters(readable)).rpartition("::")[2].lower()


def _tidy(text: str) -> str:
    """Demanglers, and people, differ in where they put spaces."""
    return _IDLE_SPACE.sub("", " ".join(text.split()))


def _bytes(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


def _text(name: bytes) -> str:
    return name.decode("utf-8", "surrogateescape")
