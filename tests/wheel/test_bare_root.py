"""A self-contained wheel, on a system without image libraries. tools/check-wheel runs these."""

import ctypes.util
import subprocess
import sys
import tarfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from profile_files import DISPLAY_P3, as_seen
from program import (
    PROGRAM,
    SOURCE_ROOT,
    environment,
    failure,
    file_bytes,
    gpufilter,
    opened,
    pixels_of,
    written_as,
)

CHART = SOURCE_ROOT / "test-images/chart.png"
PIXELS = pixels_of(CHART)[:120, :160, :3]
FILES = {
    "png": file_bytes(PIXELS),
    "png of 1 bit": file_bytes(PIXELS[:, :, :1] > 128),
    "jpeg": file_bytes(PIXELS, "JPEG"),
    "webp": file_bytes(PIXELS, "WEBP"),
    "gif": file_bytes(PIXELS, "GIF"),
    **{
        f"tiff, {compression}": file_bytes(PIXELS, "TIFF", compression=compression)
        for compression in ["tiff_lzw", "lzma", "zstd"]
    },
}
IN_P3 = file_bytes(PIXELS, icc_profile=DISPLAY_P3)


def convert(file, keywords, before="", after=""):
    """What Python's convert gives in a new process, which has only what pip installed unless it
    runs further code."""
    code = f"""{before}
import gpufilter, sys
{after}
sys.stdout.buffer.write(gpufilter.convert(sys.stdin.buffer.read(), "identity", {keywords}))"""
    env = environment() if before or after else environment(PYTHONPATH=None)
    done = subprocess.run([sys.executable, "-c", code], input=file, capture_output=True, env=env)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def test_the_system_has_none_of_the_libraries():
    names = "png16", "jpeg", "isal", "tiff", "webp", "gif", "lcms2", "archive", "heif"
    assert [name for name in names if ctypes.util.find_library(name)] == []
    assert ctypes.util.find_library("c")


def test_the_main_job():
    assert PROGRAM.read_bytes().startswith(b"\x7fELF")
    subprocess.run(["gpufilter", "-k", "gauss5", CHART, "out.png"], check=True)
    expected = cv2.GaussianBlur(pixels_of(CHART), (5, 5), 0, borderType=cv2.BORDER_REPLICATE)
    assert np.array_equal(pixels_of("out.png"), expected)


@pytest.mark.parametrize("kind", FILES)
def test_reading(kind):
    result = written_as(FILES[kind], "png").stdout
    assert opened(result).convert("RGB").tobytes() == opened(FILES[kind]).convert("RGB").tobytes()
    assert convert(FILES[kind], "format='png'") == result


@pytest.mark.parametrize("format", ["png", "tiff", "webp"])
def test_writing_without_loss(format):
    result = written_as(FILES["png"], format, "--lossless").stdout
    assert opened(result).format == format.upper()
    assert np.array_equal(pixels_of(result), PIXELS)
    assert convert(FILES["png"], f"format={format!r}, lossless=True") == result


def test_writing_jpeg():
    result = written_as(FILES["png"], "jpeg", "-q90", "--subsample=444").stdout
    expected = file_bytes(PIXELS, "JPEG", quality=90, subsampling=0)
    assert np.array_equal(pixels_of(result), pixels_of(expected))
    assert convert(FILES["png"], "format='jpeg', quality=90, subsample='444'") == result


def test_colours():
    result = written_as(IN_P3, "png", "--srgb").stdout
    assert np.abs(pixels_of(result) - as_seen(IN_P3)).max() <= 1
    assert convert(IN_P3, "srgb=True") == result


@pytest.mark.parametrize("name, mode", [("a.tar", ""), ("a.tar.gz", "gz")])
def test_archives(name, mode):
    with tarfile.open(name, f"w:{mode}") as archive:
        archive.add(CHART, "chart.png")
    gpufilter("-kgauss5", "-d", "out", name)
    with tarfile.open(Path("out", name), f"r:{mode}") as archive:
        assert archive.extractfile("chart.png").read() == gpufilter("-kgauss5", CHART, "-").stdout


def test_heic_names_the_missing_library():
    assert "cannot load libheif.so.1" in failure(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(64))


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("format", ["png", "jpeg", "tiff", "webp"])
def test_beside_pillow_and_opencv(format, when):
    """Their wheels bundle other versions of the same libraries."""
    neighbours = f"""
import cv2, io, numpy, PIL.Image, PIL.ImageCms
file = cv2.imencode(".{format}", numpy.zeros((8, 8, 3), "u1"))[1]
assert PIL.Image.open(io.BytesIO(file)).getpixel((0, 0)) == (0, 0, 0)"""
    file = file_bytes(PIXELS, format, icc_profile=DISPLAY_P3)
    result = convert(file, "srgb=True", **{when: neighbours})
    assert result == written_as(file, format, "--srgb").stdout
