"""TIFF's pixels and pages, in and out."""

import io
import itertools
import os
import random
import re
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tiff_files as t
from jpeg_files import scene, tool
from PIL import Image, ImageSequence
from program import (
    check_loss,
    environment,
    failure,
    file_bytes,
    gpufilter,
    opened,
    pixels_of,
    random_pixels,
    require_formats,
    written_as,
)
from tiff_files import page, tiff

SMALL = random_pixels(21, 13, 3)


@pytest.fixture(autouse=True)
def needs_libtiff():
    require_formats("tiff")


def read(file, *options):
    return pixels_of(written_as(file, "png", *options).stdout)


def pages_of(file):
    return [np.atleast_3d(each) for each in ImageSequence.Iterator(Image.open(io.BytesIO(file)))]


def same_pages(file, expected):
    return [each.tolist() for each in pages_of(file)] == [each.tolist() for each in expected]


def to_8_bits(samples, bits):
    return np.floor(samples * 255.0 / (2**bits - 1) + 0.5)


@pytest.mark.parametrize("bits", range(1, 17))
def test_any_depth_in_any_layout(bits):
    dice, files, expected = random.Random(bits), {}, {}
    layouts = itertools.product([1, 2, 3, 4], [False, True], [None, (16, 32)])
    for number, (count, planar, tile) in enumerate(layouts):
        size = dice.randint(1, 50), dice.randint(1, 50), count
        samples = np.random.default_rng(number).integers(2**bits, size=size)
        order, compression = dice.choice("<>"), dice.choice([t.PLAIN, t.DEFLATE, t.PACKBITS])
        predicts = compression == t.DEFLATE and bits in (8, 16) and dice.random() < 0.7
        tags = {t.EXTRA_SAMPLES: t.STRAIGHT if count % 2 == 0 else None}
        expected[number] = to_8_bits(samples, bits)
        if count < 3 and dice.random() < 0.5:
            tags[t.PHOTOMETRIC] = t.WHITE_IS_ZERO
            expected[number][..., 0] = 255 - expected[number][..., 0]
        layout = {"planar": planar, "tile": tile, "compression": compression, "predicts": predicts}
        tags = page(samples, tags, bits=bits, order=order, **layout)
        files[f"{number}.tif"] = tiff(tags, order=order, big=dice.random() < 0.5)
    for name, file in files.items():
        Path(name).write_bytes(file)
    warnings = gpufilter("-kidentity", "-fpng", "-dout", *files).stderr
    assert warnings.count(b"\n") == warnings.count(b"rounded") == len(files) * (bits > 8)
    for number, pixels in expected.items():
        assert np.array_equal(pixels_of(f"out/{number}.png"), pixels), number


@pytest.mark.parametrize("compression", [t.PLAIN, t.DEFLATE, t.PACKBITS])
@pytest.mark.parametrize("planar", [False, True])
def test_tall_strips_are_read_in_parts(compression, planar):
    pixels = random_pixels(1100, 1300, 3) // 128
    file = tiff(page(pixels, rows=1000, planar=planar, compression=compression))
    assert np.array_equal(pixels_of(written_as(file, "pnm").stdout), pixels)


@pytest.mark.parametrize(("bits", "widening"), [(1, 257), (4, 256), (8, 257), (8, 1), (12, 257)])
def test_a_palette(bits, widening):
    colours = random_pixels(2**bits, 1, 3)[0].astype(int)
    indices = np.random.default_rng(0).integers(2**bits, size=(9, 11, 1))
    tags = {t.PHOTOMETRIC: t.INDEXED, t.PALETTE: (t.SHORT, list(colours.T.ravel() * widening))}
    done = written_as(tiff(page(indices, tags, bits=bits)), "png")
    assert np.array_equal(pixels_of(done.stdout), colours[indices[..., 0]])
    assert not done.stderr


