"""Every case by name, and how those that come from packaged static libraries are linked."""

from functools import partial
from pathlib import Path

from tools.corpus import from_source
from tools.corpus.recipe import DRIVERS, FOR_BOLT, Recipe, Workload, long_text, lua_script
from tools.corpus.workshop import Workshop

GCC = ("gcc", "-O2", *FOR_BOLT, "-Wl,--strip-debug", "-o", "binary")
_CONDA = ("micromamba",)


def _sqlite(shop: Workshop) -> None:
    shop.run(*GCC, DRIVERS / "sqlite.c", "-l:libsqlite3.a", "-lm")


def _conda_sqlite(version: str, shop: Workshop) -> None:
    prefix = shop.conda(f"sqlite={version}")
    shop.run(*GCC, f"-I{prefix}/include", DRIVERS / "sqlite.c", prefix / "lib/libsqlite3.a", "-lm")


def _lua(version: str, shop: Workshop) -> None:
    shop.run(*GCC, "-no-pie", f"-I/usr/include/lua{version}", DRIVERS / "lua.c", f"-l:liblua{version}.a", "-lm")


def _without_integer_division(shop: Workshop) -> Workload:
    script = shop.folder / "lua-workload.lua"
    script.write_text((DRIVERS / script.name).read_text().replace("//", "/"))
    return Workload([script])


def _protobuf(version: str, shop: Workshop) -> None:
    prefix = shop.conda(f"libprotobuf={version}")
    sources = (DRIVERS / "protobuf.cpp", prefix / "lib/libprotobuf.a")
    shop.run("g++", *GCC[1:], "-DNDEBUG", f"-I{prefix}/include", *sources)


def _schema(shop: Workshop) -> Workload:
    schema = shop.conda("libprotobuf=3.8.0") / "include/google/protobuf/descriptor.proto"  # one for both
    return Workload([schema])


def _zstd(version: str, shop: Workshop) -> None:
    prefix = shop.conda(f"zstd-static={version}")
    shop.run(*GCC, f"-I{prefix}/include", DRIVERS / "zstd.c", prefix / "lib/libzstd.a")


def _python_prefix(version: str, shop: Workshop) -> Path:
    return shop.conda(f"python={version}", f"libpython-static={version}")


def _python(version: str, shop: Workshop) -> None:
    [library] = _python_prefix(version, shop).glob("lib/libpython*.nolto.a")
    whole = ("-Wl,--whole-archive", str(library), "-Wl,--no-whole-archive")
    shop.run(*GCC, "-fno-lto", "-no-pie", "-rdynamic", DRIVERS / "python.c", *whole, "-lm", "-lcrypt")


def _python_workload(version: str, shop: Workshop) -> Workload:
    prefix = _python_prefix(version, shop)
    return Workload(["-S", "-B", DRIVERS / "python-workload.py"], {"PYTHONHOME": str(prefix), "PYTHONHASHSEED": "0"})


def _clang(version: int, targets: str, shop: Workshop) -> None:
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


def _cc1_workload(shop: Workshop) -> Workload:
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
    return Recipe(partial(_clang, version, targets), _cc1_workload, packages, large=True)


def _python_recipe(version: str) -> Recipe:
    return Recipe(partial(_python, version), partial(_python_workload, version), ("libcrypt-dev",), _CONDA)


# Two builds of a program make a pair: the profile of one is stale on the other, whose own profile is the truth.
RECIPES = {
    "lua-5.2": Recipe(partial(_lua, "5.2"), _without_integer_division, ("liblua5.2-dev",)),
    "lua-5.3": Recipe(partial(_lua, "5.3"), lua_script, ("liblua5.3-dev",)),
    "lua-5.4": Recipe(partial(_lua, "5.4"), lua_script, ("liblua5.4-dev",)),
    "zstd-1.5.2": Recipe(partial(_zstd, "1.5.2"), long_text, ("libsqlite3-dev",), _CONDA),
    "zstd-1.5.7": Recipe(partial(_zstd, "1.5.7"), long_text, ("libsqlite3-dev",), _CONDA),
    "sqlite": Recipe(_sqlite, debian=("libsqlite3-dev",)),
    "sqlite-3.26.0": Recipe(partial(_conda_sqlite, "3.26.0"), programs=_CONDA),
    "sqlite-3.30.1": Recipe(partial(_conda_sqlite, "3.30.1"), programs=_CONDA),
    "protobuf-3.8.0": Recipe(partial(_protobuf, "3.8.0"), _schema, ("g++",), _CONDA),
    "protobuf-3.11.4": Recipe(partial(_protobuf, "3.11.4"), _schema, ("g++",), _CONDA),
    "python-3.8.15": _python_recipe("3.8.15"),
    "python-3.8.20": _python_recipe("3.8.20"),
    **from_source.RECIPES,
    "clang-15": _clang_recipe(15, "NATIVE_TARGET"),
    "clang-16": _clang_recipe(16, "NATIVE_TARGET"),
    "clang-22": _clang_recipe(22, "ALL_TARGETS"),
}
