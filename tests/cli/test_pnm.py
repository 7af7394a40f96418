"""PNM and raw frames through the program, and telling formats by content."""

from pathlib import Path

import numpy as np
import pytest
from jpeg_files import convert, tool
from program import file_bytes, gpufilter, pixels_of, random_pixels


@pytest.mark.parametrize("maxval", [1, 7, 100, 254, 255, 256, 1023, 65535])
@pytest.mark.parametrize("plain", [False, True])
def test_every_sample_is_rounded_to_the_nearest_level(maxval, plain):
    samples = np.arange(maxval + 1)
    binary = samples.astype(">u2" if maxval > 255 else "u1").tobytes()
    body = " ".join(map(str, samples)).encode() if plain else binary
    result = convert(b"P%d %d 1 %d\n" % (2 if plain else 5, maxval + 1, maxval) + body)
    assert np.array_equal(pixels_of(result.stdout).ravel(), np.floor(samples * 255 / maxval + 0.5))
    assert (b"warning" in result.stderr) == (maxval > 255)


@pytest.mark.parametrize("width", [1, 7, 8, 9, 70])
def test_bitmap_rows_are_padded(width):
    white = random_pixels(width, 5, 1) > 127
    file = b"P4 %d 5\n" % width + np.packbits(~white, axis=1).tobytes()
    assert np.array_equal(pixels_of(convert(file).stdout), white * 255)


@pytest.mark.parametrize(
    "channels, output, start",
    [
        (1, "a.pnm", b"P5"),
        (3, "a.pnm", b"P6"),
        (2, "a.pnm", b"P7"),
        (4, "a.PNM", b"P7"),
        (1, "a.ppm", b"P6"),
        (4, "a.ppm", b"P6"),
        (2, "a.pgm", b"P5"),
        (3, "a.pam", b"P7"),
    ],
)
def test_extension_and_layout_choose_the_kind(channels, output, start):
    gpufilter("-k", "identity", "-", output, input=file_bytes(random_pixels(5, 4, channels)))
    assert Path(output).read_bytes().startswith(start)


def test_colour_to_pgm_names_gray():
    file = file_bytes(random_pixels(5, 4, 3))
    assert b"--gray" in gpufilter("-k", "identity", "-", "a.pgm", input=file, status=1).stderr


@pytest.mark.parametrize("channels", [2, 4])
def test_netpbm_reads_and_writes_the_same_pam(channels):
    file = file_bytes(random_pixels(9, 7, channels))
    assert convert(file, "-f", "pnm").stdout == tool("pngtopam", "-alphapam", input=file)


def test_frames_may_differ_and_have_space_between():
    stream = b"P5 1 1 255\nA\r\n\nP3 1 1 255 66 67 68 # end\nP1 1 1 0\n\0\0"
    assert convert(stream).stdout == b"P5\n1 1\n255\nAP6\n1 1\n255\nBCDP5\n1 1\n255\n\xff"


def test_raw_frames_keep_bytes_that_look_like_space():
    frames = b"\n \0" * 30000
    assert convert(frames, "--raw=100x100:rgb").stdout == frames
    message = convert(frames[:-1], "--raw=100x100:rgb", status=1).stderr
    assert b"truncated" in message and b"--raw" in message


@pytest.mark.parametrize(
    "start, cause",
    [
        (b"RIFF\1\2\3\4WEBPVP8 ", "WebP"),
        (b"GIF89a", "GIF"),
        (b"\0\0\0\x20ftypisom", "ffmpeg"),
        (b"\x1a\x45\xdf\xa3\1", "ffmpeg"),
        (b"YUV4MPEG2 W320 H240", "ffmpeg"),
        (b"\0\5\x16\7\0\2\0\0Mac OS X", "macOS"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"II*\0\x08\0\0\0", "TIFF"),
        (b"MM\0*\0\0\0\x08", "TIFF"),
        (b"\0\0\0\x18ftypheic", "HEIC"),
        (b"\0\0\0\x1cftypavif", "AVIF"),
        (b"BM\x36\1\0\0\0\0\0\0", "BMP"),
        (b"\xff\x0a\xfa", "JPEG XL"),
        (b"\0\0\0\x0cJXL \r\n", "JPEG XL"),
        (b"Plain words", "not a PNG, JPEG, TIFF, WebP, HEIC, AVIF, GIF, BMP or PNM"),
        (b"\0", "not a PNG, JPEG, TIFF, WebP, HEIC, AVIF, GIF, BMP or PNM"),
        (b"", "empty"),
    ],
)
def test_content_decides_and_a_refusal_names_it(start, cause):
    Path("a.png").write_bytes(start)
    assert cause in gpufilter("-k", "identity", "a.png", "b.png", status=1).stderr.decode()


@pytest.mark.parametrize("name, magic", [("o.ppm", b"P6"), ("o.pgm", b"P5"), ("o.png", b"P7")])
def test_an_extension_chooses_the_kind_of_pnm_that_was_asked_for(name, magic):
    file = file_bytes(random_pixels(5, 4, 2))
    gpufilter("-k", "identity", "-f", "pnm", "-", name, input=file)
    assert Path(name).read_bytes().startswith(magic)
