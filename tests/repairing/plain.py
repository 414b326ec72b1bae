"""Profiles as plain values that can be compared."""

from boltprof.profile.block_builder import block_rows, entry_head


def entries(profile):
    return [(entry_head(profile, entry), block_rows(profile, entry)) for entry in profile]


def named(profile, name):
    [entry] = [entry for entry in profile if entry.name == name]
    return entry


def rows(profile, name):
    return block_rows(profile, named(profile, name))
