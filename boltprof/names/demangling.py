"""BOLT's function names as people read them."""


def demangle(name: str) -> str:
    """The C++ or Rust spelling of a BOLT name, keeping its `/N`, `/FILE/N` or `@PLT`. Other names stay as they are."""
    if not name.startswith(("_Z", "_R")):
        return name
    symbol = name.partition("/")[0].partition("@")[0].partition("(*")[0]
    if not symbol.isprintable():
        return name

    # This demangler bounds its depth and its output. LLVM's does neither: 200 bytes can expand to gigabytes.
    from multi_demangle import demangle_symbol

    readable: str = demangle_symbol(symbol)
    if readable == symbol:  # it lacks some manglings, such as C++20's
        from boltprof.names.llvm_spelling import spelled_by_llvm

        readable = spelled_by_llvm(symbol) or _without_parameters(symbol)
    return readable + name[len(symbol) :]


def _without_parameters(symbol: str) -> str:
    from multi_demangle import DemangleOptions, demangle_symbol

    head: str = demangle_symbol(symbol, DemangleOptions.name_only())
    return symbol if head == symbol else f"{head}(...)"
