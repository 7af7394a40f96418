"""Which sample values become 0 and 255, in every format."""

from pathlib import Path

import numpy as np
import pytest
import test_png
import tiff_files as t
from jpeg_files import jpeg, scene, tool
from program import (
    check_loss,
    file_bytes,
    gpufilter,
    pixels_of,
    random_pixels,
    require_formats,
    written_as,
)

MIN_SAMPLE, MAX_SAMPLE = 280, 281


def png(samples, bits=16, **how):
    colour_type = [0, 4, 2, 6][samples.shape[2] - 1]
    return test_png.png(samples=samples, depth=bits, colour_type=colour_type, **how)


def pam(samples, maxval=65535):
    height, width, depth = samples.shape
    header = f"P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {depth}\nMAXVAL {maxval}\nENDHDR\n"
    return header.encode() + samples.astype(">u2" if maxval > 255 else "u1").tobytes()


def tiff(samples, tags=None, bits=16, order="<", **how):
    require_formats("tiff")
    alpha = {t.EXTRA_SAMPLES: None if samples.shape[2] % 2 else t.STRAIGHT}
    return t.tiff(t.page(samples, alpha | (tags or {}), bits=bits, order=order, **how), order=order)


DEEP = {
    "png": png,
    "interlaced png": lambda samples: png(samples, interlaced=True),
    "pam": pam,
    "tiff": tiff,
    "planar tiles": lambda samples: tiff(samples, order=">", planar=True, tile=(16, 16)),
}


def mapped(samples, low, high, highest=65535):
    """In whole numbers, with halves up. Alpha has the whole of its type."""
    samples = samples.astype(int)
    levels = (510 * (samples.clip(low, high) - low) + high - low) // (2 * (high - low))
    if samples.shape[2] % 2 == 0:
        levels[..., -1] = (510 * samples[..., -1] + highest) // (2 * highest)
    return levels


def read(file, *options):
    return pixels_of(written_as(file, "png", *options).stdout)


def twelve_bits(channels):
    samples = np.random.default_rng(channels).integers(4096, size=(21, 37, channels))
    samples[..., 1 if channels == 2 else 3 :] *= 16
    return samples


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("format", DEEP)
def test_twelve_bits_in_sixteen_need_a_range(format, channels):
    samples = twelve_bits(channels)
    file = DEEP[format](samples)
    Path("in").write_bytes(file)
    assert b"--range" in gpufilter("-kidentity", "in", "out.png", status=1).stderr
    assert not Path("out.png").exists()
    assert np.array_equal(read(file, "--range=full"), mapped(samples, 0, 65535))
    for low, high in (0, 4095), (1000, 1510):
        assert np.array_equal(read(file, f"--range={low},{high}"), mapped(samples, low, high))


@pytest.mark.parametrize("format", DEEP)
@pytest.mark.parametrize(("sample", "status"), [(0, 0), (1, 1), (4240, 1), (4241, 0)])
def test_only_a_nearly_black_picture_fails(format, sample, status):
    samples = np.zeros((19, 18, 3), int)
    samples[-1, -1, -1] = sample
    done = written_as(DEEP[format](samples), "png", status=status)
    assert (b"--range" in done.stderr) == bool(status)


def test_a_frame_that_is_passed_over_needs_no_range():
    samples = twelve_bits(3)
    stream = pam(samples) + pam(samples * 16)
    assert np.array_equal(read(stream, "--page=2"), mapped(samples * 16, 0, 65535))


@pytest.mark.parametrize("order", "<>")
def test_a_tiff_may_state_its_range(order):
    samples = twelve_bits(4)
    each = {MIN_SAMPLE: (t.SHORT, [80] * 4), MAX_SAMPLE: (t.SHORT, [4000] * 4)}
    for tags, low, high in ({MAX_SAMPLE: 4095}, 0, 4095), (each, 80, 4000):
        file = tiff(samples, tags, order=order)
        assert np.array_equal(read(file), mapped(samples, low, high))
        assert np.array_equal(read(file, "--range=full"), mapped(samples, 0, 65535))
        assert np.array_equal(read(file, "--range=5,999"), mapped(samples, 5, 999))
    assert read(tiff(samples[..., :1], {MAX_SAMPLE: 65535}, order=order)).max() == 16


@pytest.mark.parametrize("tags", [{MIN_SAMPLE: 0}, {MAX_SAMPLE: 0}, {MIN_SAMPLE: 9, MAX_SAMPLE: 9}])
def test_an_empty_range_is_none(tags):
    assert b"--range" in written_as(tiff(twelve_bits(1), tags), "png", status=1).stderr


def test_stretching_bytes_unasked_is_a_loss():
    pixels = random_pixels(9, 8, 3) // 4
    check_loss(tiff(pixels, {MAX_SAMPLE: 63}, bits=8), "stretched")
    assert np.array_equal(pixels_of("in"), mapped(pixels, 0, 63))
    for high in 255, 65535:
        done = written_as(tiff(pixels, {MAX_SAMPLE: high}, bits=8), "png")
        assert np.array_equal(pixels_of(done.stdout), pixels) and not done.stderr


