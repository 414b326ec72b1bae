"""How each program is linked, and the workload that is profiled."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tools.corpus.workshop import Workshop

DRIVERS = Path(__file__).resolve().parent / "drivers"
FOR_BOLT = ("-Wl,--emit-relocs", "-Wl,--build-id")
GCC = ("gcc", "-O2", *FOR_BOLT, "-Wl,--strip-debug", "-o", "binary")


class Workload(NamedTuple):
    arguments: Sequence[str | Path] = ()
    env: Mapping[str, str] | None = None


class Recipe(NamedTuple):
    link: Callable[[Workshop], Workload]  # leaves `binary` in the workshop's folder
    debian: tuple[str, ...] = ()
    conda: bool = False
    large: bool = False


def _sqlite(shop: Workshop) -> Workload:
    shop.run(*GCC, DRIVERS / "sqlite.c", "-l:libsqlite3.a", "-lm")
    return Workload()


def _conda_sqlite(version: str, shop: Workshop) -> Workload:
    prefix = shop.conda(f"sqlite={version}")
    shop.run(*GCC, f"-I{prefix}/include", DRIVERS / "sqlite.c", prefix / "lib/libsqlite3.a", "-lm")
    return Workload()


def _lua(version: str, shop: Workshop) -> Workload:
    shop.run(*GCC, "-no-pie", f"-I/usr/include/lua{version}", DRIVERS / "lua.c", f"-l:liblua{version}.a", "-lm")
    script = DRIVERS / "lua-workload.lua"
    if version == "5.2":  # it has no integer division
        text, script = script.read_text(), shop.folder / script.name
        script.write_text(text.replace("//", "/"))
    return Workload([script])


def _protobuf(version: str, shop: Workshop) -> Workload:
    prefix = shop.conda(f"libprotobuf={version}")
    sources = (DRIVERS / "protobuf.cpp", prefix / "lib/libprotobuf.a")
    shop.run("g++", *GCC[1:], "-DNDEBUG", f"-I{prefix}/include", *sources)
    schema = shop.conda("libprotobuf=3.8.0") / "include/google/protobuf/descriptor.proto"  # one for both
    return Workload([schema])


def _zstd(version: str, shop: Workshop) -> Workload:
    prefix = shop.conda(f"zstd-static={version}")
    shop.run(*GCC, f"-I{prefix}/include", DRIVERS / "zstd.c", prefix / "lib/libzstd.a")
    return Workload(["/usr/include/sqlite3.h"])  # the text to compress


def _python(version: str, shop: Workshop) -> Workload:
    prefix = shop.conda(f"python={version}", f"libpython-static={version}")
    [library] = prefix.glob("lib/libpython*.nolto.a")
    whole = ("-Wl,--whole-archive", str(library), "-Wl,--no-whole-archive")
    shop.run(*GCC, "-fno-lto", "-no-pie", "-rdynamic", DRIVERS / "python.c", *whole, "-lm", "-lcrypt")
    return Workload(["-S", "-B", DRIVERS / "python-workload.py"], {"PYTHONHOME": str(prefix), "PYTHONHASHSEED": "0"})


def _clang(version: int, targets: str, shop: Workshop) -> Workload:
    prefix = Path(f"/usr/lib/llvm-{version}")
    archives = [
        archive
        for pattern in ("lib/libclang[A-Z]*.a", "lib/libLLVM*.a", "lib/libPolly*.a")
        for archive in sorted(prefix.glob(pattern))
        if "Tidy" not in archive.name
    ]
    compiler = ("clang++-22", "-std=c++17")
    libraries = ("-lz", "-lzstd", "-ltinfo", "-lxml2", "-lz3")
    shop.run(*compiler, "-O1", "-fno-rtti", f"-D{targets}", f"-I{prefix}/include", "-c", DRIVERS / "cc1.cpp")
    shop.run("clang++-22", "-fuse-ld=lld", *FOR_BOLT, "cc1.o", *archives, *libraries, "-o", "binary")
    return Workload(cc1_arguments(DRIVERS / "cc1-workload.cpp", shop))


def cc1_arguments(source: Path, shop: Workshop) -> list[str]:
    """Preprocesses `source`. With these arguments, a clang case compiles it to workload.o in the workshop's folder."""
    shop.run("clang++-22", "-std=c++17", "-O2", "-fno-sized-deallocation", "-E", source, "-o", "workload.ii")
    flags = "-triple x86_64-pc-linux-gnu -emit-obj -O2 -debug-info-kind=constructor -fcxx-exceptions -fexceptions"
    return [*flags.split(), "-std=c++17", "-fgnuc-version=4.2.1", "workload.ii", "-o", "workload.o"]


def _clang_recipe(version: int, targets: str) -> Recipe:
    polly = "libclang-common-15-dev" if version == 15 else f"libpolly-{version}-dev"
    common = ("clang-22", "lld-22", "libz3-dev", "libzstd-dev", "zlib1g-dev", "libxml2-dev")
    packages = (*common, f"llvm-{version}-dev", f"libclang-{version}-dev", polly)
    return Recipe(partial(_clang, version, targets), packages, large=True)


# Two releases make a pair: the older profile is stale on the newer binary, whose own profile is the truth.
RECIPES = {
    "lua-5.2": Recipe(partial(_lua, "5.2"), ("liblua5.2-dev",)),
    "lua-5.3": Recipe(partial(_lua, "5.3"), ("liblua5.3-dev",)),
    "lua-5.4": Recipe(partial(_lua, "5.4"), ("liblua5.4-dev",)),
    "zstd-1.5.2": Recipe(partial(_zstd, "1.5.2"), ("libsqlite3-dev",), conda=True),
    "zstd-1.5.7": Recipe(partial(_zstd, "1.5.7"), ("libsqlite3-dev",), conda=True),
    "sqlite": Recipe(_sqlite, ("libsqlite3-dev",)),
    "sqlite-3.26.0": Recipe(partial(_conda_sqlite, "3.26.0"), conda=True),
    "sqlite-3.30.1": Recipe(partial(_conda_sqlite, "3.30.1"), conda=True),
    "protobuf-3.8.0": Recipe(partial(_protobuf, "3.8.0"), ("g++",), conda=True),
    "protobuf-3.11.4": Recipe(partial(_protobuf, "3.11.4"), ("g++",), conda=True),
    "python-3.8.15": Recipe(partial(_python, "3.8.15"), ("libcrypt-dev",), conda=True),
    "python-3.8.20": Recipe(partial(_python, "3.8.20"), ("libcrypt-dev",), conda=True),
    "clang-15": _clang_recipe(15, "NATIVE_TARGET"),
    "clang-16": _clang_recipe(16, "NATIVE_TARGET"),
    "clang-22": _clang_recipe(22, "ALL_TARGETS"),
}
