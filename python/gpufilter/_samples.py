"""The types of an array's samples."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._options import OptionTexts

ChannelValues = float | Sequence[float] | Any  # or an array of them


class SampleType(NamedTuple):
    name: str
    size: int
    dlpack_code: int
    stored_as: str  # numpy's name for it, or for as many bits


UINT8 = SampleType("uint8", 1, 1, "uint8")
BFLOAT16 = SampleType("bfloat16", 2, 4, "uint16")
_FLOAT32 = SampleType("float32", 4, 2, "float32")
_TYPES = {
    one.name: one for one in (UINT8, _FLOAT32, SampleType("float16", 2, 2, "float16"), BFLOAT16)
}


def wrong_type(given: object, wanted: SampleType) -> TypeError:
    if wanted is UINT8:
        return TypeError(f"images must be uint8, not {given}")
    return TypeError(f"out is {given}, but dtype is {wanted.name}")


def sample_options(
    dtype: Any, mean: ChannelValues, std: ChannelValues
) -> tuple[SampleType, OptionTexts]:
    """The type that these keywords ask for, and their texts for the library."""
    if dtype is None and mean is None and std is None:
        return UINT8, ()
    # PyTorch's types print as "torch.float16", and numpy's may be classes.
    name = str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
    if dtype is not None and name not in _TYPES:
        raise ValueError(f"dtype is {name}; choose from {', '.join(_TYPES)}")
    sample = _FLOAT32 if dtype is None else _TYPES[name]
    texts = [("dtype", sample.name.encode())]
    for keyword, given in ("mean", mean), ("std", std):
        if given is not None:
            numbers = np.asarray(given, np.float32).ravel().tolist()
            texts.append((keyword, ",".join(map(repr, numbers)).encode()))
    return sample, tuple(texts)
