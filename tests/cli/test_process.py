"""Signals, limits and descriptors that the program inherits or receives."""

import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from program import PROGRAM, file_bytes, files_below, gpufilter, pixels_of, random_pixels

BLUR = "-k", "gauss3"
FRAME = b"P5\n1 1\n255\n\0"


def test_nohup_is_respected():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(["nohup", PROGRAM, *BLUR, "-", "-"], bufsize=0, **pipes) as process:
        process.stdin.write(FRAME)
        start = process.stdout.read(1)
        process.send_signal(signal.SIGHUP)
        assert start + process.communicate(FRAME, 20)[0] == FRAME * 2
        assert process.returncode == 0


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


@pytest.mark.parametrize("kind", [resource.RLIMIT_AS, resource.RLIMIT_DATA], ids=["-v", "-d"])
def test_many_threads_fit_a_limit_on_address_space(kind):
    if re.search(rb"__[at]san_init", PROGRAM.read_bytes()):
        pytest.skip("a sanitizer reserves terabytes")
    picture = file_bytes(np.tile(random_pixels(100, 100, 3) // 8, (15, 30, 1)), "JPEG")
    names = [f"{i}.jpg" for i in range(32)]
    for name in names:
        Path(name).write_bytes(picture)

    def limit():
        resource.setrlimit(kind, (300 << 20, 300 << 20))
        resource.setrlimit(resource.RLIMIT_STACK, (64 << 20, 64 << 20))

    gpufilter("-kgauss:3", "--device=cpu", "-j16", "-dout", *names, preexec_fn=limit)
    assert set(os.listdir("out")) == set(names)
