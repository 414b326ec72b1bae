"""The C core's table of BOLT's YAML schema, as Python values."""

from typing import NamedTuple

from boltprof._native._core import yaml_schema


class Field(NamedTuple):
    key: str
    kind: int  # a Kind
    required: bool
    width: int  # of a number, in bytes
    child: int  # the position in RECORDS of what a RECORD or RECORDS field holds
    words: list[str]


class Record(NamedTuple):
    name: str  # as messages call it: "a block"
    fields: dict[str, Field]


RECORDS = [Record(name, {field[0]: Field(*field) for field in fields}) for name, fields in yaml_schema()]
DOCUMENT = RECORDS[0]
HEADER = RECORDS[DOCUMENT.fields["header"].child]
FUNCTION = RECORDS[DOCUMENT.fields["functions"].child]
