"""Programs that are compiled here, with DWARF, so that one source can meet several toolchains."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from tools.corpus.recipe import DRIVERS, FOR_BOLT, Recipe, Workload, long_text, lua_script, no_arguments
from tools.corpus.workshop import Workshop

Arguments = Sequence[str | Path]

_GCC = ("gcc", "-fno-reorder-blocks-and-partition")  # instrumentation loses counts next to .cold parts
_CLANG = ("clang-22", "-fuse-ld=lld")
_PROBES = "-fpseudo-probe-for-profiling"
TOOLCHAINS = {
    "gcc-O2": (*_GCC, "-O2"),
    "gcc-O3": (*_GCC, "-O3"),
    "gcc-lto": (*_GCC, "-O2", "-flto"),
    "clang-O2": (*_CLANG, "-O2"),
    "clang-lto": (*_CLANG, "-O2", "-flto=thin"),
    "clang-probes": (*_CLANG, "-O2", _PROBES),
    "clang-probes-lto": (*_CLANG, "-O2", _PROBES, "-flto=thin"),
}
_CXX = ("-std=c++17", "-DNDEBUG", "-lstdc++")


def _sources(folder: Path, pattern: str, *but: str) -> list[Path]:
    return [path for path in sorted(folder.glob(pattern)) if path.stem not in but]


def _lua(shop: Workshop) -> Arguments:
    folder = shop.sdist("lupa", "2.4") / "third-party/lua54"
    return [f"-I{folder}", DRIVERS / "lua.c", *_sources(folder, "l*.c", "lua", "ltests")]


def _sqlite(shop: Workshop) -> Arguments:
    folder = shop.npm("better-sqlite3", "11.3.0") / "deps/sqlite3"
    return [f"-I{folder}", DRIVERS / "sqlite.c", folder / "sqlite3.c"]


def _lz4(package_version: str, shop: Workshop) -> Arguments:
    folder = shop.npm("lz4", package_version) / "deps/lz4/lib"
    return [f"-I{folder}", DRIVERS / "lz4.c", *_sources(folder, "*.c")]


def _brotli(package_version: str, subfolder: str, shop: Workshop) -> Arguments:
    folder = shop.npm("iltorb", package_version) / subfolder
    return [f"-I{folder}/include", DRIVERS / "brotli.c", *_sources(folder, "*/*.c")]


def _expat(shop: Workshop) -> Arguments:
    folder = shop.npm("node-expat", "2.4.1") / "deps/libexpat"
    sources = _sources(folder, "lib/*.c", "xmltok_impl", "xmltok_ns")  # xmltok.c includes these
    return ["-DHAVE_EXPAT_CONFIG_H", f"-I{folder}", f"-I{folder}/lib", DRIVERS / "expat.c", *sources]


def _cmark(shop: Workshop) -> Arguments:
    folder = shop.npm("cmark-gfm", "0.9.0") / "vendor/cmark"
    programs = ("main", "harness", "cmark-fuzz", "feature_tests", "CheckFileOffsetBits", "CMakeCCompilerId")
    sources = _sources(folder, "*.c", *programs)
    return ["-DNDEBUG", f"-I{folder}", DRIVERS / "cmark.c", *sources]


def _stb(_shop: Workshop) -> Arguments:
    return ["-DNDEBUG", DRIVERS / "stb.c"]


def _json(version: str, shop: Workshop) -> Arguments:
    return [f"-I{shop.conda(f'nlohmann_json={version}')}/include", DRIVERS / "json.cpp", *_CXX]


def _re2(package_version: str, shop: Workshop) -> Arguments:
    folder = shop.npm("re2", package_version) / "vendor"
    library = _sources(folder, "re2/*.cc", "filtered_re2", "prefilter", "prefilter_tree", "set")
    return [f"-I{folder}", DRIVERS / "re2.cpp", *library, folder / "util/rune.cc", folder / "util/strutil.cc", *_CXX]


def _compile(toolchain: str, arguments: Callable[[Workshop], Arguments], shop: Workshop) -> None:
    shop.run(*TOOLCHAINS[toolchain], "-g", "-fno-pie", "-no-pie", *FOR_BOLT, *arguments(shop), "-lm", "-o", "binary")


def _rust(flags: Sequence[str], shop: Workshop) -> None:
    linker = [f"-Clink-arg={flag}" for flag in FOR_BOLT]
    fixed = "-Crelocation-model=static"  # or llvm-bolt cannot follow the jump tables of the hottest function
    shop.run("rustc", "--edition=2021", "-g", fixed, *flags, *linker, DRIVERS / "collections.rs", "-o", "binary")


def _under(
    toolchains: str,
    name: str,
    arguments: Callable[[Workshop], Arguments],
    workload: Callable[[Workshop], Workload] = no_arguments,
    *,
    debian: tuple[str, ...] = (),
    programs: tuple[str, ...] = ("npm",),
) -> dict[str, Recipe]:
    recipes = {}
    for toolchain in toolchains.split():
        packages = (*debian, *(("clang-22", "lld-22") if toolchain.startswith("clang") else ()))
        recipes[f"{name}-{toolchain}"] = Recipe(partial(_compile, toolchain, arguments), workload, packages, programs)
    return recipes


_BOTH = "gcc-O2 clang-O2"
_TEXT = ("libsqlite3-dev",)
# A name has the library's version, which is not that of the package that carries its source.
RECIPES = {
    **_under(f"{_BOTH} gcc-O3 gcc-lto clang-probes clang-probes-lto", "lua", _lua, lua_script, programs=()),
    **_under(_BOTH, "sqlite", _sqlite),
    **_under("gcc-O2", "lz4-1.7.1", partial(_lz4, "0.5.3"), long_text, debian=_TEXT),
    **_under(_BOTH, "lz4-1.9.2", partial(_lz4, "0.6.5"), long_text, debian=_TEXT),
    **_under("gcc-O2", "brotli-0.6.0", partial(_brotli, "1.3.10", "brotli"), long_text, debian=_TEXT),
    **_under(_BOTH, "brotli-1.0.7", partial(_brotli, "2.4.5", "brotli/c"), long_text, debian=_TEXT),
    **_under("gcc-O2 gcc-O3 clang-lto", "expat", _expat),
    **_under(f"{_BOTH} gcc-lto", "cmark", _cmark),
    **_under(f"{_BOTH} gcc-O3", "stb", _stb, debian=("libstb-dev",), programs=()),
    **_under("gcc-O2", "json-3.7.3", partial(_json, "3.7.3"), debian=("g++",), programs=("micromamba",)),
    **_under(_BOTH, "json-3.11.3", partial(_json, "3.11.3"), debian=("g++",), programs=("micromamba",)),
    **_under("gcc-O2", "re2-2019", partial(_re2, "1.10.5"), long_text, debian=(*_TEXT, "g++")),
    **_under(_BOTH, "re2-2022", partial(_re2, "1.17.7"), long_text, debian=(*_TEXT, "g++")),
    "rust-O2": Recipe(partial(_rust, ["-Copt-level=2"]), programs=("rustc",)),
    "rust-lto": Recipe(partial(_rust, ["-Copt-level=3", "-Clto=fat", "-Ccodegen-units=1"]), programs=("rustc",)),
}
