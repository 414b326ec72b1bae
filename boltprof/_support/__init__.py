"""What any package may use: threads, limits, plurals and the version."""
