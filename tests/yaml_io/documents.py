"""Random profiles as plain data, the layouts that they can be written in, and two ways to read one back.

The schema is spelt out again here, so that the tests do not trust the package's table.
"""

import io
import json
import re

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from boltprof import Profile
from boltprof.files.lines import LineWindow
from boltprof.profile.columns import rows, value
from boltprof.yaml_io.reader import read_yaml

REQUIRED = object()
FLAGS = ("lbr", "sample", "memevent")
HASH_FUNCTIONS = ("std-hash", "xxh3")

# key: (type, default). A number's type is its bits, and a list's is a list of its items' type.
EDGE = {"bid": (32, REQUIRED), "cnt": (64, REQUIRED), "mis": (64, 0)}
CALL = {
    **{"off": (32, REQUIRED), "fid": (32, REQUIRED), "disc": (32, 0), "cnt": (64, REQUIRED), "mis": (64, 0)},
    **{"pp": (32, 0), "ppn": (32, 0), "ind": (bool, False)},
}
PROBE = {
    **{"blk": ([64], None), "ids": ([32], None), "blx": (64, None), "id": (32, None)},
    **{"call": ([64], None), "icall": ([64], None)},
}
FLAT_PROBE = {"guid": (64, REQUIRED), "id": (64, REQUIRED), "type": (8, REQUIRED)}
BLOCK = {
    **{"bid": (32, REQUIRED), "insns": (32, REQUIRED), "hash": (64, 0), "exec": (64, 0), "events": (64, 0)},
    **{"calls": ([CALL], []), "succ": ([EDGE], []), "probes": ([PROBE], []), "pseudo_probes": ([FLAT_PROBE], [])},
}
NODE = {"g": (32, 2**32 - 1), "p": (32, 0), "cs": (32, 0)}
FUNCTION = {
    **{"name": (str, REQUIRED), "fid": (32, REQUIRED), "hash": (64, REQUIRED), "exec": (64, REQUIRED)},
    **{"extern": (64, 0), "nblocks": (32, REQUIRED), "blocks": ([BLOCK], []), "inline_tree": ([NODE], [])},
    **{"guid": (64, 0), "pseudo_probe_desc_hash": (64, 0)},
}
HEADER = {
    **{"profile-version": (32, REQUIRED), "binary-name": (str, REQUIRED), "binary-build-id": (str, "")},
    **{"profile-flags": ([FLAGS], REQUIRED), "profile-origin": (str, ""), "profile-events": (str, "")},
    **{"dfs-order": (bool, True), "hash-func": (HASH_FUNCTIONS, "std-hash")},
}
DESCRIPTORS = {"gs": ([64], REQUIRED), "gh": ([32], REQUIRED), "hs": ([64], REQUIRED)}
DOCUMENT = {
    "header": (HEADER, REQUIRED),
    "functions": ([FUNCTION], REQUIRED),
    "pseudo_probe_desc": (DESCRIPTORS, {"gs": [], "gh": [], "hs": []}),
}

NAME_PIECES = [
    "main",
    "_ZN1a",
    "/1",
    "(*2)",
    ".cold",
    " ",
    ",",
    ":",
    "#",
    "'",
    '"',
    "\\",
    "-",
    "é",
    "名",
    "😀",
    "\t",
    "0",
]


def generate(random, kind=DOCUMENT):
    if isinstance(kind, dict):
        chosen = [key for key, (_, default) in kind.items() if default is REQUIRED or random.random() < 0.4]
        record = {key: generate(random, kind[key][0]) for key in chosen}
        if kind is HEADER:
            record["profile-version"] = 1
            record["profile-events"] = record.get("profile-events", "").replace(",", "")
        return record
    if kind == [FLAGS]:
        return random.sample(FLAGS, random.randrange(3))
    if isinstance(kind, list):
        return [generate(random, kind[0]) for _ in range(random.randrange(5 if kind[0] is FUNCTION else 3))]
    if isinstance(kind, tuple):
        return random.choice(kind)
    if kind is str:
        return "".join(random.choices(NAME_PIECES, k=random.randrange(4)))
    if kind is bool:
        return random.random() < 0.5
    return random.choice([0, 1, random.randrange(100), random.getrandbits(kind), 2**kind - 1])


def _scalar(item, key=""):
    if isinstance(item, bool):
        return str(item).lower()
    if isinstance(item, int):
        return f"0x{item:X}" if key in ("hash", "off", "guid", "gs", "hs") else str(item)
    if re.fullmatch(r"[A-Za-z_]([\w.^, -]*\w)?", item, re.ASCII):
        return item
    return "'" + item.replace("'", "''") + "'" if item.isascii() else json.dumps(item, ensure_ascii=False)


def _flow(item, key):
    if isinstance(item, dict):
        return "{ " + ", ".join(f"{name}: {_flow(part, name)}" for name, part in item.items()) + " }"
    if isinstance(item, list):
        return "[ " + ", ".join(_flow(part, key) for part in item) + " ]"
    return _scalar(item, key)


def _block_lines(record, wrap):
    for key, item in record.items():
        if isinstance(item, dict):
            yield f"{key}:"
            yield from (f"  {line}" for line in _block_lines(item, wrap))
        elif key in ("functions", "blocks") and item:
            yield f"{key}:"
            for child in item:
                yield from (("    " if n else "  - ") + line for n, line in enumerate(_block_lines(child, wrap)))
        else:
            pieces = _flow(item, key).split(", ") if wrap and isinstance(item, list) else [_flow(item, key)]
            line = f"{key + ':':<16} {pieces[0]}"
            for piece in pieces[1:]:
                if len(line) > 40:
                    yield line + ", "
                    line = " " * 19 + piece
                else:
                    line += ", " + piece
            yield line


