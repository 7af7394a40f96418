"""Strong shrinking takes other routes to save memory: two stages, a collected output, and turning
last. None changes a pixel."""

import io

import numpy as np
import pytest
from PIL import Image, ImageOps
from program import file_bytes, gpufilter, pixels_of, random_pixels, resized_by_pillow


def stored_and_upright(pixels, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    file = file_bytes(pixels, exif=exif.tobytes(), compress_level=0)
    return file, ImageOps.exif_transpose(Image.open(io.BytesIO(file)))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_large_picture_shrinks_as_in_pillow(orientation):
    file, upright = stored_and_upright(random_pixels(1201, 2503, 3), orientation)
    for size, format in ((37, 23), "pnm"), ((901, 41), "png"):
        step = "resize:{}x{}".format(*size)
        result = gpufilter("-k", step, "-j3", "-f", format, "-", "out", input=file)
        assert not result.stderr
        expected = resized_by_pillow(upright, size, Image.LANCZOS)
        assert np.array_equal(pixels_of("out"), expected), step


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("method", ["lanczos", "box", "nearest"])
def test_turning_last_equals_turning_first(orientation, method):
    file, upright = stored_and_upright(random_pixels(90, 141, 4), orientation)
    for option in "--alpha=weighted", "--linear":
        arguments = "-k", f"resize:36x94,{method}", "-k", "emboss", option, "-fpnm", "-", "-"
        expected = gpufilter(*arguments, input=file_bytes(np.asarray(upright))).stdout
        assert gpufilter(*arguments, input=file).stdout == expected
