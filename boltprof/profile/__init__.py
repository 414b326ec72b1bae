"""A loaded profile: its two stores, and the public views of them."""

from boltprof.profile.block_store import BlockStore
from boltprof.profile.record_store import RecordStore
from boltprof.profile.rows import BlockRow, EntryCall, EntryEdge, EntryHead, Header
from boltprof.profile.store import Store
from boltprof.profile.views import Profile

__all__ = ["BlockRow", "BlockStore", "EntryCall", "EntryEdge", "EntryHead", "Header", "Profile", "RecordStore", "Store"]
