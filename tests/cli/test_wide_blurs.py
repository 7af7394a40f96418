"""Wide boxes and Gaussians, on the patterns that are worst for them."""

import model
import numpy as np
import pytest
from model import Picture
from program import apply, file_bytes, gpufilter, random_pixels

BORDERS = ["replicate", "reflect", "reflect101", "wrap", "constant:200", "transparent"]
# FILTER: (the model, its modifiers)
WIDE = {
    "gauss:18.5": (model.gauss(18.5), {}),
    "gauss:22.2,65": (model.gauss(22.2, 65), {}),
    "gauss:20": (model.gauss(20), {}),
    "gauss:41.3": (model.gauss(41.3), {}),
    "gauss:200": (model.gauss(200), {}),
    "gauss:70,1.5": (model.gauss(70, 1.5), {}),
    "gauss:0,33": (model.gauss(0, 33), {}),
    "unsharp:50,2": (model.unsharp(50, 2), {}),
    "dog:1,60,scale=2,bias=128": (model.dog(1, 60), {"scale": 2, "bias": 128}),
    "dog:45,90,abs": (model.dog(45, 90), {"absolute": True}),
    "box:51": (model.box(51, 51), {}),
    "box:100,2": (model.box(100, 2), {}),
    "box:3855,1": (model.box(3855, 1), {}),
    "box:3000,4097": (model.box(3000, 4097), {}),
    "box:64,scale=-3,bias=500": (model.box(64, 64), {"scale": -3, "bias": 500}),
}


def error_of(picture, text, filter, **modifiers):
    result = apply(picture.pixels, *picture.options, "-k", text)
    return result - picture.levels(picture.result(filter, **modifiers))


def patchwork(channels):
    """Noise, stripes and blocks, side by side."""
    pixels = random_pixels(150, 110, channels)
    pixels[:50, :70] = 255 * (np.arange(70) % 2)[:, None]
    pixels[60:, 40:120] = 255 * (np.arange(channels) != 1)
    pixels[:, 135:] = 0
    return pixels


@pytest.mark.parametrize("text", WIDE)
def test_each_is_within_a_level_at_every_border(text):
    filter, modifiers = WIDE[text]
    for index, border in enumerate(BORDERS):
        picture = Picture(patchwork(4 - index % 4), border, "straight")
        assert abs(error_of(picture, text, filter, **modifiers)).max() < 0.75, border


@pytest.mark.parametrize("text", ["gauss:25", "box:75"])
@pytest.mark.parametrize("alpha", ["weighted", "keep"])
@pytest.mark.parametrize("linear", [False, True])
def test_alpha_and_linear_light(text, alpha, linear):
    filter = model.gauss(25) if text == "gauss:25" else model.box(75, 75)
    for channels in 2, 4:
        picture = Picture(patchwork(channels), "reflect", alpha, linear)
        assert abs(error_of(picture, text, filter)).max() <= 1


@pytest.mark.parametrize(
    ("sigma", "scale"), [(19, 1), (23, 1), (30, 1), (60, 1), (45, 5), (100, 12)]
)
def test_the_worst_pattern_for_a_pixel(sigma, scale):
    """Of all pictures, a disc curves the blur most, and stripes of the grid's period alias most."""
    radius = 3 * sigma
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    disc = x * x + y * y < 2 * sigma * sigma
    patterns = [disc] + [disc ^ (x % step == 0) ^ (y % step == 0) for step in (2, 5, 6)]
    for pattern in patterns:
        picture = Picture(255 * pattern[..., None].astype(np.uint8))
        centre = model.gauss(sigma)(picture)[radius, radius, 0]
        bias = round(200 - scale * centre)
        text = f"gauss:{sigma},scale={scale},bias={bias}"
        assert abs(error_of(picture, text, model.gauss(sigma), scale=scale, bias=bias)).max() <= 1


@pytest.mark.parametrize(("width", "height"), [(50, 2), (51, 51), (3, 200)])
def test_a_box_is_its_mean_with_halves_rounded_up(width, height):
    picture = Picture(random_pixels(90, 70, 3) & 1, "wrap")
    expected = np.floor(picture.result(model.box(width, height)) + 0.5 + 1e-9)
    assert np.array_equal(apply(picture.pixels, "-bwrap", f"-kbox:{width},{height}"), expected)


@pytest.mark.parametrize("text", ["gauss:33,21", "box:60,51"])
def test_its_kernel_file_gives_the_same_pixels(text, tmp_path):
    path = tmp_path / "wide.kernel"
    path.write_bytes(gpufilter("--show", text).stdout)
    assert np.array_equal(apply(patchwork(3), "-k", path), apply(patchwork(3), "-k", text))


@pytest.mark.parametrize(
    "steps",
    ["gauss:25", "box:151", "dog:2,50 gauss5", "gauss5 unsharp:40", "gauss:30 box:99 fit:50"],
)
@pytest.mark.parametrize("border", ["reflect", "wrap"])
def test_bands_and_threads_change_nothing(steps, border):
    source = file_bytes(random_pixels(900, 1300, 3), "PPM")
    options = [f"--kernel={step}" for step in steps.split()] + ["--border", border, "-", "-"]
    whole = gpufilter("-j1", "--region=900x1300+0+0", *options, input=source).stdout
    for threads in 1, 7:
        assert gpufilter(f"-j{threads}", *options, input=source).stdout == whole
