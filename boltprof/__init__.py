"""Match LLVM BOLT profiles to ELF binaries. The names exported here are the whole public API."""

from boltprof.errors import BoltprofError, InputError
from boltprof.version import __version__

__all__ = ["BoltprofError", "InputError", "__version__"]
