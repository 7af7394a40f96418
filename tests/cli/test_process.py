"""Signals, limits and descriptors that the program inherits or receives."""

import contextlib
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from program import PROGRAM, file_bytes, files_below, gpufilter, pixels_of, random_pixels

BLUR = "-k", "gauss3"
FRAME = b"P5\n1 1\n255\n\0"


def has_file_open(process):
    descriptors = Path(f"/proc/{process.pid}/fd").iterdir()
    with contextlib.suppress(FileNotFoundError):  # one was closed meanwhile
        return any(os.readlink(path).startswith(f"{os.getcwd()}/") for path in descriptors)


def start_writing(number, disposition):
    """A run that has begun its output, and waits for another frame."""

    def prepare():
        signal.signal(number, disposition)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen([PROGRAM, *BLUR, "-", "o.pgm"], preexec_fn=prepare, **pipes)
    process.stdin.write(FRAME)
    process.stdin.flush()
    deadline = time.monotonic() + 20
    while not has_file_open(process):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return process


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "QUIT", "PIPE", "ALRM", "USR1", "XCPU"])
def test_a_signal_leaves_only_the_old_file(name):
    number = signal.Signals[f"SIG{name}"]
    Path("o.pgm").write_bytes(b"old")
    with start_writing(number, signal.SIG_DFL) as process:
        process.send_signal(number)
        assert process.wait(20) == -number
        assert process.stderr.read() == b""
    assert files_below() == {"o.pgm": b"old"}


def test_nohup_is_respected():
    Path("o.pgm").write_bytes(b"old")
    with start_writing(signal.SIGHUP, signal.SIG_IGN) as process:
        process.send_signal(signal.SIGHUP)
        process.communicate(FRAME, 20)
        assert process.returncode == 0
    assert files_below() == {"o.pgm": FRAME * 2}


@pytest.mark.parametrize("inherits_ignoring", [False, True])
@pytest.mark.parametrize("command", ["0.png -", "--report=- -d out -r ."])
def test_a_closed_pipe_ends_the_run_quietly(command, inherits_ignoring):
    for i in range(8):
        Path(f"{i}.png").write_bytes(file_bytes(random_pixels(200, 200, 3)))
    reader, writer = os.pipe()
    os.close(reader)
    options = {"stdout": writer, "restore_signals": not inherits_ignoring}
    result = gpufilter(*BLUR, "-j4", *command.split(), status=-signal.SIGPIPE, **options)
    os.close(writer)
    assert result.stderr == b""
    assert all(pixels_of(Path("out", name)).size for name in files_below("out"))
    assert {Path(name).stem for name in files_below()} == set("01234567")


def test_a_file_size_limit_fails_only_the_large_image():
    Path("large.png").write_bytes(file_bytes(random_pixels(99, 99, 3)))
    Path("small.pgm").write_bytes(FRAME)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))

    result = gpufilter(*BLUR, "-j1", "-dout", "large.png", "small.pgm", preexec_fn=limit, status=1)
    assert b"out/large.png" in result.stderr and os.listdir("out") == ["small.pgm"]


def test_with_standard_error_closed_messages_go_into_no_file():
    Path("deep.pgm").write_bytes(b"P5 1 1 65535\n\0\0")
    gpufilter(*BLUR, "-v", "--report=report", "deep.pgm", "o.pgm", preexec_fn=lambda: os.close(2))
    assert Path("o.pgm").read_bytes() == FRAME
    assert b"gpufilter" not in Path("report").read_bytes()


def test_a_closed_standard_output_is_an_error():
    gpufilter(*BLUR, "-", "-", input=FRAME, preexec_fn=lambda: os.close(1), status=1)
