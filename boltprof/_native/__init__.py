"""The C core (`core/`), its binding (`binding/`) and the decoders' tables (`generated/`)."""
