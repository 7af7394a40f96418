"""Errors, warnings, -v, progress and reports."""

import contextlib
import fcntl
import json
import os
import pty
import random
import re
import struct
import subprocess
import termios
import time
from pathlib import Path

import pytest
from PIL import Image
from program import PROGRAM, environment, gpufilter, is_built_with, needing, refusal, write_images

BLUR = "-k", "gauss3"
DEEP_IMAGE = b"P5 1 1 65535\n\0\0"  # draws a warning
FRAME = b"P5 1 1 255\n\0"


def report_rows(path="report"):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "de_DE.ISO-8859-1"])
@pytest.mark.parametrize(
    "name, shown",
    [
        ("été 写真 🙂 %s\\.png", "été 写真 🙂 %s\\.png"),
        ("a\nb\t\x1b[2J\x7f\x9b", r"a\nb\t\x1b[2J\x7f\xc2\x9b"),
        ("latin\udce9", r"latin\xe9"),
    ],
)
def test_names_stay_text(name, shown, locale):
    env = environment(LC_ALL=locale)
    [line] = gpufilter(*BLUR, name, "o.png", env=env, status=1).stderr.decode().splitlines()
    assert line.startswith(f"gpufilter: {shown}: ")
    assert shown in refusal(*BLUR, "-q", name, env=env)


def test_the_file_at_fault_is_named():
    write_images("a.png")
    result = gpufilter(*BLUR, "a.png", "absent/o.png", status=1)
    assert result.stderr.startswith(b"gpufilter: absent/o.png: ")
    result = gpufilter(*BLUR, "-", "-", input=b"junk", status=1)
    assert result.stderr.startswith(b"gpufilter: standard input: ")
    with open("/dev/full", "wb") as full:
        result = gpufilter(*BLUR, "a.png", "-", stdout=full, status=1)
    assert result.stderr.startswith(b"gpufilter: standard output: ")


def test_quiet_drops_warnings_wherever_it_stands_and_keeps_errors():
    Path("deep.pgm").write_bytes(DEEP_IMAGE)
    Path("signed.kernel").write_text("-1 9 -1")
    command = "-k", "signed.kernel", "-d", "out", "deep.pgm", "absent.png"
    lines = sorted(gpufilter(*command, status=1).stderr.decode().splitlines())
    assert lines[1].startswith("gpufilter: deep.pgm: warning: ")
    assert lines[2].startswith("gpufilter: signed.kernel: warning: ")
    assert gpufilter(*command, "--quiet", status=1).stderr.decode().splitlines() == lines[:1]


def test_verbose_tells_size_variant_reason_and_times():
    write_images("a.png", "b.png", "out/b.png")
    result = gpufilter(*BLUR, "-vn", "--variant=scalar", "-d", "out", "a.png", "b.png")
    done, skipped = sorted(result.stderr.decode().splitlines())
    times = ", ".join(rf"{stage} \d+\.\d ms" for stage in ("decode", "filter", "encode", "total"))
    assert re.fullmatch(rf"gpufilter: a.png: 12x9 rgb, variant=scalar \(.+\), {times}", done)
    assert skipped == "gpufilter: b.png: skipped, since out/b.png exists"
    assert b"3 frames" in gpufilter(*BLUR, "--verbose", "-", "-", input=FRAME * 3).stderr


def test_verbose_says_why_a_job_that_wanted_a_gpu_ran_without():
    picture = b"P5 3000 3000 255\n" + bytes(3000 * 3000)
    no_gpu = environment(CUDA_VISIBLE_DEVICES="")
    long_kernel = "row:" + "1,2," * 1200 + "1"
    arguments = "-v", "-j1", "--device=auto", "-k", long_kernel, "-", "-"
    assert b"none was ready" in gpufilter(*arguments, input=picture, env=no_gpu).stderr


def test_the_report_has_every_input():
    write_images("a.png", "b.png", "out/b.png", "folder/c.png")
    names = "a.png", "b.png", "absent.png", "folder"
    gpufilter(*BLUR, "-n", "--variant=scalar", "-dout", "--report=report", *names, status=1)
    rows = {row.pop("input"): row for row in report_rows()}
    assert all(row.pop("ms") >= 0 for row in rows.values())
    assert "No such file" in rows["absent.png"].pop("error") and "-r" in rows["folder"].pop("error")
    sizes = {
        name: [row.pop(key) for key in ("width", "height", "bytes")] for name, row in rows.items()
    }
    assert sizes.pop("a.png") == [12, 9, Path("out/a.png").stat().st_size]
    assert list(sizes.values()) == 3 * [[None, None, None]]
    assert rows == {
        "a.png": {"output": "out/a.png", "status": "ok", "error": None, "variant": "scalar"},
        "b.png": {"output": "out/b.png", "status": "skipped", "error": None, "variant": None},
        "absent.png": {"output": "out/absent.png", "status": "failed", "variant": None},
        "folder": {"output": None, "status": "failed", "variant": None},
    }


def test_the_report_is_json_whatever_the_names_hold():
    pieces = [bytes([byte]) for byte in range(1, 256) if byte != ord("/")]
    pieces += 20 * [text.encode() for text in ("é", "写", "🙂", "\u2028", "\x85", '"', "\\")]
    pieces += 20 * [b"\xed\xa0\x80", b"\xc0\xaf", b"\xf4\x90\x80\x80", b"\xf8\x88\x80\x80\x80"]
    generator = random.Random(1)
    names = [b"%d" % i + b"".join(generator.choices(pieces, k=8)) for i in range(500)]
    options = "-dout", "-0", "--files-from=-", "--report=report"
    result = gpufilter(*BLUR, *options, input=b"\0".join(names), status=1)

    texts = (name.decode(errors="surrogateescape") for name in names)
    expected = [re.sub("[\udc80-\udcff]", "\ufffd", text) for text in texts]
    assert sorted(row["input"] for row in report_rows()) == sorted(expected)
    assert "写" in Path("report").read_text("utf-8")
    assert len(result.stderr.decode().splitlines()) == len(names)


