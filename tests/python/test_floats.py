"""read() with dtype, mean and std, on the CPU and on any GPU."""

import gpufilter
import numpy as np
import pytest
from PIL import Image
from samples import MEAN, STD, Foreign, encoded, normalised

RAMP = np.arange(256, dtype=np.uint8).reshape(8, 32, 1) + np.uint8([0, 85, 170])
FILE = encoded(Image.fromarray(RAMP), "PNG")


def to_bfloat16(values):
    """By arithmetic, where the library works on the bits."""
    fractions, exponents = np.frexp(values.astype(np.float64))
    return np.ldexp(np.rint(fractions * 256), exponents - 8).astype(np.float32)


def same_bits(actual, expected):
    return (actual.shape, actual.dtype, actual.tobytes()) == (
        expected.shape,
        expected.dtype,
        expected.tobytes(),
    )


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_each_level_is_rounded_once_more(dtype, device):
    dice = np.random.default_rng(1)
    # From what float16 holds only as subnormals to what it cannot hold.
    for scale in 1e-6, 1e-3, 1, 1, 1, 1e3, 1e5, 1e8:
        mean, std = dice.uniform(-1, 1, 3), dice.uniform(-1, 1, 3) * scale
        exact = normalised(RAMP, mean, std)
        expected = to_bfloat16(exact) if dtype == "bfloat16" else exact.astype(dtype)
        result = gpufilter.read(FILE, dtype=dtype, mean=mean, std=std, device=device)
        assert result.dtype == dtype
        assert same_bits(np.asarray(result), expected)


def test_any_axes_modes_and_lists(device):
    keywords = {"dtype": np.float16, "mean": 0.5, "std": [0.25], "device": device}
    for mode in "L", "LA", "RGB", "RGBA":
        pixels = gpufilter.read(FILE, "fit:21", mode=mode)
        expected = normalised(pixels, 0.5, 0.25).astype(np.float16)
        batch = gpufilter.read([FILE] * 2, "fit:21", mode=mode, stack=True, axes="NCHW", **keywords)
        assert same_bits(np.asarray(batch), np.stack([expected.transpose(2, 0, 1)] * 2))
        for image in gpufilter.read([FILE] * 2, "fit:21", mode=mode, **keywords):
            assert same_bits(np.asarray(image), expected)


def test_each_keyword_serves_alone():
    assert same_bits(gpufilter.read(FILE, dtype="float32"), normalised(RAMP, 0, 1))
    assert same_bits(gpufilter.read(FILE, mean=MEAN), normalised(RAMP, MEAN, 1))
    assert same_bits(gpufilter.read(FILE, std=STD), normalised(RAMP, 0, STD))
    assert same_bits(gpufilter.read(FILE, dtype="uint8"), RAMP)


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_out_may_be_part_of_an_array(wrap):
    whole = np.full((8, 64, 3), 7, np.float32)
    gpufilter.read(FILE, out=wrap(whole[:, ::-2]), mean=MEAN, std=STD)
    assert same_bits(whole[:, ::-2], normalised(RAMP, MEAN, STD))
    assert (whole[:, ::2] == 7).all()
    with pytest.raises(TypeError, match="out is float32, but dtype is float16"):
        gpufilter.read(FILE, out=wrap(whole[:, :32]), dtype="float16")


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"dtype": "float64"}, "dtype is float64; choose from uint8, float32"),
        ({"dtype": "uint8", "mean": 0.5}, "mean needs a floating-point dtype"),
        ({"std": [1, 0, 1]}, "std takes one number other than 0"),
        ({"mean": float("nan")}, "mean takes one number"),
        ({"mean": [0] * 5}, "mean takes one number"),
        ({"mean": MEAN, "gray": True}, "mean has 3 numbers, but the result has 1 channel"),
    ],
)
def test_mistakes_are_named(keywords, words):
    with pytest.raises(ValueError, match=words):
        gpufilter.read(FILE, **keywords)