def test_a_range_comes_before_inverting_and_after_dividing_by_alpha():
    grey = twelve_bits(1)
    white_is_zero = tiff(grey, {t.PHOTOMETRIC: t.WHITE_IS_ZERO, MAX_SAMPLE: 4095})
    assert np.array_equal(read(white_is_zero), 255 - mapped(grey, 0, 4095))
    third = np.full_like(grey, 65535 // 3)
    file = tiff(np.dstack([grey // 3, third]), {t.EXTRA_SAMPLES: t.PREMULTIPLIED})
    expected = mapped(np.dstack([grey // 3 * 3, third]), 0, 4095)
    assert np.array_equal(read(file, "--range=0,4095"), expected)


def test_a_lesser_maxval_is_a_range():
    dark = twelve_bits(1) // 32
    assert np.array_equal(read(pam(dark, 4095)), mapped(dark, 0, 4095))
    assert np.array_equal(read(pam(dark, 4095), "--range=0,127"), mapped(dark, 0, 127))


def test_shallow_samples_are_ranged_by_their_own_values():
    samples = random_pixels(9, 8, 1) // 16
    for file in png(samples, bits=4), pam(samples, 15), tiff(samples, bits=4):
        assert np.array_equal(read(file, "--range=2,12"), mapped(samples, 2, 12))


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "WEBP", "PPM"])
def test_a_range_that_is_given_applies_to_bytes(format):
    require_formats(format.lower())
    file = file_bytes(scene(channels=3 if format in ("JPEG", "PPM") else 4), format)
    assert np.array_equal(read(file, "--range=50,200"), mapped(read(file), 50, 200, 255))


def test_a_palettes_colours_are_ranged_and_not_its_indices():
    colours, indices = random_pixels(16, 1, 3)[0].astype(int), random_pixels(9, 8, 1) // 16
    tags = {t.PHOTOMETRIC: t.INDEXED, t.PALETTE: (t.SHORT, list(colours.T.ravel() * 257))}
    palette = test_png.chunk(b"PLTE", colours.astype("u1").tobytes())
    expected = mapped(colours[indices[..., 0]], 50, 200)
    for file in tiff(indices, tags, bits=4), test_png.png(palette, b"", indices, 4, 3):
        assert np.array_equal(read(file, "--range=50,200"), expected)


def test_a_jpeg_keeps_no_blocks_under_a_range():
    file, options = jpeg(quality=98, subsampling=0), ["--region=8x8+0+0", "--range=50,200"]
    result = pixels_of(written_as(file, "jpeg", *options).stdout)
    assert np.abs(result - mapped(pixels_of(file), 50, 200)).mean() < 2


def test_deep_jpeg():
    if b"-precision" not in tool("sh", "-c", "cjpeg -help 2>&1 || true"):
        pytest.skip("this cjpeg writes only 8 bits")
    samples = twelve_bits(1)
    pgm = b"P5 37 21 65535\n" + samples.astype(">u2").tobytes()
    file = tool("cjpeg", "-precision", "16", "-lossless", "1", input=pgm)
    if "needs a build" in (line := written_as(file, "png", status=1).stderr.decode()):
        pytest.skip(line)
    assert "--range" in line
    in_tiff = {t.COMPRESSION: 7, t.STRIP_OFFSETS: [file], t.STRIP_SIZES: len(file)}
    for each in file, tiff(samples, in_tiff, rows=21):
        assert np.array_equal(read(each, "--range=0,4095"), mapped(samples, 0, 4095))


@pytest.mark.parametrize("channels", [1, 4])
@pytest.mark.parametrize("kind", [*DEEP, "bytes", "flat"])
def test_auto_takes_the_least_and_greatest_sample(kind, channels):
    samples = np.random.default_rng(3).integers(70, 200, size=(37, 21, channels))
    if kind == "flat":
        assert (read(png(samples * 0 + 257 * 9), "--range=auto") == 9).all()
        return
    samples *= 1 if kind == "bytes" else 17
    file = png(samples, 8) if kind == "bytes" else DEEP[kind](samples)
    colours, highest = samples[..., :3], 255 if kind == "bytes" else 65535
    expected = mapped(samples, colours.min(), colours.max(), highest)
    assert np.array_equal(read(file, "--range=auto"), expected)


def numbers(values, **how):
    """A TIFF of an array's own type."""
    formats = t.SHORT, ["uif".index(values.dtype.kind) + 1] * values.shape[2]
    stored = values.view(f"u{values.itemsize}")
    return tiff(stored, {t.SAMPLE_FORMAT: formats}, 8 * values.itemsize, **how)


@pytest.mark.parametrize("how", [{}, {"order": ">", "planar": True, "tile": (16, 16)}], ids=len)
@pytest.mark.parametrize("kind", ["i1", "i2", "i4", "i8", "u4", "f2", "f4", "f8"])
def test_signed_deep_and_floating_point_tiff(kind, how):
    low = 0 if kind == "u4" else -100
    values = np.random.default_rng(4).integers(low, 121, size=(19, 21, 3))
    file = numbers(values.astype(kind), compression=t.DEFLATE, **how)
    assert np.array_equal(read(file, "--range=auto"), mapped(values, low, 120))
    assert np.array_equal(read(file, "--range=-20.5,1e2"), mapped(2 * values, -41, 200))
    assert b"--range=auto" in written_as(file, "png", status=1).stderr


def test_what_is_not_finite_is_no_part_of_a_range():
    file = numbers(np.array([np.nan, -np.inf, np.inf, -1, 0.5, 3], "f4").reshape(1, -1, 1))
    assert read(file, "--range=auto").ravel().tolist() == [0, 0, 255, 0, 96, 255]
    assert read(file, "--range=full").ravel().tolist() == [0, 0, 255, 0, 128, 255]


def test_each_page_has_its_own_range():
    require_formats("tiff")
    pages = (t.page(np.array([[[n], [2 * n], [5 * n]]]), bits=24, order=">") for n in (1000, 70000))
    result = written_as(t.tiff(*pages, order=">"), "pgm", "--range=auto").stdout
    assert result.count(bytes([0, 64, 255])) == 2
