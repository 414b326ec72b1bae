"""Runs one command, and reports its cost: python -I -S launcher.py UNTIL COMMAND...

Linux starts a child's ru_maxrss at its parent's resident size. This process is smaller than any Python program,
so the peak that it reports is the command's own. Keep its imports few.

It prints "STATUS SECONDS CPU_SECONDS PEAK_KIB", then the command's output. Unless UNTIL is empty, the command is
killed once it has printed that text; STATUS is then 0, and "unseen" if the text never came.
"""

import os
import sys
import time

SIGKILL = 9


def read(reader: int, until: bytes) -> bytearray:
    output = bytearray()
    while True:
        try:
            chunk = os.read(reader, 65536)
        except OSError:  # how a terminal ends
            chunk = b""
        output += chunk
        if not chunk or (until and until in output[-len(chunk) - len(until) :]):
            return output


def main() -> None:
    until, command = os.fsencode(sys.argv[1]), sys.argv[2:]
    reader, writer = os.openpty() if until else os.pipe()  # on a terminal, output is not held in a buffer
    start = time.perf_counter()
    try:
        pid = os.posix_spawnp(command[0], command, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, writer, 1)])
    except OSError as error:
        sys.exit(error.strerror)
    os.close(writer)
    output = read(reader, until)
    if until:
        seconds = time.perf_counter() - start
        os.kill(pid, SIGKILL)
        usage = os.wait4(pid, 0)[2]
        status = "0" if until in output else "unseen"
    else:
        _, waited, usage = os.wait4(pid, 0)
        seconds = time.perf_counter() - start
        status = str(os.waitstatus_to_exitcode(waited))
    print(status, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, flush=True)
    sys.stdout.buffer.write(output)


if __name__ == "__main__":
    main()
