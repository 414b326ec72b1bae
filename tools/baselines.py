"""Writes fixtures/baselines/RELEASE.json with that release's own command, for `match --baseline` to keep reading."""

import argparse
import os
import subprocess

from tools.fixtures import FIXTURES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", help="its name, for the file")
    parser.add_argument("command", type=os.path.abspath, help="the path of its boltprof")
    options = parser.parse_args()
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [options.command, "match", "v1.yaml", "v2", "--json"]
    report = subprocess.check_output(command, cwd=FIXTURES / "demo", env=environment)
    (FIXTURES / "baselines" / f"{options.release}.json").write_bytes(report)


if __name__ == "__main__":
    main()
