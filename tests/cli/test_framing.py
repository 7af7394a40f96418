"""Turning, padding, flattening and overlays."""

from pathlib import Path

import numpy as np
import pytest
from jpeg_files import cmyk_jpeg, jpeg, scene
from PIL import Image, ImageOps
from program import apply, failure, file_bytes, gpufilter, opened, pixels_of, random_pixels, refusal
from test_size_metadata import PLACES, expect_tags, orientation, resolution, run, sizes, with_tags

PHOTO = scene(83, 61)
LOGO = random_pixels(20, 12, 4)
TURNS = {
    "rotate:90": lambda pixels: np.rot90(pixels, -1),
    "rotate:180": lambda pixels: pixels[::-1, ::-1],
    "rotate:270": np.rot90,
    "flip:h": lambda pixels: pixels[:, ::-1],
    "flip:v": lambda pixels: pixels[::-1],
}


def stored_as(pixels, turn):
    exif = Image.Exif()
    exif[0x112] = turn
    return file_bytes(pixels, exif=exif)


def displayed(file):
    return np.array(ImageOps.exif_transpose(opened(file)))


@pytest.mark.parametrize("turn", range(1, 9))
def test_turns_are_of_the_displayed_picture(turn):
    file = stored_as(PHOTO, turn)
    for step, turned in TURNS.items():
        assert np.array_equal(displayed(run(file, "-k", step).stdout), turned(displayed(file)))


def test_a_turn_keeps_a_palette():
    Image.fromarray(PHOTO).quantize(9).save("in.png")
    gpufilter("-krotate:90", "-kflip:h", "in.png", "out.png")
    assert np.array_equal(pixels_of("out.png"), pixels_of("in.png").swapaxes(0, 1))


@pytest.mark.parametrize(
    ("turn", "step", "size", "dots"),
    [
        (1, "rotate:90", (61, 83), (150, 300)),
        (6, "rotate:90", (83, 61), (300, 150)),
        (1, "flip:h", (83, 61), (300, 150)),
        (8, "pad:100", (100, 100), (150, 300)),
    ],
)
def test_metadata_follows(turn, step, size, dots):
    tags = sizes(83, 61) | orientation(turn) | resolution(300, 150) | PLACES
    result = run(with_tags(tags | {"JFIF:ResolutionUnit": 1}), "-k", step).stdout
    expect_tags(result, sizes(*size) | orientation(1) | resolution(*dots) | dict.fromkeys(PLACES))


@pytest.mark.parametrize(("step", "size"), [("contain:166", (166, 122)), ("contain:x20", (27, 20))])
def test_contain(step, size):
    assert np.array_equal(apply(PHOTO, "-k", step), apply(PHOTO, "-kresize:{}x{}".format(*size)))


