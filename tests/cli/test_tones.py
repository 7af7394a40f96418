"""Tables, statistics and hats, against Pillow and their definitions."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from gpu_programs import has_gpu
from jpeg_files import cmyk_jpeg, scene
from PIL import Image, ImageOps
from program import (
    apply,
    failure,
    file_bytes,
    gpufilter,
    opened,
    peak_memory,
    pixels_of,
    random_pixels,
    refusal,
    require_formats,
)

DULL = scene(131, 77) // 2 + 40
RAMP = np.arange(256, dtype=np.uint8).reshape(1, 256, 1)


def rounded(values):
    return np.floor(np.clip(values, 0, 255) + 0.5 + 1e-9)


def luma(pixels):
    return np.array(Image.fromarray(pixels).convert("L")).astype(int)


def steps(*texts):
    return [f"-k{text}" for text in texts]


def one_by_one(pixels, *texts):
    for text in texts:
        pixels = apply(pixels, "-k", text)
    return pixels


@pytest.mark.parametrize(
    ("step", "curve"),
    [
        ("invert", lambda p: 255 - p),
        ("levels:10,240", lambda p: 255 * (p - 10) / 230),
        ("levels:30.5,200,0.7", lambda p: 255 * ((p - 30.5) / 169.5).clip(0, 1) ** (1 / 0.7)),
        ("gamma:2.2", lambda p: 255 * (p / 255) ** (1 / 2.2)),
        ("contrast:1.1", lambda p: 128 + 1.1 * (p - 128)),
        ("threshold:99.5", lambda p: 255 * (p > 99.5)),
    ],
)
def test_tables(step, curve):
    assert np.array_equal(apply(RAMP, "-k", step), rounded(curve(RAMP.astype(float))))


def test_autocontrast_rounds_as_pillow_does_for_each_frame_of_a_stream():
    dice = np.random.default_rng(1)
    frames = [RAMP.clip(*sorted(dice.integers(256, size=2))).astype(np.uint8) for _ in range(600)]
    arguments = "-kautocontrast", "--raw=256x1:gray", "-", "-"
    result = gpufilter(*arguments, input=b"".join(frame.tobytes() for frame in frames)).stdout
    expected = (ImageOps.autocontrast(Image.fromarray(frame[..., 0])) for frame in frames)
    assert result == b"".join(image.tobytes() for image in expected)


@pytest.mark.parametrize("cut", [1, 12.5, 49.9])
def test_autocontrast_cuts_luma(cut):
    expected = ImageOps.autocontrast(Image.fromarray(DULL), cut, preserve_tone=True)
    assert np.array_equal(apply(DULL, f"-kautocontrast:{cut}"), expected)


@pytest.mark.parametrize("pixels", [DULL, DULL[:9, :9], DULL[:20, :25], DULL * 0 + 77], ids=len)
def test_equalize(pixels):
    assert np.array_equal(apply(pixels, "-kequalize"), ImageOps.equalize(Image.fromarray(pixels)))


def otsu(plane):
    def variance(level):
        dark, light = plane[plane <= level], plane[plane > level]
        if not dark.size or not light.size:
            return 0
        apart = Fraction(int(dark.sum()), dark.size) - Fraction(int(light.sum()), light.size)
        return dark.size * light.size * apart**2

    return 255 * (plane > max(range(256), key=variance))


@pytest.mark.parametrize("pixels", [DULL, random_pixels(40, 30, 3), DULL[:5] * 0 + 9], ids=len)
def test_otsu_takes_each_colour(pixels):
    expected = np.dstack([otsu(pixels[..., c]) for c in range(3)])
    assert np.array_equal(apply(pixels, "-kthreshold:otsu"), expected)


def clahe(plane, clip, tiles):
    """Unrounded, and with exact weights."""
    spare = any(side % tiles for side in plane.shape)
    height, width = (side // tiles + spare for side in plane.shape)
    margins = (0, height * tiles - plane.shape[0]), (0, width * tiles - plane.shape[1])
    padded = np.pad(plane, margins, "reflect").reshape(tiles, height, tiles, width)
    tables = np.empty((tiles, tiles, 256))
    for row, column in np.ndindex(tiles, tiles):
        counts = np.bincount(padded[row, :, column].ravel(), minlength=256)
        if clip:
            counts = counts.clip(0, max(int(clip * height * width / 256), 1))
            each, rest = divmod(height * width - counts.sum(), 256)
            counts += each
            counts[:: 256 // max(rest, 1)][:rest] += 1
        scale = np.float32(255) / np.float32(height * width)
        tables[row, column] = np.rint(counts.cumsum().astype(np.float32) * scale)
    y, x = (np.indices(plane.shape).T / (height, width) - 0.5).clip(0, tiles - 1).T
    return sum(
        tables[row, column][plane] * (1 - abs(y - row)).clip(0) * (1 - abs(x - column)).clip(0)
        for row, column in np.ndindex(tiles, tiles)
    )


@pytest.mark.parametrize(
    ("step", "clip", "tiles", "size"),
    [
        ("clahe", 2, 8, (131, 77)),
        ("clahe:4", 4, 8, (128, 72)),
        ("clahe:0,3", 0, 3, (129, 77)),
        ("clahe:40,1", 40, 1, (50, 40)),
        ("clahe", 2, 8, (3, 10)),
    ],
)
def test_clahe_adds_the_change_in_luma(step, clip, tiles, size):
    pixels = DULL[: size[1], : size[0]]
    change = clahe(luma(pixels), clip, tiles) - luma(pixels)
    assert abs(apply(pixels, "-k", step) - (pixels + change[..., None]).clip(0, 255)).max() < 1


@pytest.mark.parametrize("orientation", range(2, 9))
def test_clahe_lays_its_tiles_on_the_displayed_picture(orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    file = file_bytes(DULL, exif=exif)
    result = opened(gpufilter("-kclahe:3,5", "-", "-", input=file).stdout)
    upright = np.array(ImageOps.exif_transpose(opened(file)))
    assert np.array_equal(ImageOps.exif_transpose(result), apply(upright, "-kclahe:3,5"))


@pytest.mark.parametrize("border", ["replicate", "reflect", "wrap", "constant:140"])
@pytest.mark.parametrize(
    ("hat", "passes", "sign"), [("tophat", "open", 1), ("blackhat", "close", -1)]
)
def test_hats(hat, passes, sign, border):
    pixels = random_pixels(300, 700, 3)
    passed = apply(pixels, f"-k{passes}:5,9", "-b", border).astype(int)
    expected = (sign * (pixels - passed)).clip(0)
    assert np.array_equal(apply(pixels, f"-k{hat}:5,9", "-b", border, "-j3"), expected)


@pytest.mark.parametrize(
    "step", ["invert", "autocontrast:3", "equalize", "threshold:otsu", "clahe", "tophat:3"]
)
def test_alpha_is_copied_and_light_is_as_stored(step):
    alpha = random_pixels(131, 77, 1)
    result = apply(np.dstack([DULL, alpha]), "-k", step, "--alpha=straight", "--linear")
    assert np.array_equal(result, np.dstack([apply(DULL, "-k", step), alpha]))


@pytest.mark.parametrize(
    "chain",
    [
        ("gamma:2", "invert", "threshold:99"),
        ("equalize", "invert", "fit:200"),
        ("gauss:2", "autocontrast", "crop:300x200+9+500"),
        ("fit:500", "clahe", "invert", "threshold:otsu", "dilate:3"),
        ("rotate:90", "autocontrast:1", "flip:v"),
    ],
    ids="+".join,
)
def test_a_step_sees_the_whole_picture_as_it_reaches_it(chain):
    tall = np.tile(DULL, (10, 3, 1))
    tall[-9:] = 3
    assert np.array_equal(apply(tall, *steps(*chain), "-j5"), one_by_one(tall, *chain))


def test_a_region_takes_the_whole_pictures_statistic_and_no_later_table():
    expected = DULL.copy()
    expected[5:25, 10:40] = apply(DULL, "-kequalize")[5:25, 10:40]
    result = apply(DULL, "--region=30x20+10+5", *steps("equalize", "fit:999", "invert"))
    assert np.array_equal(result, 255 - expected)


def test_only_a_statistic_holds_the_picture():
    side = 5000
    Path("in.pgm").write_bytes(b"P5 %d %d 255 " % (side, side) + bytes(side * side))
    flat = peak_memory(*steps("invert", "tophat:5", "flip:h", "pad:5100"), "-j1", "in.pgm", "a.pgm")
    held = peak_memory(*steps("invert", "equalize"), "-j1", "in.pgm", "b.pgm")
    assert side * side / 2 < held - flat < 2 * side * side


@pytest.mark.parametrize("step", ["invert", "clahe", "tophat:3"])
def test_ink_has_no_tones(step):
    file = cmyk_jpeg(scene(24, 16, 4))
    assert "CMYK" in failure(file, "-k", step, output="out.jpg")
    gpufilter("-k", step, "in", "out.png")
    assert pixels_of("out.png").shape[2] == 3


def test_black_and_white_stay_so():
    Path("in.pbm").write_bytes(b"P1 2 1 0 1")
    gpufilter(*steps("invert", "rotate:90", "pad:1x3", "equalize"), "in.pbm", "out.pbm")
    assert pixels_of("out.pbm").ravel().tolist() == [0, 1, 1]
    refusal("-kcontrast:0.5", "in.pbm", "grey.pbm")


@pytest.mark.parametrize(
    "step",
    [
        *("invert:1", "levels:9", "levels:9,9", "levels:0,256", "levels:0,9,0", "gamma", "gamma:0"),
        *("contrast", "contrast:-1", "autocontrast:50", "autocontrast:1%", "equalize:2"),
        *("clahe:-1", "clahe:2,65", "clahe:2,8x8", "threshold:ots", "tophat:4"),
    ],
)
def test_a_bad_argument_shows_the_spelling(step):
    assert f"write {step.partition(':')[0]}" in refusal("-k", step, "in.png", "out.png")


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_cells_are_found_however_they_are_stored_and_lit(device):
    require_formats("tiff")
    if device == "gpu" and not has_gpu():
        pytest.skip("needs a GPU")
    y, x = np.mgrid[:120, :160]
    cells = (x % 40 - 20) ** 2 + (y % 40 - 20) ** 2 < 64
    light = x / 160 + cells * 0.5 + np.random.default_rng(0).uniform(0, 0.02, cells.shape)
    kinds = {
        "float": np.float32(light * 1e-3),
        "signed": np.int32(light * 9e4 - 7e4),
        "deep": np.uint16(light * 2000),
    }
    Path("cells").mkdir()
    for name, samples in kinds.items():
        Image.fromarray(samples).save(f"cells/{name}.tif")
    job = "--range=auto", "-k", "tophat:31", "-k", "threshold:otsu", "--bilevel"
    gpufilter(*job, f"--device={device}", "-r", "-d", "masks", "cells")
    for name in kinds:
        mask = Image.open(f"masks/{name}.tif")
        assert mask.mode == "1" and np.array_equal(mask, cells)
