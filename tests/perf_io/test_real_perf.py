"""Recordings by the real perf, of a software event, against what perf itself says of them."""

import os
import subprocess
from collections import Counter

import pytest

from tests.perf_io.reading import read, samples

pytestmark = pytest.mark.needs("perf", "gcc")

SOURCE = """
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
volatile long sink;
void *spin(void *none) { for (long i = 0; i < 20000000; i++) sink++; return none; }
int main(int count, char **arguments) {
    pthread_t thread;
    prctl(PR_SET_NAME, "my app: 2");
    pthread_create(&thread, 0, spin, 0);
    pthread_join(thread, 0);
    if (count == 1 && !fork()) spin(0), execl(arguments[0], arguments[0], "again", NULL);
    wait(0);
}
"""
BUILD_ID = "0123456789abcdef" * 2 + "01234567"
RECORD = ["record", "--quiet", "--no-buildid-cache", "--no-bpf-event", "-e", "cpu-clock:u"]


def perf(folder, *arguments, check=True):
    environment = {**os.environ, "HOME": str(folder), "DEBUGINFOD_URLS": ""}
    command = ["perf", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, input=b"", capture_output=True, check=check)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    path = tmp_path_factory.mktemp("perf") / "app"
    if (tried := perf(path.parent, "stat", "-e", "cpu-clock:u", "true", check=False)).returncode:
        pytest.skip(f"the kernel forbids perf events: {tried.stderr.decode()[:200]}")
    flags = ["-O1", "-pthread", "-fPIE", "-pie", f"-Wl,--build-id=0x{BUILD_ID}"]
    subprocess.run(["gcc", *flags, "-xc", "-", "-o", path], input=SOURCE, text=True, check=True)
    return path


def module_of(app, content):
    recording = read(content)
    (module,) = (each for each in recording.modules if each.path == bytes(app))
    return module


@pytest.mark.parametrize("options", [["-g", "-e", "task-clock:u"], ["-g", "-z", "--buildid-mmap"], ["-g", "-o", "-"]])
def test_samples_are_where_perf_puts_them(app, options):
    data = app.with_name("perf.data")
    if piped := perf(app.parent, *RECORD, "-o", data, *options, app).stdout:
        data.write_bytes(piped)
    script = ["script", "-i", data, "--show-mmap-events", "--show-task-events"]
    with_frames = perf(app.parent, *script, "--max-stack", "1").stdout  # a frame has an offset in its file
    frames = [line.split() for line in with_frames.decode().splitlines() if line.startswith("\t")]
    expected = Counter(int(frame[0], 16) for frame in frames if frame[-1] == f"({app})")
    assert expected.total() > 10

    module = module_of(app, data.read_bytes())
    assert (samples(module), module.build_id) == (expected, None if piped else BUILD_ID)
    assert samples(module_of(app, with_frames)) == expected
    assert samples(module_of(app, perf(app.parent, *script, "-G").stdout)) == expected
