"""Spoils a profile in the ways that decide a verdict, so that llvm-bolt and boltprof can both be asked about it."""

import random
import re
from collections.abc import Callable, Sequence

_ENTRY = "  - name:"

Edit = Callable[[str, random.Random], str]


def _change(key: str, step: int, spelling: str = "{}") -> Edit:
    """An edit that adds `step` to one of the numbers that follow the pattern `key`."""

    def edit(entry: str, chance: random.Random) -> str:
        places = list(re.finditer(rf"{key} +(\d\w*)", entry))
        if not places:
            return entry
        place = chance.choice(places)
        value = spelling.format((int(place[1], 0) + step) % 2**64)
        return entry[: place.start(1)] + value + entry[place.end(1) :]

    return edit


def _rename(entry: str, chance: random.Random) -> str:
    return re.sub(r"(name: +'?)", r"\1gone_", entry, count=1)


def _repeat(entry: str, chance: random.Random) -> str:
    """Two entries of one name, with different ids; only one has the right hash."""
    spoilt = _change(r"\n    hash:", 1, "0x{:X}")(_change(r"\n    fid:", 100_000)(entry, chance), chance)
    return entry + spoilt if chance.random() < 0.5 else spoilt + entry


_EDITS: list[Edit] = [
    _change(r"\n    hash:", 1, "0x{:X}"),
    _change(r"\n    nblocks:", 1),
    _change(r"\n    fid:", 1),  # often the id of the next entry
    _change(r"- bid:", 1),
    _change(r"- bid:", 1000),
    _change(r"\{ bid:", 1),
    _change(r"\{ bid:", 1000),
    _change(r"\{ off:", 1, "0x{:X}"),
    _change(r"\{ off:", 0x1000, "0x{:X}"),
    _change(r", fid:", 1000),
    _change(r"insns:", 1),
    _change(r"\n        hash:", 1, "0x{:X}"),
    _rename,
    _repeat,
    lambda entry, chance: "",  # leaving an entry out changes which code llvm-bolt decodes
]


def _split(profile: str) -> tuple[str, list[str]]:
    head, *entries = profile.removesuffix("...\n").split(_ENTRY)
    return head, [_ENTRY + entry for entry in entries]


def damage(profile: str, seed: int | str) -> str:
    """Edits about two in three entries of a profile in llvm-bolt's layout."""
    chance = random.Random(seed)
    head, entries = _split(profile)
    edited = [chance.choice(_EDITS)(entry, chance) if chance.random() < 2 / 3 else entry for entry in entries]
    return head + "".join(edited) + "...\n"


def with_empty_entries(profile: str, names: Sequence[str]) -> str:
    """Adds entries with no hash and no blocks, as perf2bolt writes for a function that has no CFG."""
    head, entries = _split(profile)
    for fid, name in enumerate(names, start=200_000):
        values = {"fid": fid, "hash": "0x0", "exec": 1, "nblocks": 0}
        entries.append(f"{_ENTRY:21}'{name}'\n" + "".join(f"    {key + ':':17}{values[key]}\n" for key in values))
    return head + "".join(entries) + "...\n"
