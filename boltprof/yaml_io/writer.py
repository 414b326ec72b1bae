"""Writes a profile as YAML, in the layout of llvm-bolt's `-w`. The C core makes the text, a piece at a time."""

from collections.abc import Iterator
from typing import BinaryIO

from boltprof._native._core import yaml_text
from boltprof._support.plurals import counted
from boltprof._support.threads import pass_on
from boltprof.diagnostics import Diagnostic, about
from boltprof.errors import InputError
from boltprof.names.bolt import as_bytes
from boltprof.profile import BlockStore, Header
from boltprof.releases import CURRENT, TRAITS, Traits
from boltprof.yaml_io.schema import HEADER

_PIECE_SIZE = 1 << 18

# llvm-bolt refuses a key that it does not know. The writer leaves out the keys whose columns it is not given.
_INLINE_TREE_COLUMNS = (
    *("entry_first_node", "block_first_probe", "call_probe", "call_probe_node", "call_probe_indirect"),
    *("descriptor_guids", "descriptor_hash_indices", "descriptor_hashes"),
)


def write_yaml(profile: BlockStore, stream: BinaryIO, bolt_version: int = CURRENT.release) -> list[Diagnostic]:
    """Writes what that release of llvm-bolt reads, and returns a note on each thing that had to be left out."""
    if "," in profile.header.events:
        cause = f"llvm-bolt refuses a profile of several events, and this one names {profile.header.events!r}"
        raise InputError(profile.path, cause, "keep one profile for each event")
    columns = profile.columns._asdict() | _header_columns(profile.header)
    if profile.header.dfs_order and profile.header.hash_func == "std-hash" and not columns["block_hash"]:
        # A profile of release 16, which refuses these keys. To later ones, both are at their defaults.
        del columns["header_dfs_order"], columns["header_hash_func"]
    notes = _trim(columns, TRAITS[bolt_version])
    pass_on(_pieces(columns, len(profile)), stream.write)
    return [about("left-out-for-release", profile.path, note) for note in notes]


def _pieces(columns: dict[str, memoryview], count: int) -> Iterator[memoryview]:
    entry = 0
    while True:
        text, entry = yaml_text(columns, entry, count, _PIECE_SIZE)
        yield text
        if entry == count:
            return


def _header_columns(header: Header) -> dict[str, memoryview]:
    flags, hash_functions = HEADER.fields["profile-flags"].words, HEADER.fields["hash-func"].words
    values = {
        "binary_name": as_bytes(header.binary_name),
        "build_id": as_bytes(header.build_id),
        "flags": bytes([sum({1 << flags.index(flag) for flag in header.flags})]),
        "origin": as_bytes(header.origin),
        "events": as_bytes(header.events),
        "dfs_order": bytes([header.dfs_order]),
        "hash_func": bytes([hash_functions.index(header.hash_func)]),
    }
    return {f"header_{name}": memoryview(value) for name, value in values.items()}


def _trim(columns: dict[str, memoryview], traits: Traits) -> list[str]:
    notes, bolt = [], f"llvm-bolt {traits.release}"
    if traits.lacks_extern and (count := sum(map(bool, columns.pop("entry_extern")))):
        functions = counted(count, "function")
        notes.append(f"{bolt} has no 'extern' count: it is left out of {functions}, and stays part of 'exec'")
    probes = [columns.pop(name) for name in _INLINE_TREE_COLUMNS if traits.lacks_inline_trees]
    if any(probes):
        notes.append(f"{bolt} cannot read the pseudo probes and inline trees of later releases: they are left out")
    return notes
