"""The process around the command: `python -m boltprof` and the `boltprof` script both start here.

A signal that asks us to stop raises no exception, which an import, a finalizer or a second Ctrl-C could turn into a
traceback or swallow. It removes the drafts and ends the process by that same signal, so a shell's loop stops too.
"""

import gc
import signal
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # a command keeps most of what it makes, so looking for cycles seldom pays


def run() -> int:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)

    # What the parent ignores, as `nohup` does, stays ignored.
    stopping = [
        number
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) != signal.SIG_IGN
    ]
    for number in stopping:
        signal.signal(number, signal.SIG_DFL)  # while importing, there is nothing to remove

    from boltprof._native import _core
    from boltprof.cli import main

    for number in stopping:
        _core.stop_on(number)
    status = main()
    gc.freeze()  # or Python would look through everything on its way out
    return status


if __name__ == "__main__":
    sys.exit(run())