@pytest.mark.parametrize("bits", [8, 16])
def test_premultiplied_alpha_becomes_straight(bits):
    pixels = random_pixels(40, 30, 4)
    pixels[0, 0] = 0
    alpha = pixels[..., 3:].astype(float) * (2**bits - 1) / 255
    stored = np.dstack([np.round(pixels[..., :3] * alpha / 255), alpha])
    file = tiff(page(stored, {t.EXTRA_SAMPLES: t.PREMULTIPLIED}, bits=bits))
    result = opened(written_as(file, "tiff").stdout)
    assert result.tag_v2[t.EXTRA_SAMPLES] == (t.STRAIGHT,)
    error = np.abs(np.asarray(result).astype(int) - pixels)
    assert (error * alpha <= 128 + alpha / 2).all()


def test_an_extra_sample_is_alpha_only_if_it_says_so():
    samples = random_pixels(9, 8, 5)
    four = samples[..., :4]
    unspecified = tiff(page(four, {t.EXTRA_SAMPLES: t.UNSPECIFIED}))
    assert np.array_equal(read(unspecified), samples[..., :3])
    check_loss(unspecified, "extra samples")
    assert np.array_equal(read(tiff(page(four))), four)  # as OpenCV writes RGBA
    for planar in False, True:
        tags = {t.EXTRA_SAMPLES: (t.SHORT, [t.UNSPECIFIED, t.STRAIGHT])}
        file = tiff(page(samples, tags, planar=planar))
        assert np.array_equal(read(file), samples[..., [0, 1, 2, 4]])


def test_cmyk_stays_ink():
    samples = random_pixels(9, 8, 5)
    ink = samples[..., :4]
    result = opened(written_as(tiff(page(ink, {t.PHOTOMETRIC: t.CMYK})), "tiff").stdout)
    assert result.mode == "CMYK" and np.array_equal(result, ink)
    file = tiff(page(samples, {t.PHOTOMETRIC: t.CMYK, t.EXTRA_SAMPLES: t.STRAIGHT}))
    check_loss(file, "flattened")
    assert np.array_equal(pixels_of("in"), np.round(ink / 255 * samples[..., 4:]))


