"""Match LLVM BOLT profiles to ELF binaries. The names exported here are the whole public API."""

from boltprof.errors import BoltprofError, InputError
from boltprof.id_map import IdMap
from boltprof.profile import Entry, EntryBlock, EntryCall, EntryEdge, Header, Profile
from boltprof.version import __version__

__all__ = [
    "BoltprofError",
    "Entry",
    "EntryBlock",
    "EntryCall",
    "EntryEdge",
    "Header",
    "IdMap",
    "InputError",
    "Profile",
    "__version__",
]
