"""One load of one file, in a process of its own: python -m tools.bench.loaders LOADER FILE

It prints the seconds, the growth of the resident size in bytes, and the number of entries. Imports are left out of
both figures; reading the file is in.
"""

import os
import sys
import time
from collections.abc import Callable

Load = Callable[[str], int]


def _boltprof() -> Load:
    from boltprof import load_profile

    return lambda path: len(load_profile(path))


def _rapidyaml() -> Load:
    import ryml

    def load(path: str) -> int:
        text = bytearray(os.path.getsize(path))
        with open(path, "rb") as file:
            file.readinto(text)
        tree = ryml.parse_in_place(text)  # its fastest way: no copy, and no scalar is converted
        root = tree.root_id()
        document = tree.first_child(root) if tree.is_stream(root) else root
        return int(tree.num_children(tree.find_child(document, b"functions")))

    return load


def _ruamel() -> Load:
    from ruamel.yaml import YAML

    yaml = YAML(typ="safe")  # with its C parser

    def load(path: str) -> int:
        with open(path, "rb") as file:
            return len(yaml.load(file)["functions"])

    return load


LOADERS = {"boltprof": _boltprof, "rapidyaml": _rapidyaml, "ruamel.yaml": _ruamel}


def _status_bytes(key: str) -> int:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith(key))


def main() -> None:
    name, path = sys.argv[1:]
    load = LOADERS[name]()
    before = _status_bytes("VmRSS:")
    start = time.perf_counter()
    entries = load(path)
    print(time.perf_counter() - start, _status_bytes("VmHWM:") - before, entries)


if __name__ == "__main__":
    main()