def test_the_report_may_go_in_a_new_output_folder_or_down_a_pipe():
    write_images("a.png")
    gpufilter(*BLUR, "-d", "new/out", "--report=new/out/report", "a.png")
    assert report_rows("new/out/report")[0]["status"] == "ok"
    assert json.loads(gpufilter(*BLUR, "--report=-", "a.png", "o.png").stdout)["output"] == "o.png"


def test_a_report_to_a_standard_stream_adds_to_its_log():
    Path("log").write_text("earlier\n")
    with open("log", "ab") as log:
        gpufilter(*BLUR, "--report=/dev/stderr", "absent.png", "o.png", stderr=log, status=1)
    earlier, message, row = Path("log").read_text().splitlines()
    assert earlier == "earlier" and message.endswith(json.loads(row)["error"])


def test_a_report_line_does_not_wait_for_the_next():
    write_images("a.png")
    os.mkfifo("slow.pgm")
    command = [PROGRAM, *BLUR, "-j1", "-dout", "--report=-", "a.png", "slow.pgm"]
    with subprocess.Popen(["timeout", "20", *command], stdout=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["input"] == "a.png"
        Path("slow.pgm").write_bytes(FRAME)
        assert json.loads(process.stdout.readline())["input"] == "slow.pgm"


def test_a_lost_report_fails_the_run_but_not_its_images():
    write_images("a.png", "b.png")
    result = gpufilter(*BLUR, "-dout", "--report=/dev/full", "a.png", "b.png", status=1)
    [line] = result.stderr.decode().splitlines()
    assert "report" in line and "No space" in line
    assert sorted(os.listdir("out")) == ["a.png", "b.png"]


def test_progress_is_plain_lines_in_a_log():
    names = write_images("a.png", "b.png", "c.png")
    log = gpufilter(*BLUR, "-dout", "--quiet", "--progress=always", *names).stderr.decode()
    assert "\r" not in log
    assert re.search(r"gpufilter: 3/3 images \(100%\), [\d.]+ images/s, 0:\d\d elapsed\n\Z", log)


def on_terminal(*arguments, columns=80, pause=0):
    """What standard error receives. With a pause, a frame arrives after it, between others."""
    terminal, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": device}
    with subprocess.Popen([PROGRAM, *BLUR, *arguments], **pipes) as process:
        os.close(device)
        if pause:
            process.stdin.write(FRAME)
            process.stdin.flush()
            process.stdout.read(1)
            time.sleep(pause)
            process.communicate(FRAME * 2)
        received = b""
        with contextlib.suppress(OSError):  # how a terminal says that its other end has closed
            while chunk := os.read(terminal, 4096):
                received += chunk
    os.close(terminal)
    return received.decode()


def as_displayed(received):
    lines = []
    for line in received.split("\n")[:-1]:
        shown = ""
        for part in line.split("\r"):
            shown = part + shown[len(part) :]
        lines.append(shown.rstrip())
    return lines


def test_progress_appears_on_a_terminal_only_after_a_second():
    write_images("a.png")
    start = time.monotonic()
    assert on_terminal("--device=cpu", "a.png", "o.png") == "" or time.monotonic() - start > 1
    [line] = as_displayed(on_terminal("-", "-", pause=1.05))
    assert re.fullmatch(r"gpufilter: 3 frames, [\d.]+ frames/s, 0:\d\d elapsed", line)


@pytest.mark.parametrize("option", ["--progress=never", "--quiet"])
def test_progress_can_be_turned_off(option):
    assert on_terminal(option, "-", "-", pause=1.05) == ""


def test_messages_and_progress_do_not_garble_each_other():
    write_images("a.png", "z.png")
    Path("d").write_bytes(DEEP_IMAGE)
    command = "-j1", "-dout", "a.png", "x", "d", "z.png"
    received = on_terminal("--progress=always", *command)
    *messages, progress = as_displayed(received)
    assert messages == gpufilter(*BLUR, *command, status=1).stderr.decode().splitlines()
    assert progress.startswith("gpufilter: 4/4 images (100%)")
    assert re.search(r"2/4 images \(50%\), [\d.]+ images/s, 0:\d\d left", received)


def test_progress_fits_a_narrow_terminal():
    write_images("a.png")
    received = on_terminal("--progress=always", "a.png", "o.png", columns=20)
    assert max(map(len, received.splitlines())) == 19


@pytest.mark.parametrize(("extension", "library"), [("tif", "libtiff"), ("webp", "libwebp")])
def test_a_missing_library_is_named(extension, library):
    if is_built_with(extension):
        pytest.skip(f"built with {library}")
    write_images("in.png")
    Image.open("in.png").save(f"in.{extension}")
    for source, output in (f"in.{extension}", "out.png"), ("in.png", f"out.{extension}"):
        result = gpufilter(*BLUR, source, output, status=1)
        assert f"needs {library}".encode() in result.stderr
        assert not Path(output).exists()


@pytest.mark.parametrize(
    ("format", "library"), [("avif", "libheif"), ("gif", "giflib"), ("icc", "lcms2")]
)
def test_a_missing_library_for_photos_is_named(format, library):
    if is_built_with(format):
        pytest.skip(f"built with {library}")
    arguments, file = needing(format)
    result = gpufilter(*arguments, "-", "out", input=file, status=1)
    assert f"needs {library}".encode() in result.stderr and not Path("out").exists()