def as_bolt(document, wrap=False):
    return "\n".join(["---", *_block_lines(document, wrap), "...", ""])


def as_merge_fdata(document):
    return as_bolt(document, wrap=True)


def as_json(document):
    return "---\n" + json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def as_dumped(document, flow=False):
    """Sorted keys, dashes right under their key, and lists of numbers in block style."""
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.explicit_start, yaml.explicit_end = flow, True, True
    yaml.dump(document, stream)
    return stream.getvalue()


def load(text, chunk_size=1 << 16):
    data = text if isinstance(text, bytes) else text.encode()
    return Profile(read_yaml("p.yaml", LineWindow(io.BytesIO(data).read, chunk_size=chunk_size)))


class Refused(Exception):
    pass


def _require(condition):
    if not condition:
        raise Refused


def read_with_ruamel(text, pure=False):
    """The first document by BOLT's rules, with its defaults filled in. Raises Refused or ruamel.yaml's error."""
    document = _read_node(next(YAML(typ="safe", pure=pure).compose_all(text), None), DOCUMENT)
    header = document["header"]
    _require(header["profile-version"] == 1 and "," not in header["profile-events"])
    header["profile-flags"].sort(key=FLAGS.index)
    return document


def _read_node(node, kind):
    """A kind of None is an unknown key's."""
    absent = isinstance(node, ScalarNode) and not node.value and not node.style
    if isinstance(kind, dict) or (kind is None and isinstance(node, MappingNode)):
        _require(absent or isinstance(node, MappingNode))
        pairs = {_read_node(key, str): item for key, item in node.value}
        _require(len(pairs) == len(node.value))
        kind = kind or {}
        record = {key: _read_node(item, kind.get(key, [None])[0]) for key, item in pairs.items()}
        record = {key: record.get(key, default) for key, (_, default) in kind.items()}
        _require(REQUIRED not in record.values())
        return record
    if kind is None:
        return isinstance(node, SequenceNode) and [_read_node(item, None) for item in node.value]
    if isinstance(kind, list):
        if kind != [FLAGS] and (absent or node.value in ("null", "Null", "NULL", "~")):
            return []
        _require(isinstance(node, SequenceNode))
        items = [_read_node(item, kind[0]) for item in node.value]
        _require(kind != [FLAGS] or len(set(items)) == len(items))
        return items
    _require(isinstance(node, ScalarNode) and not absent)
    return _read_scalar(node.value, kind)


def _read_scalar(text, kind):
    if kind is bool:
        _require(text in (text.lower(), text.upper(), text.capitalize()))
        _require(text.lower() in ("y", "yes", "true", "on", "n", "no", "false", "off"))
        return text.lower() in ("y", "yes", "true", "on")
    if isinstance(kind, int):
        _require(text.isascii() and text.isalnum() and not text.startswith("0O"))
        try:
            number = int(text, 8 if text.isdigit() and text[0] == "0" else 0)
        except ValueError:
            raise Refused from None
        _require(number < 2**kind)
        return number
    _require(kind is str or text in kind)
    return text


def as_data(profile):
    """A profile in the form that `read_with_ruamel` gives."""
    columns, header = profile._store.columns, profile.header

    def probe(row):
        parts = [
            [columns.probe_blocks[i] for i in rows(columns.probe_first_block, row)],
            [columns.probe_nodes[i] for i in rows(columns.probe_first_node, row)],
            value(columns.probe_block_mask, row),
            value(columns.probe_node, row),
            [columns.probe_calls[i] for i in rows(columns.probe_first_call, row)],
            [columns.probe_indirect_calls[i] for i in rows(columns.probe_first_indirect_call, row)],
        ]
        return record(PROBE, *(part if columns.probe_keys[row] >> bit & 1 else None for bit, part in enumerate(parts)))

    def record(kind, *values):
        return dict(zip(kind, values, strict=True))

    def records(kind, first, row, *sources):
        return [record(kind, *(value(source, i) for source in sources)) for i in rows(first, row)]

    def block(view, row):
        probe_sources = columns.call_probe, columns.call_probe_node, columns.call_probe_indirect
        calls = [
            record(CALL, *call, *(value(source, i) for source in probe_sources))
            for call, i in zip(view.calls, rows(columns.block_first_call, row), strict=True)
        ]
        flat_sources = columns.flat_probe_guid, columns.flat_probe_id, columns.flat_probe_type
        return record(
            BLOCK,
            *(view.bid, view.insns, view.hash, view.exec_count, view.events, calls),
            [record(EDGE, *edge) for edge in view.edges],
            [probe(i) for i in rows(columns.block_first_probe, row)],
            records(FLAT_PROBE, columns.block_first_flat_probe, row, *flat_sources),
        )

    def function(row, entry):
        node_sources = columns.node_guid_index, columns.node_parent_delta, columns.node_call_site
        return record(
            FUNCTION,
            *(entry.name, entry.fid, entry.hash, entry.exec_count, entry.extern_count, entry.nblocks),
            [block(*pair) for pair in zip(entry.blocks, rows(columns.entry_first_block, row), strict=True)],
            records(NODE, columns.entry_first_node, row, *node_sources),
            *(value(columns.entry_guid, row), value(columns.entry_descriptor_hash, row)),
        )

    descriptors = columns.descriptor_guids, columns.descriptor_hash_indices, columns.descriptor_hashes
    return record(
        DOCUMENT,
        record(HEADER, 1, header.binary_name, header.build_id, list(header.flags), *header[3:]),
        [function(*pair) for pair in enumerate(profile)],
        record(DESCRIPTORS, *map(list, descriptors)),
    )
