"""A TIFF whose two resolutions differ keeps its shape on paper."""

import numpy as np
import pytest
from program import file_bytes, gpufilter, opened, random_pixels, require_formats

PAGE = random_pixels(204, 98, 1)  # a square inch
X_RESOLUTION, Y_RESOLUTION, ORIENTATION = 282, 283, 274


@pytest.fixture(autouse=True)
def tiff():
    require_formats("tiff")


def made(options, **saving):
    fax = file_bytes(PAGE, "TIFF", **{"dpi": (204, 98), "software": "a fax", **saving})
    return opened(gpufilter(*options.split(), "-", "-", input=fax).stdout)


def resolutions(image):
    """All that it states, in its header and in EXIF."""
    exif = image.getexif()
    in_exif = [(exif[X_RESOLUTION], exif[Y_RESOLUTION])] if X_RESOLUTION in exif else []
    return np.array(in_exif + ([image.info["dpi"]] if "dpi" in image.info else []), float)


@pytest.mark.parametrize("format", ["tiff", "png", "jpeg", "webp"])
@pytest.mark.parametrize(
    ("steps", "size", "dpi"),
    [
        ("-kfit:50", (50, 50), (204, 204)),
        ("-kfit:999", (204, 204), (204, 204)),
        ("-kcrop:102x98 -kfit:x60,nearest", (30, 60), (204, 204)),
        ("-kresize:51x98 -kfit:40", (40, 40), (204, 204)),
        ("-kresize:50%", (102, 49), (204, 98)),
        ("-kresize:102x", (102, 49), (204, 98)),
        ("-kcover:49", (102, 49), (204, 98)),
        ("-kresize:60x30", (60, 30), (204, 102)),
        ("-kresize:30x60", (30, 60), (102, 204)),
        ("-kresize:30x60 --strip", (30, 60), (102, 204)),
        ("--strip", (204, 98), (204, 98)),
        ("-kgauss5 --metadata=rights", (204, 98), (204, 98)),
    ],
)
def test_the_shape_stays(steps, size, dpi, format):
    require_formats(format)
    image = made(f"{steps} -f {format}")
    stated = resolutions(image)
    assert image.size == size and len(stated) > 0 and np.allclose(stated, dpi, atol=0.1)


@pytest.mark.parametrize("saving", [{}, {"tiffinfo": {ORIENTATION: 6}}, {"dpi": (51, 24.5)}])
def test_fit_goes_by_the_pixels_as_displayed(saving):
    assert made("-kfit:50 -fpnm", **saving).size == (50, 50)


def test_square_pixels_need_no_resolution():
    assert "dpi" not in made("-kfit:50 --strip -fpng").info
    assert made("-kfit:102", dpi=(300, 300.01)).size == (102, 49)


def test_other_formats_are_shown_with_square_pixels_anyway():
    file = file_bytes(PAGE, dpi=(204, 98))
    assert opened(gpufilter("-kfit:102", "-", "-", input=file).stdout).size == (102, 49)
