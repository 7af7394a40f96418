"""After a signal or a power cut, the report and -n tell what has been done."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from faults import with_faults
from program import PROGRAM, files_below, gpufilter, write_images

BLUR = "-k", "gauss3"


@pytest.mark.parametrize("size", [0, 1, 9000])
@pytest.mark.parametrize("destination", ["-dout", "--suffix=-x"])
def test_a_blank_output_is_made_again(destination, size):
    write_images("in/a.png", "in/b.jpg")
    gpufilter(*BLUR, "-r", destination, "in")
    finished = files_below()
    blank = "out/a.png" if destination == "-dout" else "in/a-x.png"
    Path(blank).write_bytes(bytes(size))
    plan = gpufilter(*BLUR, "-rn", destination, "--dry-run", "in").stdout
    assert plan.decode() == f"in/a.png -> {blank}\n"
    [warning] = gpufilter(*BLUR, "-rn", destination, "in").stderr.decode().splitlines()
    assert f"{blank}: warning: was empty" in warning
    assert files_below() == finished


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
@pytest.mark.parametrize("padding", [0, 500])
def test_an_output_without_its_end_is_kept_with_a_warning(name, padding):
    write_images(name)
    gpufilter(*BLUR, "-dout", name)
    cut = Path("out", name).read_bytes()[:99] + bytes(padding)
    Path("out", name).write_bytes(cut)
    assert b"cut short" in gpufilter(*BLUR, "-ndout", name).stderr
    assert Path("out", name).read_bytes() == cut


@pytest.mark.parametrize(
    ("options", "kept"),
    [([], bytes(9000) + b"\1"), (["--raw=2x2:gray"], bytes(4))],
    ids=["late", "raw"],
)
def test_what_holds_anything_is_kept(options, kept):
    Path("in").write_bytes(b"P5 1 1 255\n\1")
    Path("out").write_bytes(kept)
    assert not gpufilter(*BLUR, "-n", *options, "in", "out").stderr
    assert Path("out").read_bytes() == kept


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGALRM])
@pytest.mark.parametrize("threads", [1, 8])
@pytest.mark.parametrize("destination", ["--in-place", "--suffix=-x"])
def test_a_signal_loses_no_line_of_the_report(destination, threads, ending):
    names = write_images(*(f"in/{i}.png" for i in range(40)))
    before = files_below("in")
    arguments = f"-j{threads}", "--report=report", destination, *names
    gpufilter(*BLUR, *arguments, env=with_faults(signal_once_named=int(ending)), status=-ending)
    written = {f"in/{name}" for name, data in files_below("in").items() if before.get(name) != data}
    lines = [json.loads(line) for line in Path("report").read_text().splitlines()]
    assert written and {line["output"] for line in lines} == written


def test_a_report_that_no_one_reads_does_not_bar_a_signal():
    write_images("a.png")
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    os.write(writer, bytes(1 << 22))
    os.set_blocking(writer, True)
    process = subprocess.Popen([PROGRAM, *BLUR, "--report=-", "a.png", "b.png"], stdout=writer)
    try:
        while process.poll() is None and not os.path.exists("b.png"):
            time.sleep(0.005)
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    finally:
        process.kill()
        os.close(reader)
        os.close(writer)
