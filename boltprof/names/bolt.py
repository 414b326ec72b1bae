"""BOLT's names for functions, and the parts of them that last from build to build."""

import re

from boltprof._support.patterns import lazy_pattern

# In llvm-bolt's order of preference, which overrides their order in a name.
_LTO_MARKERS = (b".__uniq.", b".lto_priv.", b".constprop.", b".llvm.")
ANY_LTO_MARKER = re.compile(rb"\.(?=%s)" % b"|".join(re.escape(marker[1:]) for marker in _LTO_MARKERS))
_LOCAL_NUMBER = lazy_pattern(rb"/[0-9]+\Z")
_NAME_COUNT = lazy_pattern(rb"\(\*[0-9]+\)\Z")
# How a FILE symbol ends: a source or an object, a unit of rustc's, or the likes of `<artificial>`.
_FILE_END = lazy_pattern(
    rb"(?:\.(?:[cChisSfFmMod]|cc|[ch](?:pp|xx|\+\+)|cu|ii|mm|[fF][0-9]{2}|for|asm|ll|bc|obj|go|rs|zig|swift|ad[bs])"
    rb"|-cgu\.[0-9]+|\.o\)|/<[^/]*>|/-)\Z"
)
_PACKAGE_MEMBER = lazy_pattern(rb"[^.]+\.[^0-9]")
_SUFFIX = lazy_pattern(rb"\.(?:llvm|lto_priv|isra|part|constprop|__uniq)\.[0-9]+")
_VERSION = lazy_pattern(rb"@@?(?!PLT\Z)[^@/()\[\] ]+\Z")
_LEGACY_RUST_HASH = lazy_pattern(rb"17h[0-9a-f]{16}E(?=\.|\Z)")
# A crate's hash, and the back references, which are offsets and so move when a hash has another length.
_V0_RUST_HASH = lazy_pattern(rb"(?<=C)s[0-9A-Za-z]{6,11}_|(?<=B)[0-9A-Za-z]{0,2}_")


def as_text(name: bytes) -> str:
    """Names are bytes. Those that are not UTF-8 become surrogate escapes."""
    return name.decode("utf-8", "surrogateescape")


def as_bytes(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


def lookup_name(name: bytes) -> bytes:
    """What llvm-bolt looks up for a YAML entry. It means to cut off `(*2)`, and cuts Go's `pkg.(*T).Method` too."""
    return name.partition(b"(*")[0]


def whole_name(name: bytes) -> bytes:
    """An entry's name without the `(*2)` that older releases add to a function with several names."""
    return _NAME_COUNT.sub(b"", name) if name.endswith(b")") else name


def why_cut(name: bytes) -> str | None:
    """For a name that no YAML entry can have."""
    if (cut := lookup_name(name)) == whole_name(name):
        return None
    return f"llvm-bolt cuts a YAML name at `(*`, and looks for `{as_text(cut)}`; give it fdata instead"


def common_name(name: bytes) -> bytes | None:
    """The part of a name that link-time optimisation keeps from build to build: `foo.llvm.` of `foo.llvm.123`."""
    for marker in _LTO_MARKERS:
        stem, found, _ = name.partition(marker)
        if found:
            return stem + marker
    return None


def symbol_of(name: bytes) -> bytes:
    """A BOLT name without the `/N` or `/FILE/N` of a local."""
    return _symbol_and_file(name)[0]


def file_of(name: bytes) -> bytes:
    """FILE of `symbol/FILE/N`. Empty for other names."""
    return _symbol_and_file(name)[1]


def _symbol_and_file(name: bytes) -> tuple[bytes, bytes]:
    """Both may hold slashes, as Go's `net/http.Get` does, so only their looks tell where one ends."""
    if not is_local(name):
        return name, b""
    both = name.rpartition(b"/")[0]
    symbol, _, file = both.partition(b"/")
    if not file or name.startswith((b"_Z", b"_R")):
        return symbol, file
    if not _FILE_END.search(both):
        return both, b""
    path, _, last = both.rpartition(b"/")
    return (path, last) if _PACKAGE_MEMBER.match(path.rpartition(b"/")[2]) else (symbol, file)


def is_local(name: bytes) -> bool:
    return _LOCAL_NUMBER.search(name) is not None


def without_suffixes(symbol: bytes) -> bytes:
    """`foo` of `foo.isra.0`. A `.cold` stays, because a part is not its parent."""
    return _SUFFIX.sub(b"", symbol)


def without_version(symbol: bytes) -> bytes:
    return _VERSION.sub(b"", symbol) if b"@" in symbol else symbol


def version_of(name: bytes) -> bytes:
    """`@V1` of `foo@V1/1`, or `@@V2` for the default version. Empty if there is none."""
    found = _VERSION.search(symbol_of(name)) if b"@" in name else None
    return found[0] if found else b""


def versioned_stem(name: bytes) -> tuple[bytes, bytes]:
    """Tells a symbol's versions apart. A version stays the same function when it stops being the default."""
    return stem(name), version_of(name).lstrip(b"@")


def without_rust_hash(symbol: bytes) -> bytes:
    if symbol.startswith(b"_R"):
        return _V0_RUST_HASH.sub(b"", symbol)
    return _LEGACY_RUST_HASH.sub(b"E", symbol) if symbol.startswith(b"_ZN") else symbol


def stem(name: bytes) -> bytes:
    """What is left of a BOLT name without a local's number, compiler suffixes, a symbol version or a Rust hash."""
    return without_rust_hash(without_suffixes(without_version(symbol_of(name))))
