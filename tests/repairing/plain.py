"""Profiles as plain values that can be compared."""


def entries(profile):
    return [(profile._store.head(entry._index), profile._store.blocks(entry._index)) for entry in profile]


def named(profile, name):
    [entry] = [entry for entry in profile if entry.name == name]
    return entry


def rows(profile, name):
    return profile._store.blocks(named(profile, name)._index)