@pytest.mark.parametrize("sampling", [(1, 1), (2, 1), (2, 2), (4, 2)])
def test_ycbcr(sampling):
    across, down = sampling
    ycbcr = np.array(Image.fromarray(random_pixels(24, 12, 3)).convert("YCbCr"))
    chroma = ycbcr[::down, ::across, 1:].copy()
    ycbcr[..., 1:] = chroma.repeat(down, axis=0).repeat(across, axis=1)
    lumas = ycbcr[..., 0].reshape(12 // down, down, -1, across).swapaxes(1, 2)
    blocks = np.dstack([lumas.reshape(*chroma.shape[:2], -1), chroma])
    tags = page(ycbcr[:11, :23] if across * down > 2 else ycbcr, rows=12)
    tags |= {t.STRIP_OFFSETS: [blocks.tobytes()], t.STRIP_SIZES: blocks.size}
    result = read(tiff(tags | {t.PHOTOMETRIC: t.YCBCR, 530: (t.SHORT, sampling)}))
    expected = np.array(Image.fromarray(ycbcr, "YCbCr").convert("RGB"), int)
    assert np.abs(expected[: tags[t.HEIGHT], : tags[t.WIDTH]] - result).max() <= 2


@pytest.mark.parametrize(
    "options",
    [
        "-c lzw:2 -B",
        "-c zip:2 -f lsb2msb",
        "-c zip:2 -t -w 32 -l 48 -8",
        "-c lzw -p separate -t",
        "-c none -f lsb2msb",
        "-c zstd",
        "-c lzma",
        "-c jpeg:95 -r 16",
        "-c jpeg:r:95 -t",
    ],
)
def test_what_tiffcp_writes(options):
    pixels = scene(150, 90)
    Path("in.tif").write_bytes(tiff(page(pixels)))
    tool("tiffcp", *options.split(), "in.tif", "copy.tif")
    file = Path("copy.tif").read_bytes()
    done = written_as(file, "png")
    assert not done.stderr
    assert np.array_equal(pixels_of(done.stdout), pixels_of(file) if "jpeg" in options else pixels)


@pytest.mark.parametrize("compression", ["group3", "group4", "tiff_ccitt"])
def test_faxes(compression):
    white = scene(150, 90, 1) > 127
    assert np.array_equal(read(file_bytes(white, "TIFF", compression=compression)), white * 255)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("level", [[], ["-z0"], ["-z2"]], ids=str)
def test_output_is_deflate_whatever_the_threads(channels, level):
    pixels = np.tile(random_pixels(250, 300, channels) // 64 * 85, (8 // channels, 3, 1))
    file = tiff(page(pixels, {t.EXTRA_SAMPLES: None if channels % 2 else t.STRAIGHT}))
    [output] = {written_as(file, "tiff", *level, f"-j{threads}").stdout for threads in (1, 5)}
    tags = opened(output).tag_v2
    assert (tags[t.COMPRESSION], tags[t.PREDICTOR]) == (t.DEFLATE, 2)
    assert len(tags[t.STRIP_OFFSETS]) > 1
    assert np.array_equal(pixels_of(output), pixels)


def test_libtiff_finds_no_fault_with_an_output():
    pages = page(random_pixels(9, 9, 4), {t.DESCRIPTION: "odd"}), page(SMALL[..., :1])
    Path("out.tif").write_bytes(written_as(tiff(*pages), "tiff").stdout)
    assert tool("tiffinfo", "out.tif").count(b"Predictor") == 2
    assert not subprocess.run(["tiffinfo", "-D", "out.tif"], capture_output=True).stderr


def test_pages_keep_their_own_size_layout_and_resolution():
    images = [random_pixels(50, 400, 3), random_pixels(7, 9, 1), random_pixels(300, 20, 3)]
    dpi = [{282: (t.RATIONAL, [n, 1]), 283: (t.RATIONAL, [n, 2])} for n in (300, 72, 1200)]
    Path("in.tif").write_bytes(tiff(*map(page, images, dpi)))
    assert not gpufilter("-kidentity", "-j4", "--in-place", "in.tif").stderr
    file = Path("in.tif").read_bytes()
    assert same_pages(file, images)
    found = [each.info["dpi"] for each in ImageSequence.Iterator(Image.open("in.tif"))]
    assert found == [(300, 150), (72, 36), (1200, 600)]
    stream = written_as(file, "pnm").stdout
    assert stream == b"".join(file_bytes(image, "PPM") for image in images)
    assert same_pages(written_as(stream, "tiff").stdout, images)


@pytest.mark.parametrize("output", ["out.png", "out.jpg", "out.webp"])
def test_several_pages_cannot_be_one_picture(output):
    file = tiff(page(SMALL), page(SMALL))
    assert "--page=N" in failure(file, output=output)
    assert not written_as(file, Path(output).suffix[1:], status=1).stdout


def test_choosing_a_page():
    images = [random_pixels(5, 5, 3, seed) for seed in range(3)]
    file = tiff(*map(page, images))
    for source in file, written_as(file, "pnm").stdout:
        assert [read(source, f"--page={n}").tolist() for n in (1, 2, 3)] == np.array(
            images
        ).tolist()
        assert "no page 4, only 3" in failure(source, "--page=4")
        for number in 1, 3:
            Path("in").write_bytes(source)
            arguments = "-kidentity", f"--page={number}", "--in-place", "in"
            assert b"other pages" in gpufilter(*arguments, status=1).stderr
            assert Path("in").read_bytes() == source
            gpufilter(*arguments, "--force")
            assert same_pages(Path("in").read_bytes(), [images[number - 1]])


def test_reduced_copies_are_dropped():
    reduced = page(SMALL[::2, ::2], {t.SUBFILE_TYPE: 1})
    files = [
        tiff(reduced, page(SMALL), reduced),
        tiff(page(SMALL, {t.SUB_IFDS: reduced})),
        tiff(reduced, page(SMALL, {t.SUBFILE_TYPE: 1})),  # as ImageMagick marks a pyramid
    ]
    for file in files:
        done = written_as(file, "tiff")
        assert (done.stdout, done.stderr) == (written_as(tiff(page(SMALL)), "tiff").stdout, b"")


def test_pictures_that_are_not_pages_are_a_loss():
    check_loss(tiff(page(SMALL, {t.SUB_IFDS: page(SMALL)})), "SubIFDs")
    mask = page(SMALL[..., :1] & 1, {t.SUBFILE_TYPE: 4, t.PHOTOMETRIC: 4}, bits=1)
    check_loss(tiff(page(SMALL), mask), "masks")
    check_loss(tiff(page(SMALL, {37724: b"Adobe Photoshop"})), "layers", "--strip")
    stack = {t.DESCRIPTION: "ImageJ=1.54\nimages=900\n"}
    check_loss(tiff(page(SMALL, stack)), "further images", "--strip")
    check_loss(tiff(page(SMALL), page(SMALL.astype(int) * 257, bits=16)), "rounded")


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({t.SAMPLE_FORMAT: (t.SHORT, [2] * 3)}, "signed"),
        ({t.SAMPLE_FORMAT: (t.SHORT, [3] * 3), t.BITS: (t.SHORT, [32] * 3)}, "floating-point"),
        ({t.BITS: (t.SHORT, [32] * 3)}, "32 bits"),
        ({t.PHOTOMETRIC: 10}, "Lab"),
        ({t.PHOTOMETRIC: t.CMYK}, "inks"),
        ({t.COMPRESSION: 33003}, "33003"),
        ({50706: (t.BYTE, [1, 4, 0, 0])}, "raw"),
        ({t.SUBFILE_TYPE: 1, 271: "Nikon", t.SUB_IFDS: page(SMALL)}, "raw"),
        ({t.WIDTH: 1_000_001}, "limit"),
        ({t.WIDTH: 900_000, t.HEIGHT: 900_000}, "--max-pixels"),
        ({t.WIDTH: 0}, "TIFF"),
        ({t.HEIGHT: 5000}, "corrupt"),
        ({t.PREDICTOR: 2, t.BITS: (t.SHORT, [4] * 3)}, "cannot read"),
        ({t.BITS: (t.SHORT, [5, 6, 5])}, "cannot read"),
        ({t.STRIP_OFFSETS: None}, "corrupt"),
        ({t.STRIP_OFFSETS: (t.LONG, [8, 1 << 30])}, "truncated"),
        ({t.TILE_WIDTH: 1 << 16, t.TILE_HEIGHT: 1 << 14}, "do not suit"),
        ({t.SAMPLES: 60000, t.BITS: 16, t.WIDTH: 900_000}, "--max-pixels"),
    ],
)
def test_a_refusal_names_its_cause(tags, cause):
    assert cause in failure(tiff(page(SMALL, tags, compression=t.DEFLATE)))


