"""Edited copies of the fixtures, for the cases that no compiler or profiler produces on request."""

import copy
import functools
import json
import shutil
from pathlib import Path

from ruamel.yaml import YAML

import boltprof

FIXTURES = Path(__file__).parents[2] / "fixtures"


@functools.cache
def _document(name):
    return YAML(typ="safe").load(FIXTURES / name)


class Edited:
    """A fixture's profile as plain data, and a binary whose symbols can be renamed."""

    def __init__(self, folder, profile="demo/v1.yaml", binary="demo/v1"):
        self.document = copy.deepcopy(_document(profile))
        self.header, self.entries = self.document["header"], self.document["functions"]
        self.profile, self.binary = folder / "edited.yaml", folder / "binary"
        shutil.copyfile(FIXTURES / binary, self.binary)

    def __getitem__(self, name):
        return next(entry for entry in self.entries if entry["name"] == name)

    def block(self, name, bid):
        return next(block for block in self[name]["blocks"] if block["bid"] == bid)

    def keep(self, *names):
        self.entries[:] = [self[name] for name in names]

    def copy(self, of, **changes):
        """Append a changed copy of an entry."""
        self.entries.append({**copy.deepcopy(self[of]), **changes})
        return self.entries[-1]

    def rename_symbol(self, old, new):
        image, old = self.binary.read_bytes(), old.encode() + b"\0"
        assert len(new) < len(old) and old in image
        self.binary.write_bytes(image.replace(old, new.encode().ljust(len(old), b"\0")))

    def save(self):
        self.profile.write_text("---\n" + json.dumps(self.document, ensure_ascii=False) + "\n", encoding="utf-8")
        return self.profile, self.binary

    def match(self):
        return boltprof.match(*self.save())
