"""Folders and archives of profiles and binaries: a loop above the single match and the single repair."""