def test_limits_are_checked_before_the_first_page_is_read():
    huge = page(SMALL, {t.WIDTH: 900_000, t.HEIGHT: 900_000})
    assert not written_as(tiff(page(SMALL), huge), "pnm", status=1).stdout
    assert np.array_equal(read(tiff(page(SMALL), huge), "--page=1"), SMALL)
    empty = b"".join(struct.pack("<HI", 0, 8 + 6 * n) for n in range(1, 65537))
    assert "65535 pages" in failure(b"II*\0\x08\0\0\0" + empty + bytes(6), output="out.tif")


@pytest.mark.parametrize("writer", ["ours", "directory last", "directory first"])
def test_files_back_to_back_are_a_loss(writer):
    exif = {0x9003 + number: "a date" for number in range(9)}
    file = tiff(page(SMALL, {t.DESCRIPTION: "a text", 0x8769: exif}))
    if writer != "directory last":
        file = written_as(file, "tiff").stdout if writer == "ours" else file_bytes(SMALL, "TIFF")
    check_loss(file + file, "further TIFFs")
    assert not written_as(file + bytes(99), "tiff").stderr


def test_pages_in_a_loop():
    file = tiff(page(SMALL), page(SMALL), page(SMALL))
    assert "loop" in failure(file[:-4] + file[4:8], output="out.tif")


