"""Each call fails in turn: the result is the right bytes, or a clear error and the old file."""

import itertools
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from faults import with_faults
from gpu_programs import FAKE_GPU, usable, write_files
from PIL import Image
from program import PROGRAM, file_bytes, gpufilter, random_pixels, require_formats, write_images
from tiff_files import DEFLATE, PACKBITS, page, tiff

FOR_EVER = 10**9
OLD = b"the old file"
CAUSES = {
    "allocation": b"memory",
    "write": b"No space left on device",
    "sync": b"Input/output error",
    "file": b"Input/output error",
}


def sample(extension):
    """Two bands high, and with metadata where the format has a place for it."""
    if extension == "ppm":
        return file_bytes(random_pixels(300, 400, 3) // 64, "PPM")
    exif = Image.Exif()
    exif[0x112] = 6
    details = {"exif": exif.tobytes(), "dpi": (300, 300)}
    if extension in ("tif", "webp"):  # small, since libtiff and libwebp allocate often
        pixels = random_pixels(30, 20, 4) // 64
        if extension == "webp":  # lossy and opaque: libwebp 1.2.4's other decoder can crash
            return file_bytes(pixels[..., :3], "WEBP", **details)
        tags = {0x112: 6, 0x8769: {0x9003: "today"}, 33550: (12, [1, 1, 0]), 338: 2}
        long_strip = page(random_pixels(90, 20, 3), compression=PACKBITS, rows=20)
        coded = file_bytes(pixels[..., :3], "JPEG", progressive=True)
        jpeg = page(pixels[..., :3], {259: 7, 273: [coded], 279: len(coded)}, rows=20)
        return tiff(page(pixels, tags, compression=DEFLATE), long_strip, jpeg)
    if extension == "jpg":
        return file_bytes(random_pixels(300, 400, 3), "JPEG", comment="note", **details)
    return file_bytes(random_pixels(300, 300, 4) // 64, compress_level=1, **details)


def run_with(arguments, program=PROGRAM, **settings):
    """Returns the process, the number of calls that could have failed, and the blocks unfreed."""
    environment = with_faults(log="log", **settings)
    done = subprocess.run([program, *arguments], env=environment, capture_output=True, timeout=60)
    assert done.returncode in (0, 1, 2), (settings, done.stderr)
    calls, blocks = map(int, Path("log").read_text().split())
    os.remove("log")
    return done, calls, blocks


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*")}


def fail_each_call(arguments, kind, *, old=(), lasting=False, **settings):
    """The outputs go to out/, which at first holds the files named in `old`."""

    def attempt(first, last):
        shutil.rmtree("out", ignore_errors=True)
        for name in old:
            Path("out").mkdir(exist_ok=True)
            Path("out", name).write_bytes(OLD)
        return run_with(arguments, kind=kind, first=first, last=last, **settings)

    done, calls, usual_blocks = attempt(0, 0)
    assert done.returncode == 0, done.stderr
    if calls == 0:
        pytest.skip("the program's own sanitizer keeps these calls from the injector")
    right, before = files_in("out"), dict.fromkeys(old, OLD)
    failures = 0
    for call in itertools.count(1):
        done, calls, blocks = attempt(call, FOR_EVER if lasting else call)
        now, context = files_in("out"), (kind, call, done.stderr)
        assert all(line.startswith(b"gpufilter: ") for line in done.stderr.splitlines()), context
        assert now.keys() <= right.keys(), context
        unwritten = [name for name in right if now.get(name) != right[name]]
        assert all(now.get(name) == before.get(name) for name in unwritten), context
        assert bool(unwritten) == (done.returncode != 0), context
        assert not unwritten or CAUSES[kind] in done.stderr, context
        assert blocks <= usual_blocks, context
        failures += bool(unwritten)
        if calls < call:
            return failures


@pytest.mark.parametrize("format", ["tiff", "webp"])
def test_an_errno_that_malloc_leaves_behind_is_no_shortage(format):
    require_formats(format)
    pixels, stale = random_pixels(30, 20, 4), {"env": with_faults(stale_errno=1)}
    if format == "tiff":
        file = file_bytes(pixels, "TIFF", compression="tiff_lzw", tiffinfo={65000: "unknown"})
    else:
        file = file_bytes(pixels, "WEBP", lossless=True)
    for options in [], ["-q50"] if format == "webp" else ["--gray", "--bilevel"]:
        arguments = "-kidentity", *options, "-", "-"
        expected = gpufilter(*arguments, input=file).stdout
        assert gpufilter(*arguments, input=file, **stale).stdout == expected
    damaged = file[:26] + b"\xff" * 99 + file[125:]
    assert b"corrupt" in gpufilter(*arguments, input=damaged, status=1, **stale).stderr


@pytest.mark.parametrize("boxes", ["boxes.csv", "labels"])
def test_no_shortage_loses_a_box(boxes):
    write_images("a.ppm")
    Path("boxes.csv").write_text(f"file;x;y;w;h\n{Path.cwd()}/a.ppm;1;2;3;4\né.ppm;1;2;3;4\n")
    Path("labels").mkdir()
    for name in "a", "classes":
        Path(f"labels/{name}.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    arguments = ["-j1", "-kfill", f"--regions={boxes}", "-d", "out", "a.ppm"]
    if boxes != "labels":
        arguments.append("--unmatched=ignore")
    assert fail_each_call(arguments, "allocation")


@pytest.mark.parametrize(
    ("source", "result", "options"),
    [
        ("png", "png", []),
        ("png", "jpg", ["--strip"]),
        ("jpg", "jpg", []),
        ("jpg", "jpg", ["--region=9x9+280+20"]),
        ("jpg", "jpg", ["--region=9x9+20+20", "--optimize"]),
        ("jpg", "png", ["-z1"]),
        ("jpg", "ppm", ["--border=wrap"]),
        ("ppm", "jpg", ["--progressive"]),
        ("tif", "tif", []),
        ("tif", "tif", ["--page=1", "--gray", "--bilevel"]),
        ("tif", "webp", ["--page=1"]),
        ("webp", "webp", ["--lossless", "-z0"]),
        ("ppm", "pgm", ["--gray", "-k", "sobel", "--region=9x99+1+250"]),
    ],
)
@pytest.mark.parametrize("kind", ["allocation", "write"])
def test_each_format(source, result, options, kind):
    require_formats(source, result)
    Path(f"in.{source}").write_bytes(sample(source))
    arguments = ["-j1", "-k", "gauss5", *options, f"in.{source}", f"out/a.{result}"]
    assert fail_each_call(arguments, kind, old=[f"a.{result}"]) > 0


@pytest.mark.parametrize("kind", ["allocation", "write"])
@pytest.mark.parametrize("lasting", [False, True])
def test_frames_under_way_on_other_threads(kind, lasting):
    Path("in.ppm").write_bytes(sample("ppm") * 3)
    arguments = ["-j4", "-k", "gauss3", "-d", "out", "in.ppm"]
    assert fail_each_call(arguments, kind, lasting=lasting) > 0


@pytest.mark.parametrize("kind", ["allocation", "file"])
def test_a_batch(kind):
    names = ["a.png", "b.ppm", "c.png"]
    for name in names:
        Image.fromarray(random_pixels(9, 9, 3)).save(name)
    assert fail_each_call(["-j2", "-k", "gauss3", "-d", "out", *names], kind) > 0


def write_batch_for_gpu():
    """Both halves, one half, and a file that comes back to the CPU."""
    file = file_bytes(random_pixels(20, 9, 3), "JPEG", comment="note")
    files = {"a.jpg": file, "b.png": file_bytes(random_pixels(9, 9, 3)), "c.jpg": file[:-2]}
    return ["-k", "gauss3", "--codec=gpu", "--device=auto", "-d", "out", *write_files(files)]


@pytest.mark.parametrize(
    ("kind", "format"), [("allocation", "jpeg"), ("allocation", "pnm"), ("write", "jpeg")]
)
def test_the_gpu_codec(kind, format):
    arguments = ["-j1", f"--format={format}", *write_batch_for_gpu()]
    assert fail_each_call(arguments, kind, program=usable(FAKE_GPU)) > 0


@pytest.mark.parametrize("lasting", [False, True])
def test_the_gpu_codec_with_fewer_threads(lasting):
    arguments = ["-j3", *write_batch_for_gpu()]
    assert fail_each_call(arguments, "thread", lasting=lasting, program=usable(FAKE_GPU)) == 0


def test_finding_a_batch():
    write_images("in/a.png", "in/b.png", "c.png")
    Path("list").write_text("in\n")
    arguments = ["-j1", "-kgauss3", "-rn", "-dout", "--files-from=list", "--report=report", "c.png"]
    assert fail_each_call(arguments, "allocation") > 0


@pytest.mark.parametrize("settings", [{}, {"no_tmpfile": 1}], ids=["unnamed", "named"])
@pytest.mark.parametrize("kind", ["file", "sync", "write"])
def test_replacing_a_file(kind, settings):
    Path("a.ppm").write_bytes(sample("ppm"))
    arguments = ["-j1", "-k", "gauss3", "a.ppm", "out/a.ppm"]
    assert fail_each_call(arguments, kind, old=["a.ppm"], **settings) > 0


def test_a_new_file_is_not_synced():
    Path("a.ppm").write_bytes(sample("ppm"))
    gpufilter("-k", "gauss3", "a.ppm", "b.ppm", env=with_faults(kind="sync", first=1, last=9))


@pytest.mark.parametrize("lasting", [False, True])
def test_fewer_threads_do_the_same_work(lasting):
    for name in "a.ppm", "b.ppm":
        Path(name).write_bytes(sample("ppm") * 3)
    arguments = ["-j5", "-k", "gauss:2", "-d", "out", "a.ppm", "b.ppm"]
    assert fail_each_call(arguments, "thread", lasting=lasting) == 0


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.ppm"])
def test_a_small_picture_starts_no_thread(name):
    Image.fromarray(random_pixels(32, 32, 3)).save(name)
    done, threads, _ = run_with(["-j8", "-k", "gauss5", name, "b.png"], kind="thread")
    assert (done.returncode, threads) == (0, 0)


def test_the_calling_thread_counts_among_the_jobs():
    Path("a.ppm").write_bytes(sample("ppm") * 20)
    done, threads, _ = run_with(["-j3", "-k", "gauss:9", "a.ppm", "b.ppm"], kind="thread")
    assert done.returncode == 0
    assert 1 <= threads <= 2


def test_mozjpeg_in_place_of_libjpeg_turbo_writes_nothing():
    write_images("in.png")
    result = gpufilter(
        "-k", "gauss5", "in.png", "out.jpg", env=with_faults(libjpeg="mozjpeg"), status=1
    )
    assert b"needs libjpeg-turbo" in result.stderr and not Path("out.jpg").exists()
