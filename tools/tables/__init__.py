"""Generates the decoders' tables in `boltprof/_native/generated/` by asking LLVM's MC layer."""
