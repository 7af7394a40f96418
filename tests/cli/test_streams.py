"""Frames that follow one another, and pipes that stay open."""

import contextlib
import os
import resource
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
from program import PROGRAM, apply, file_bytes, gpufilter, random_pixels

BLUR = ["-k", "gauss5"]
THREADS = pytest.mark.parametrize("threads", ["-j1", "-j2", "-j5"])


@contextlib.contextmanager
def running(*arguments, **options):
    """The program between pipes. It is killed if it hangs, so that the test fails instead."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([PROGRAM, *BLUR, *arguments], **{**pipes, **options}) as process:
        watchdog = threading.Timer(30, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def send(process, data):
    process.stdin.write(data)
    process.stdin.flush()


def exchange(process, data, size):
    send(process, data)
    return process.stdout.read(size)


def alone(data, *arguments):
    return gpufilter(*BLUR, *arguments, "-", "-", input=data).stdout


def pnm_frames():
    sizes = [(500, 700, 3), (1, 1, 1), (9, 5, 3), (1100, 600, 1), (2, 3, 3)]
    return [file_bytes(random_pixels(*size), "PPM") for size in sizes]


@THREADS
@pytest.mark.parametrize("border", ["--border=reflect", "--border=wrap"])
def test_frames_of_different_shapes_stay_in_order(threads, border):
    frames = pnm_frames()
    expected = b"".join(alone(frame, border) for frame in frames) * 3
    assert alone(b"".join(frames) * 3, threads, border) == expected
    Path("in.pnm").write_bytes(b"".join(frames) * 3)
    gpufilter(*BLUR, threads, border, "in.pnm", "out.pnm")
    assert Path("out.pnm").read_bytes() == expected


@THREADS
def test_many_tiny_frames_stay_in_order(threads):
    levels = np.repeat(np.arange(5000) % 251, 6).astype(np.uint8).tobytes()
    assert alone(levels, threads, "--raw=3x2:gray") == levels


@THREADS
def test_a_pnm_frame_does_not_wait_for_the_next(threads):
    with running(threads, "-", "-") as process:
        for frame in pnm_frames():
            expected = alone(frame)
            assert exchange(process, frame, len(expected)) == expected
        process.stdin.close()
        assert process.wait() == 0


@THREADS
@pytest.mark.parametrize("size", [(7, 5), (640, 480)])
def test_a_raw_frame_does_not_wait_for_the_rest_of_the_next(threads, size):
    frame = random_pixels(*size, 4)
    data, expected = frame.tobytes(), apply(frame, *BLUR).tobytes()
    with running(threads, f"--raw={size[0]}x{size[1]}:rgba", "-", "-") as process:
        send(process, data[:10])
        for _ in range(3):
            assert exchange(process, data[10:] + data[:10], len(data)) == expected


@THREADS
def test_a_frame_larger_than_the_pipes_may_be_sent_before_any_is_read(threads):
    frame = random_pixels(1920, 1080, 4).tobytes()
    expected = alone(frame, "--raw=1920x1080:rgba")
    with running(threads, "--raw=1920x1080:rgba", "-", "-") as process:
        for _ in range(2):
            assert exchange(process, frame, len(frame)) == expected


@THREADS
def test_a_partial_frame_fails_after_the_whole_ones(threads):
    frame = random_pixels(640, 480, 3)
    data = frame.tobytes() * 3 + bytes(1000)
    done = gpufilter(*BLUR, threads, "--raw=640x480:rgb", "-", "-", input=data, status=1)
    assert done.stdout == apply(frame, *BLUR).tobytes() * 3
    assert len(done.stderr.splitlines()) == 1


def test_a_partial_frame_leaves_no_file():
    gpufilter(*BLUR, "-", "out.pnm", input=b"".join(pnm_frames())[:-1], status=1)
    assert not os.listdir()


@pytest.mark.parametrize("output", ["out.png", "out.jpg"])
def test_several_frames_do_not_go_to_one_picture(output):
    done = gpufilter(*BLUR, "-", output, input=b"".join(pnm_frames()[1:3]), status=1)
    assert b"several frames" in done.stderr
    assert not os.listdir()


COMPRESSED = pytest.mark.parametrize(
    "kind",
    [{"format": "PNG"}, {"format": "JPEG"}, {"format": "JPEG", "progressive": True}],
    ids=["png", "jpeg", "progressive"],
)


def frames_of(kind, sizes=((90, 70, 3), (90, 70, 3), (1, 1, 1), (9, 5, 3), (600, 400, 1))):
    return [file_bytes(random_pixels(*size, seed), **kind) for seed, size in enumerate(sizes)]


@COMPRESSED
@pytest.mark.parametrize("format", ["pnm", "png", "jpeg"])
@pytest.mark.parametrize("gap", [b"", b"\0\0\r\n"])
def test_compressed_frames_are_a_stream(kind, format, gap):
    frames = frames_of(kind)
    expected = b"".join(alone(frame, "-f", format) for frame in frames)
    Path("in").write_bytes(gap.join(frames) + gap)
    for name in "-", "in":
        done = gpufilter(*BLUR, "-f", format, name, "-", input=Path("in").read_bytes())
        assert done.stdout == expected and not done.stderr


@COMPRESSED
def test_a_small_second_frame_is_no_preview_if_others_follow(kind):
    frames = frames_of(kind, [(90, 70, 3), (9, 7, 3), (9, 7, 3)])
    assert alone(b"".join(frames)) == b"".join(map(alone, frames))


@THREADS
@COMPRESSED
def test_a_compressed_frame_does_not_wait_for_the_next(threads, kind):
    frames = frames_of(kind) + frames_of(kind, [(1400, 1000, 3)])
    with running(threads, "-f", "pnm", "-", "-") as process:
        for frame in frames:
            expected = alone(frame, "-f", "pnm")
            assert exchange(process, frame, len(expected)) == expected
        process.stdin.close()
        assert process.wait() == 0


@COMPRESSED
@pytest.mark.parametrize("size", [2, 5, 100, 900])
def test_a_partial_compressed_frame_fails_after_the_whole_ones(kind, size):
    frame = frames_of(kind)[0]
    done = gpufilter(*BLUR, "-", "-", input=frame * 2 + frame[:size], status=1)
    assert done.stdout == alone(frame) * 2 and b"truncated" in done.stderr


@COMPRESSED
def test_a_named_picture_gets_the_first_compressed_frame(kind):
    frames = frames_of(kind)
    done = gpufilter(*BLUR, "-", "out", input=b"".join(frames))
    assert done.stderr.count(b"further pictures") == 1
    assert Path("out").read_bytes() == alone(frames[0])
    Path("in").write_bytes(b"".join(frames))
    assert b"--force" in gpufilter(*BLUR, "--in-place", "in", status=1).stderr
    gpufilter(*BLUR, "in", "out.pnm")
    assert Path("out.pnm").read_bytes() == alone(b"".join(frames), "-f", "pnm")


@pytest.mark.parametrize(
    ("first", "gap", "second"),
    [
        ("PNG", b"", "JPEG"),
        ("JPEG", b"", "PNG"),
        ("JPEG", b"\r\n", "PNG"),
        ("PNG", b"\r\n--frame\r\n", "PNG"),
        ("PNG", b"junk" * 100_000, "PNG"),
        ("JPEG", b"\r\n--frame\r\n", "JPEG"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_a_picture_that_does_not_continue_the_stream_is_a_loss(first, gap, second):
    frames = [frames_of({"format": format})[0] for format in (first, second)]
    done = gpufilter(*BLUR, "-", "-", input=gap.join(frames))
    assert done.stdout == alone(frames[0]) and done.stderr.count(b"further pictures") == 1
    Path("in").write_bytes(gap.join(frames))
    assert b"--force" in gpufilter(*BLUR, "--in-place", "in", status=1).stderr


def test_pnm_frames_go_to_standard_output_in_any_format():
    frames = pnm_frames()[1:3]
    assert alone(b"".join(frames), "-fpng") == b"".join(alone(frame, "-fpng") for frame in frames)


def test_empty_raw_input_is_called_empty():
    assert b"is empty" in gpufilter(*BLUR, "--raw=2x2:rgb", "-", "-", input=b"", status=1).stderr


@THREADS
def test_a_failed_write_does_not_wait_for_more_input(threads):
    def forbid_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    with running(threads, "--raw=50x50:gray", "-", "out", preexec_fn=forbid_files) as process:
        send(process, bytes(2500 + 7))
        assert process.wait() == 1
        assert b"File too large" in process.stderr.read()


@THREADS
def test_a_closed_pipe_ends_it_quietly(threads):
    with running(threads, "--raw=50x50:gray", "-", "-") as process:
        process.stdout.close()
        send(process, bytes(2500))
        assert process.wait() == -signal.SIGPIPE
        assert process.stderr.read() == b""


def test_non_blocking_pipes_are_waited_for():
    def stop_blocking():
        os.set_blocking(0, False)
        os.set_blocking(1, False)

    frame = bytes(range(256)) * 20000
    with running("--raw=2560x2000:gray", "-", "-", preexec_fn=stop_blocking) as process:
        assert process.communicate(frame) == (alone(frame, "--raw=2560x2000:gray"), b"")


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
@pytest.mark.parametrize(
    ("container", "details", "options"),
    [
        ("-f rawvideo -pix_fmt rgb24", "-s 320x300", ["--raw=320x300:rgb"]),
        ("-f image2pipe -c:v ppm", "", []),
        ("-f image2pipe -c:v png", "", []),
    ],
    ids=["raw", "ppm", "png"],
)
def test_between_two_ffmpeg_processes(container, details, options):
    make = "ffmpeg -nostdin -v error -f lavfi -i testsrc=s=320x300 -frames:v 6"
    take = f"ffmpeg -v error {container} {details} -i - -f rawvideo -pix_fmt rgb24 -"
    with (
        subprocess.Popen(f"{make} {container} -".split(), stdout=subprocess.PIPE) as source,
        running(*options, "-", "-", stdin=source.stdout) as process,
    ):
        result = subprocess.check_output(take.split(), stdin=process.stdout)
        assert process.wait() == 0
    video = subprocess.check_output(f"{make} -f rawvideo -pix_fmt rgb24 -".split())
    frames = np.frombuffer(video, np.uint8).reshape(6, 300, 320, 3)
    assert result == b"".join(apply(frame, *BLUR).tobytes() for frame in frames)
