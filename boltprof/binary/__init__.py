"""From an ELF file to functions, names, CFGs and hashes."""

from boltprof.binary.views import Binary, Block, Function, open_binary

__all__ = ["Binary", "Block", "Function", "open_binary"]
