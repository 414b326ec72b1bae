"""Where the bytes go: our own accounting of the live structures, and memray's view of the same run."""
