"""The process around the command: `python -m boltprof` and the `boltprof` script both start here.

A signal that asks us to stop raises no exception, which an import, a finalizer or a second Ctrl-C could turn into a
traceback or swallow. It removes the drafts and ends the process by that same signal, so a shell's loop stops too.
"""

import os
import signal
import sys


def run() -> int:
    # What the parent ignores, as `nohup` does, stays ignored.
    stopping = [
        number
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) != signal.SIG_IGN
    ]
    for number in stopping:
        signal.signal(number, signal.SIG_DFL)  # while importing, there is nothing to remove

    from boltprof.cli import main
    from boltprof.files.writing import remove_drafts

    def stop(number: int, _frame: object) -> None:
        remove_drafts()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)  # a container's first process survives its own signals

    for number in stopping:
        signal.signal(number, stop)
    return main()


if __name__ == "__main__":
    sys.exit(run())
