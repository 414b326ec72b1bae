"""BOLT's function names as people read them."""

# The demangler recurses once per nesting level, and only a name's length bounds that.
_LONGEST_NAME = 4096


def demangle(name: str) -> str:
    """The C++ or Rust spelling of a BOLT name, keeping its `/N`, `/FILE/N` or `@PLT`. Other names stay as they are."""
    if not name.startswith(("_Z", "_R")):
        return name
    symbol = name.partition("/")[0].partition("@")[0].partition("(*")[0]
    if len(symbol) > _LONGEST_NAME or not (symbol.isascii() and symbol.isprintable()):
        return name

    import pydemumble

    try:
        readable: str = pydemumble.demangle(symbol)
    except UnicodeDecodeError:
        return name
    return readable + name[len(symbol) :] if readable else name
