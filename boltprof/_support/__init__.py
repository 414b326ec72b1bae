"""What any package may use: threads, limits, patterns, plurals and the version."""
