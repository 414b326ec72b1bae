"""Rebuilds fixtures/sampled: recordings of both versions of the demo program, as if each had run from one path.

    python -m tools.sampled

Needs qemu-user.
"""

from tools.fixtures import FIXTURES
from tools.record import record

FOLDER = FIXTURES / "sampled"
INSTALLED = "/opt/words/bin/app"


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for name in ("v1", "v2"):
        record([FIXTURES / "demo" / name], FOLDER / f"{name}.data", period=4001, depth=16, installed=INSTALLED)
    record([FIXTURES / "demo/v1"], FOLDER / "v1.plain.data", plain=True, period=5003, installed=INSTALLED)


if __name__ == "__main__":
    main()
