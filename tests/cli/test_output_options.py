"""JPEG for the web, --bilevel and --types."""

from pathlib import Path

import numpy as np
import pytest
from jpeg_files import cmyk_jpeg, jpeg, scene
from PIL import JpegImagePlugin
from program import (
    failure,
    file_bytes,
    files_below,
    gpufilter,
    opened,
    pixels_of,
    random_pixels,
    refusal,
    require_formats,
    write_images,
    written_as,
)

SOURCES = {
    "grey": file_bytes(scene(301, 999, 1)),
    "rgb": file_bytes(scene(301, 999)),
    "420": jpeg(scene(301, 999), quality=80),
    "cmyk": cmyk_jpeg(scene(301, 99)),
}


@pytest.mark.parametrize("option", ["--optimize", "--progressive"])
@pytest.mark.parametrize("source", SOURCES)
def test_tables_of_its_own_change_only_the_size(source, option):
    plain = written_as(SOURCES[source], "jpeg").stdout
    [output] = {written_as(SOURCES[source], "jpeg", option, f"-j{n}").stdout for n in (1, 4)}
    assert np.array_equal(pixels_of(output), pixels_of(plain))
    assert ("progressive" in opened(output).info) == (option == "--progressive")
    assert len(output) < len(plain)


@pytest.mark.parametrize("source", ["rgb", "420"])
@pytest.mark.parametrize(("number", "name"), enumerate(["444", "422", "4:2:0"]))
def test_subsampling(source, number, name):
    output = written_as(SOURCES[source], "jpeg", "-q85", f"--subsample={name}").stdout
    assert JpegImagePlugin.get_sampling(opened(output)) == number
    expected = jpeg(pixels_of(SOURCES[source]), quality=85, subsampling=number)
    assert np.array_equal(pixels_of(output), pixels_of(expected))


def test_subsampling_leaves_grey_alone_and_keeps_ink():
    grey, ink = SOURCES["grey"], SOURCES["cmyk"]
    assert written_as(grey, "jpeg", "--subsample=420").stdout == written_as(grey, "jpeg").stdout
    output = opened(written_as(ink, "jpeg", "--subsample=420", "-kgauss:9").stdout)
    assert [layer[1:3] for layer in output.layer] == [(2, 2), (1, 1), (1, 1), (2, 2)]
    expected = pixels_of(written_as(ink, "jpeg", "-kgauss:9").stdout)
    assert np.abs(np.array(output, int) - expected).mean() < 3


@pytest.mark.parametrize("name", ["out.png", "out.tif", "out.pbm", "out.pnm"])
@pytest.mark.parametrize("size", [(1, 1), (64, 3), (1003, 1100)])
def test_bilevel(name, size):
    require_formats(name[-3:])
    pixels = random_pixels(*size, 1)
    outputs = set()
    for threads in "-j1", "-j4":
        gpufilter("-kidentity", "--bilevel", threads, "-", name, input=file_bytes(pixels, "PPM"))
        outputs.add(Path(name).read_bytes())
    [image] = map(opened, outputs)
    assert image.mode == "1" and np.array_equal(image, pixels[..., 0] >= 128)
    assert name != "out.tif" or image.info["compression"] == "group4"


def test_bilevel_needs_grey_and_flattens_alpha():
    assert "--gray" in failure(SOURCES["rgb"], "--bilevel")
    assert opened(written_as(SOURCES["rgb"], "png", "--bilevel", "--gray").stdout).mode == "1"
    clear_and_opaque = np.array([[[0, 0], [0, 255]]], np.uint8)
    output = written_as(file_bytes(clear_and_opaque), "png", "--bilevel").stdout
    assert pixels_of(output).ravel().tolist() == [True, False]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("--bilevel a.png b.jpg", "PNG, TIFF or PBM"),
        ("--bilevel -f webp -d out a.png", "PNG, TIFF or PBM"),
        ("a.png b.pbm", "--bilevel"),
        ("--lossless a.png b.jpg", "WebP"),
        ("--subsample=411 a.png b.jpg", "444, 422 or 420"),
        ("--page=0 a.png b.png", "--page"),
        ("--types=tiff -d out a.png", "-r"),
        ("--types=png,psd -r -d out .", "tiff"),
        ("--types=png, -r -d out .", "tiff"),
    ],
)
def test_mistakes(arguments, advice):
    write_images("a.png")
    assert advice in refusal("-kidentity", *arguments.split())


@pytest.mark.parametrize(
    ("types", "taken"),
    [
        (None, "a.png b.jpg c.ppm d.TIF e.tiff f.webp g.pbm"),
        ("png,jpeg,pnm", "a.png b.jpg c.ppm"),
        ("TIFF,jpg", "b.jpg d.TIF e.tiff"),
        ("pnm,webp,pbm", "c.ppm f.webp g.pbm"),
        ("all", "a.png b.jpg c.ppm d.TIF e.tiff f.webp g.pbm"),
    ],
)
def test_types(types, taken):
    require_formats("tiff", "webp")
    names = ["a.png", "b.jpg", "c.ppm", "d.TIF", "e.tiff", "f.webp", "g.pbm"]
    write_images(*(f"in/{name}" for name in names))
    Path("in/g.pbm").write_bytes(b"P4 8 1 x")
    Path("in/notes.txt").touch()
    options = [f"--types={types}"] if types else []
    warnings = gpufilter("-r", *options, "-dout", "in").stderr.decode()
    assert sorted(files_below("out")) == taken.split()
    left = len(names) - len(taken.split())
    assert warnings.count("\n") == bool(left)
    assert not left or (f" {left} images" in warnings and "--types" in warnings)


def test_in_place_leaves_masters_alone_unless_they_are_asked_for():
    require_formats("tiff", "webp")
    write_images("in/a.png", "in/b.jpg", "in/c.ppm", "in/d.tif", "in/e.webp", "in/f.pbm")

    def taken(*options):
        result = gpufilter("-kbox3", "-r", "--in-place", "--dry-run", *options, "in")
        return [line[3] for line in result.stdout.decode().splitlines()], result.stderr.decode()

    names, warning = taken()
    assert names == list("abc") and "3 images" in warning and "--types=all" in warning
    assert taken("--types=all") == (list("abcdef"), "")


def test_pictures_that_cannot_be_read_are_counted():
    write_images("in/a.png", "in/b.jpg")
    others = ["c.ICO", "c.exr", "c.jp2", "c.tga", "c.CR2", "c.nef", "c.raw", "c.jxl", "c.psd"]
    for name in *others, "notes.txt", "film.mp4", "heic", "c.", "._c.heic":
        Path("in", name).touch()
    [warning] = gpufilter("-r", "-dout", "in").stderr.decode().splitlines()
    assert "in/c.CR2: warning: -r passed over 9 images" in warning and "--types" not in warning
    [warning] = gpufilter("-r", "--types=png", "-dout", "in").stderr.decode().splitlines()
    assert "10 images" in warning and "--types=all takes 1," in warning


@pytest.mark.parametrize("format", ["tiff", "webp"])
def test_a_misnamed_file_gets_the_format_of_its_name_in_a_batch(format):
    require_formats(format)
    name = f"a.{format}"
    pixels = write_images(name)[name]
    gpufilter("-kidentity", "--lossless", "-d", "out", name)
    result = opened(Path("out", name).read_bytes())
    assert result.format == format.upper() and np.array_equal(result, pixels)
