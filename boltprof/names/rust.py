"""What Rust's two manglings, legacy and v0, have in common: a path without generic arguments."""

from typing import NamedTuple

from boltprof._support.patterns import lazy_pattern
from boltprof.names.bolt import as_text, symbol_of, without_rust_hash, without_suffixes
from boltprof.names.demangling import demangle

_BRACKET = lazy_pattern(r"([<>])")
_NUMBERED = lazy_pattern(r"\{+(?:shim:)?(closure|vtable|reify)[^{}]*\}+")
_QUALIFIED = lazy_pattern(r"(?:[^<]*<impl (?:(?P<trait>.+) for )?|<)(?P<owner>.+?)(?: as (?P<as>.+))?>::(?P<rest>.+)")
_PARAMETER = lazy_pattern(r"(?<![\w:])[A-Z]\w*(?![\w:])")


class RustPath(NamedTuple):
    owner: str  # a type or a module
    item: str  # with its trait before it, and its closures after it

    @property
    def declaration(self) -> str:
        """A trait's provided method has this legacy name for all types, where v0 has `<Type as Trait>::method`."""
        return self.owner + self.item if self.item.startswith("::") else self.item

    @property
    def has_generic_owner(self) -> bool:
        """As in `<&T as Display>::fmt`, where v0 has the type itself."""
        return _PARAMETER.search(self.owner) is not None


def is_legacy_rust(name: bytes) -> bool:
    return name.startswith(b"_ZN") and without_rust_hash(symbol := symbol_of(name)) != symbol


def is_v0_rust(name: bytes) -> bool:
    return name.startswith(b"_R")


def path_of(name: bytes) -> RustPath:
    text = demangle(as_text(without_suffixes(symbol_of(name))))
    text = _NUMBERED.sub(r"{\1}", _without_arguments(text.replace("->", "")))
    if found := _QUALIFIED.fullmatch(text):
        trait = found["trait"] or found["as"]
        if trait or _PARAMETER.search(found["owner"]) or "::" not in found["owner"]:
            return RustPath(found["owner"], f"{trait or ''}::{found['rest']}")
        text = f"{found['owner']}::{found['rest']}"
    owner, _, item = text.rpartition("::")
    return RustPath(owner, f"::{item}")


def _without_arguments(text: str) -> str:
    """The brackets of `<T as Trait>::f` and `module::<impl T>::f` stay."""
    kept, depth = "", 0
    pieces = _BRACKET.split(text)
    for at, piece in enumerate(pieces):
        if piece == "<" and (depth or (kept and not pieces[at + 1].startswith("impl "))):
            kept, depth = kept if depth else kept.removesuffix("::"), depth + 1
        elif depth:
            depth -= piece == ">"
        else:
            kept += piece
    return kept