@pytest.mark.parametrize(
    ("arguments", "size", "colour"),
    [
        ("-kpad:90x20", (90, 61), "white"),
        ("-kpad:square,gray", (83, 83), "#808080"),
        ("-kpad:100,#08f --background=black", (100, 100), "#0088ff"),
        ("-kpad:x3000 --background=#123456 -j3", (83, 3000), "#123456"),
        ("-kpad:84,transparent", (84, 84), "#00000000"),
    ],
)
def test_pad(arguments, size, colour):
    canvas = Image.new("RGBA" if "transparent" in arguments else "RGB", size, colour)
    canvas.paste(Image.fromarray(PHOTO), ((size[0] - 83) // 2, (size[1] - 61) // 2))
    assert np.array_equal(apply(PHOTO, *arguments.split()), canvas)


def test_pad_obeys_the_limit_on_pixels():
    assert "--max-pixels" in failure(file_bytes(PHOTO), "-kpad:200", "--max-pixels=9999")


def test_a_colour_makes_grey_rgb_where_the_output_can_hold_it():
    grey = jpeg(scene(40, 24, 1))
    corner = pixels_of(run(grey, "-kpad:80,#f00").stdout)[0, 0]
    assert abs(corner - np.array([255, 0, 0])).max() < 4
    for option in "--gray", "--format=pgm":
        assert pixels_of(run(grey, "-kpad:80,#f00", option).stdout)[0, 0].tolist() == [76]
    assert opened(run(grey, "-kpad:80").stdout).mode == "L"


def test_ink_is_padded_with_ink_unless_it_needs_alpha():
    file = cmyk_jpeg(scene(24, 16, 4))
    assert opened(run(file, "-kpad:999").stdout).getpixel((0, 0)) == (0, 0, 0, 0)
    result = run(file, "-kpad:999,transparent", "-fpng")
    assert opened(result.stdout).mode == "RGBA" and b"CMYK becomes RGB" in result.stderr


def test_flatten_comes_where_it_is_asked_for():
    canvas = Image.new("RGBA", (20, 12), "#08f")
    expected = np.array(Image.alpha_composite(canvas, Image.fromarray(LOGO)).convert("RGB"))
    result = apply(LOGO, "-kflatten", "-kinvert", "--background=#08f")
    assert abs(255 - result.astype(int) - expected).max() <= 1
    assert np.array_equal(apply(PHOTO, "-kflatten"), PHOTO)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("place", "corner"),
    [("", (21, 19)), (",center,9", (10, 9)), (",north,4", (10, 4)), (",SouthWest,25", (25, -6))],
)
def test_overlay(channels, place, corner):
    Path("a,b.png").write_bytes(stored_as(np.rot90(LOGO), 6))
    pixels = random_pixels(41, 31, channels, seed=1)
    layer = Image.new("RGBA", (41, 31))
    layer.paste(Image.fromarray(LOGO), corner)
    expected = Image.alpha_composite(opened(file_bytes(pixels)).convert("RGBA"), layer)
    result = apply(pixels, f"-koverlay:a,b.png{place}").astype(int)
    assert abs(result - np.array(expected)[..., : 4 - channels % 2]).max() <= 1


def test_regions_end_at_an_overlay():
    Path("logo.png").write_bytes(file_bytes(LOGO))
    result = apply(PHOTO, "--region=9x9+0+0", "-kfill", "-koverlay:logo.png")
    assert np.array_equal(
        result, apply(apply(PHOTO, "--region=9x9+0+0", "-kfill"), "-koverlay:logo.png")
    )
    assert "regions apply" in refusal("--region=9x9+0+0", "-kflip:h", "logo.png", "out.png")


def test_another_logo_is_another_job():
    Path("in.png").write_bytes(file_bytes(PHOTO))
    results = []
    for seed in 1, 1, 2:
        Path("logo.png").write_bytes(file_bytes(random_pixels(20, 12, 4, seed)))
        gpufilter("-koverlay:logo.png", "--in-place", "-n", "in.png")
        results.append(Path("in.png").read_bytes())
    assert results[0] == results[1] != results[2]


@pytest.mark.parametrize("arguments", [["--in-place", "-n", "-r", "shop"], ["-dshop", "logo.png"]])
def test_an_overlay_is_not_written_over(arguments):
    Path("shop").mkdir()
    for name in "logo.png", "shop/logo.png", "shop/photo.png":
        Path(name).write_bytes(file_bytes(LOGO))
    assert "the overlay" in refusal("-koverlay:shop/logo.png,north,2", *arguments)


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        ("rotate:45", "rotate:90"),
        ("flip", "flip:h"),
        ("contain:0", "contain:800x600"),
        ("pad:50%", "pad:square"),
        ("pad:9,pink", "#RRGGBB"),
        ("flatten:white", "background"),
        ("overlay", "overlay:logo.png"),
        ("overlay:logo.png,top", "compass point"),
        ("overlay:none.png", "No such file"),
        ("overlay:cut.png", "truncated"),
    ],
)
def test_refusals(step, advice):
    Path("logo.png").write_bytes(file_bytes(LOGO))
    Path("cut.png").write_bytes(file_bytes(LOGO)[:300])
    assert advice in refusal("-k", step, "logo.png", "out.png")


def test_grey_raw_frames_stay_grey_under_a_coloured_pad():
    result = gpufilter("--raw=1x1:gray", "-kpad:3x1,#f00", "-", "-", input=b"ab")
    assert result.stdout == bytes([76, 97, 76, 76, 98, 76])


def test_ink_that_a_step_turns_to_light_does_not_replace_its_input():
    file = cmyk_jpeg(scene(24, 16, 4))
    Path("a.jpg").write_bytes(file)
    result = gpufilter("-kpad:30,transparent", "--in-place", "a.jpg", status=1)
    assert b"not replaced, since CMYK becomes RGB" in result.stderr
    assert Path("a.jpg").read_bytes() == file
