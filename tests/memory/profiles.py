"""Profiles with chosen ids."""

from tests.matching.editing import FIXTURES


def write_profile(path, ids):
    header = (FIXTURES / "demo/v1.yaml").read_text().partition("functions:")[0]
    entries = "".join(
        f"  - name: f{fid}\n    fid: {fid}\n    hash: 0x1\n    exec: {fid}\n    nblocks: 1\n" for fid in ids
    )
    path.write_text(f"{header}functions:{'' if ids else ' []'}\n{entries}...\n")
    return str(path)
