"""What a case is made from: a way to link its program, and the workload that is profiled."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tools.corpus.workshop import Workshop

DRIVERS = Path(__file__).resolve().parent / "drivers"
FOR_BOLT = ("-Wl,--emit-relocs", "-Wl,--build-id")


class Workload(NamedTuple):
    arguments: Sequence[str | Path] = ()
    env: Mapping[str, str] | None = None


def no_arguments(_shop: Workshop) -> Workload:
    return Workload()


def long_text(_shop: Workshop) -> Workload:
    """Needs libsqlite3-dev."""
    return Workload(["/usr/include/sqlite3.h"])


def lua_script(_shop: Workshop) -> Workload:
    return Workload([DRIVERS / "lua-workload.lua"])


class Recipe(NamedTuple):
    link: Callable[[Workshop], None]  # leaves `binary` in the workshop's folder
    workload: Callable[[Workshop], Workload] = no_arguments
    debian: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()  # needed on the PATH, from wherever
    large: bool = False