@pytest.mark.parametrize("writer", ["ours", "directory last", "directory first"])
def test_every_cut_fails_unless_the_pages_before_it_are_whole(writer):
    images = [SMALL[:5]] if writer == "directory first" else [SMALL[:3, :3], SMALL[:2, :2]]
    file = tiff(*(page(each, {t.DESCRIPTION: "a text"}) for each in images))
    if writer != "directory last":
        file = written_as(file, "tiff").stdout if writer == "ours" else file_bytes(*images, "TIFF")
    names = [f"{size}.tif" for size in range(len(file))]
    for size, name in enumerate(names):
        Path(name).write_bytes(file[:size])
    lines = gpufilter("-kidentity", "-dout", *names, status=1).stderr.decode().splitlines()
    said = dict(line.split(": ", 2)[1:] for line in lines)
    assert len(said) == len(lines)
    for name in names:
        if not Path("out", name).exists():
            assert "warning" not in said[name]
            continue
        pages = pages_of(Path("out", name).read_bytes())
        assert same_pages(Path("out", name).read_bytes(), images[: len(pages)])
        assert len(pages) == len(images) or "warning" in said[name]
    # Only a cut in a link, right behind it, or in the last value's padding.
    assert len(list(Path().glob("out/*"))) <= {"ours": 6, "directory last": 9}.get(writer, 0)


@pytest.mark.parametrize("compression", ["tiff_adobe_deflate", "tiff_lzw", "jpeg", "group4"])
def test_damaged_data_fails(compression):
    pixels = scene(150, 90, 1) > 127 if compression == "group4" else scene(150, 90)
    file = bytearray(file_bytes(pixels, "TIFF", compression=compression))
    tags = opened(file).tag_v2
    end = tags[t.STRIP_OFFSETS][0] + tags[t.STRIP_SIZES][0]
    size = 1 if "deflate" in compression else tags[t.STRIP_SIZES][0] // 2
    file[end - size : end] = b"\xff\xd9"[:size].ljust(size, b"\0")
    assert re.search("corrupt TIFF|TIFF: .*corrupt JPEG", failure(file))


def test_a_bigtiff_is_read_past_4_gb():
    far, file = 5 << 30, tiff(page(SMALL, {t.STRIP_OFFSETS: (t.LONG, [1])}, rows=13), big=True)
    near = struct.pack("<HHQQ", t.STRIP_OFFSETS, t.LONG, 1, 1)
    with open("in.tif", "wb") as sparse:
        sparse.write(file.replace(near, struct.pack("<HHQQ", t.STRIP_OFFSETS, 16, 1, far)))
        sparse.seek(far)
        sparse.write(SMALL.tobytes())
    gpufilter("-kidentity", "in.tif", "out.png")
    os.remove("in.tif")
    assert np.array_equal(pixels_of("out.png"), SMALL)


def test_a_long_pipe_waits_in_a_temporary_file():
    pixels = np.tile(random_pixels(3000, 100, 3), (20, 1, 1))
    file, arguments = tiff(page(pixels, rows=100)), ["-kidentity", "-z0", "-", "-"]
    Path("scratch").mkdir()
    output = gpufilter(*arguments, input=file, env=environment(TMPDIR="scratch")).stdout
    assert np.array_equal(pixels_of(output), pixels)
    assert not os.listdir("scratch")
    failed = gpufilter(*arguments, input=file, env=environment(TMPDIR="absent"), status=1)
    assert b"TMPDIR" in failed.stderr and not failed.stdout


def test_standard_input_may_be_the_rest_of_a_file():
    Path("in").write_bytes(b"header" + tiff(page(SMALL)))
    with open("in", "rb", buffering=0) as rest:
        rest.seek(6)
        assert np.array_equal(
            pixels_of(gpufilter("-kidentity", "-", "-", stdin=rest).stdout), SMALL
        )


def test_resuming_warns_of_an_output_that_is_cut():
    Path("in.tif").write_bytes(tiff(page(SMALL)))
    arguments = "-kidentity", "-n", "in.tif", "out.tif"
    assert not gpufilter(*arguments).stderr + gpufilter(*arguments).stderr
    os.truncate("out.tif", 500)
    assert b"cut short" in gpufilter(*arguments).stderr
