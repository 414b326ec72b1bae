"""How well a BOLT name fits what a person typed."""

import re

from boltprof._support.patterns import lazy_pattern
from boltprof.names.bolt import as_bytes, as_text, is_local, stem, symbol_of, whole_name, without_version
from boltprof.names.cxx import ABI_TAG, through_parameters, without_parameters, without_templates
from boltprof.names.demangling import demangle

_MANGLED = ("_Z", "_R")
_IDLE_SPACE = lazy_pattern(r" (?!\w)|(?<=[^\w>*&]) ")
_DECORATION = lazy_pattern(rf" ?(?:\[clone [^]]*\]|{ABI_TAG})|::h[0-9a-f]{{16}}\Z")
_OLDER_RUST = lazy_pattern(r"17h[0-9a-f]{16}E")
_PART = lazy_pattern(r"\.(?:cold|warm)(?:\.[0-9]+)?")
# Words of a demangled name that the mangled one may abbreviate.
_ABBREVIATED = lazy_pattern(r"std|allocator|(?:basic_)?(?:string|[io]+stream)|decltype|auto")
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


def sure_words(wanted: str) -> list[str]:
    """The words that a symbol must hold, mangled or not, if this is its name."""
    if wanted.startswith(_MANGLED):
        return [wanted.partition("17h")[0][:8]] if wanted.startswith("_Z") else []
    name = without_templates(wanted).replace("(anonymous namespace)", "")
    name = re.split(r"\boperator\b|[({\[/.@]", name)[0]
    if " for " in name or " to " in name:  # `thunk to`, `TLS init function for`
        name = name.rpartition(" ")[2]
    words = re.findall(r"\w+", re.split(r"[ *&]", name)[-1]) if "::" in name or " " not in name else []
    return [word for word in words if word.isascii() and not _ABBREVIATED.fullmatch(word)]


def may_fit(name: str, wanted: str, words: list[str]) -> bool:
    """A second sieve before the costly `rank_of`, for words that are part of many others, and for no words at all."""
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


def rank_of(name: str, wanted: str) -> tuple[bool, int] | None:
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
    whole = whole_name(as_bytes(name))
    symbol = symbol_of(whole)
    bare = as_text(stem(whole).removesuffix(b"@PLT"))
    fullest = {tidy(demangle(as_text(whole)))}
    plain = {
        as_text(symbol),
        as_text(without_version(symbol)),
        as_text(whole.rpartition(b"/")[0] if is_local(whole) else whole),
    }
    if not name.startswith(_MANGLED):
        return [fullest, plain, {bare}]

    # A cold part keeps its suffix in every spelling, because a part is not its parent.
    part = "".join(_PART.findall(bare))
    signature = tidy(
        _DECORATION.sub("", demangle(as_text(without_version(symbol)).partition(".")[0].partition("@")[0]))
    )
    if _OLDER_RUST.search(name):  # Rust's older mangling has dots of its own
        signature = tidy(_DECORATION.sub("", demangle(as_text(symbol))))
    qualified = without_parameters(signature)
    unqualified_signature = through_parameters(signature) or signature
    plain.add(tidy(demangle(as_text(symbol))))
    cut = {qualified + part, without_templates(qualified) + part}
    return [fullest, plain, {bare, signature + part}, {unqualified_signature + part}, cut]


def last_word(name: str) -> str:
    readable = _DECORATION.sub("", demangle(as_text(stem(as_bytes(name)))))
    return without_templates(without_parameters(readable)).rpartition("::")[2].lower()


def tidy(text: str) -> str:
    """Demanglers, and people, differ in where they put spaces."""
    return _IDLE_SPACE.sub("", " ".join(text.split()))
