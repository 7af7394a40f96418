"""pixelate and fill, and the steps that take their size from each region."""

import io
import re

import numpy as np
import pytest
from PIL import Image, ImageOps
from program import apply, gpufilter, random_pixels


def pixelated(image, side, alpha="straight"):
    result = image.copy()
    for y in range(0, image.shape[0], side):
        for x in range(0, image.shape[1], side):
            cell = image[y : y + side, x : x + side].astype(np.int64)
            mean = np.floor(cell.mean((0, 1)) + 0.5)
            if alpha == "weighted":
                weights = cell[:, :, -1:]
                colour = (cell[:, :, :-1] * weights).sum((0, 1)) / max(weights.sum(), 1)
                mean[:-1] = np.floor(colour + 0.5) if mean[-1] else 0
            result[y : y + side, x : x + side] = mean
    if alpha == "keep":
        result[:, :, -1] = image[:, :, -1]
    return result


@pytest.mark.parametrize("side", [1, 2, 7, 16, 50, 65535])
@pytest.mark.parametrize("channels", [1, 3])
def test_cells_become_their_means(side, channels):
    image = random_pixels(61, 37, channels)
    assert np.array_equal(apply(image, "-k", f"pixelate:{side}"), pixelated(image, side))


@pytest.mark.parametrize("alpha", ["weighted", "keep", "straight"])
@pytest.mark.parametrize("channels", [2, 4])
def test_alpha_is_treated_as_in_a_blur(alpha, channels):
    image = random_pixels(41, 30, channels)
    image[:10, :, -1] = 0
    image[0, 0, -1] = 9
    result = apply(image, "-k", "pixelate:5", f"--alpha={alpha}")
    assert np.array_equal(result, pixelated(image, 5, alpha))


def test_cells_are_whole_across_bands_and_threads():
    image = random_pixels(700, 1500, 3)
    for threads in "1", "5":
        assert np.array_equal(
            apply(image, "-k", "pixelate:47", "-j", threads), pixelated(image, 47)
        )


def shown(data):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_cells_start_at_the_displayed_top_left(orientation):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x112] = orientation
    Image.fromarray(random_pixels(31, 23, 3)).save(file, "PNG", exif=exif)
    result = gpufilter("-k", "pixelate:7", "-", "-", input=file.getvalue()).stdout
    assert np.array_equal(shown(result), pixelated(shown(file.getvalue()), 7))


@pytest.mark.parametrize("alpha", ["weighted", "keep", "straight"])
@pytest.mark.parametrize(
    ("step", "pixel"),
    [
        ("fill", (0, 0, 0, 255)),
        ("fill:#10A0ff", (16, 160, 255)),
        ("Fill: 10a0ff ", (16, 160, 255, 255)),
        ("fill:#10a0ff", (128,)),
        ("fill:#10a0ff", (128, 255)),
    ],
)
def test_a_fill_is_opaque_and_stays_in_its_region(step, pixel, alpha):
    image = random_pixels(40, 20, len(pixel))
    result = apply(image, "-k", step, f"--alpha={alpha}", "--region=31x5+2+3")
    image[3:8, 2:33] = pixel
    assert np.array_equal(result, image)


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (128, 128, 128), (200, 40, 90)])
def test_a_fill_in_ink_looks_like_its_colour(colour):
    file = io.BytesIO()
    Image.frombytes("CMYK", (16, 16), random_pixels(16, 16, 4).tobytes()).save(file, "JPEG")
    step = "fill:#" + bytes(colour).hex()
    result = gpufilter("-k", step, "-q", "100", "-", "-", input=file.getvalue()).stdout
    ink = np.asarray(Image.open(io.BytesIO(result))) / 255
    assert ink.shape[2] == 4
    assert np.abs(255 * (1 - ink[:, :, :3]) * (1 - ink[:, :, 3:]) - colour).max() < 3


@pytest.mark.parametrize("border", ["replicate", "wrap"])
@pytest.mark.parametrize(
    ("steps", "size"),
    [
        (["gauss:{}"], lambda side: max(4, side * 12.5 / 100)),
        (["pixelate:{}"], lambda side: max(8, int(side / 8 + 0.5))),
        (["median:3", "pixelate:{}", "gauss5"], lambda side: max(8, int(side / 8 + 0.5))),
    ],
)
def test_each_region_has_its_own_size_and_the_larger_wins(steps, size, border):
    def run(argument, *options):
        chain = [word for step in steps for word in ("-k", step.format(argument))]
        return apply(image, *chain, f"--border={border}", *options)

    image = random_pixels(400, 900, 3)
    regions = [(300, 700, 20, 100), (44, 90, 0, 0), (3, 2, 50, 50), (100, 99, 330, 850)]
    regions += [(290, 800, 100, 30), (60, 44, 90, 400)]
    expected = image.copy()
    for width, height, x, y in sorted(regions, key=lambda region: min(region[:2])):
        area = np.s_[y : y + height, x : x + width]
        expected[area] = run(size(min(width, height)))[area]
    options = ["--region={}x{}+{}+{}".format(*region) for region in regions]
    for threads in "1", "7":
        for order in options, options[::-1]:
            assert np.array_equal(run("12.5%", *order, "-j", threads), expected)


@pytest.mark.parametrize(("name", "least"), [("pixelate", 8), ("gauss", 4)])
def test_a_tiny_region_is_still_hidden(name, least):
    image, region = random_pixels(32, 32, 1), "--region=7x7+8+8"
    result = apply(image, "-k", f"{name}:20%", region)
    assert np.array_equal(result, apply(image, "-k", f"{name}:{least}", region))
    assert result[8:15, 8:15].std() < 10


def test_a_relative_size_stops_at_the_steps_limit():
    image, region = random_pixels(9, 9, 1), "--region=900000x900000+0+0"
    for name, limit in ("gauss", 682), ("pixelate", 65535):
        result = apply(image, "-k", f"{name}:1000%", region)
        assert np.array_equal(result, apply(image, "-k", f"{name}:{limit}"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-k pixelate", "from 1 to 65535"),
        ("-k pixelate:0", "from 1 to 65535"),
        ("-k pixelate:2.5", "whole side"),
        ("-k pixelate:8,8", "pixelate:N"),
        ("-k pixelate:0% --region=5x5+0+0", "above 0"),
        ("-k gauss:1001% --region=5x5+0+0", "up to 1000"),
        ("-k gauss:5%,9% --region=5x5+0+0", "gauss:P% alone"),
        ("-k gauss:5%", "there is none"),
        ("-k box3 -k fit:9 -k pixelate:5% --region=5x5+0+0", "step 3 .* after a change of size"),
        ("-k fill:red", "#RRGGBB"),
        ("-k fill:#ffff", "#RRGGBB"),
    ],
)
def test_bad_arguments_are_usage_errors(arguments, cause):
    message = gpufilter(*arguments.split(), "-", "-", input=b"", status=2).stderr.decode()
    assert re.search(cause, message), message


def test_a_relative_step_is_shown_without_regions():
    assert b"7.5% of each region's shorter side" in gpufilter("--show=gauss:7.5%").stdout
