"""From an ELF file to functions, names, CFGs and hashes."""

from boltprof.binary.code import Code
from boltprof.binary.hashes import HashScheme
from boltprof.binary.program import Program
from boltprof.binary.views import Binary, Function, GivenBinary, index_of, program_of

__all__ = ["Binary", "Code", "Function", "GivenBinary", "HashScheme", "Program", "index_of", "program_of"]
