"""From an array's axes to the library's items, rows, pixels and channels, and back."""

import math
from typing import NamedTuple

from ._library import ARRAY, GEOMETRY
from ._samples import UINT8, SampleType

Ints = tuple[int, ...]

_USUAL_AXES = {2: "HW", 3: "HWC", 4: "NHWC"}
_INT_MAX = 2**31 - 1


class Packing(NamedTuple):
    """How a new array lies in memory, without gaps."""

    shape: Ints
    strides: Ints
    stored_shape: Ints  # the sides, from the outermost in memory to the innermost
    transposition: Ints | None  # takes an array of stored_shape to `shape`; None if it is that
    geometry: bytes
    sample: SampleType

    @property
    def size(self) -> int:
        """In bytes, as the strides are."""
        return math.prod(self.shape) * self.sample.size


def checked_axes(axes: object) -> str:
    if not isinstance(axes, str):
        raise TypeError(f"axes must be a str such as 'NCHW', not {type(axes).__name__}")
    if len(set(axes)) < len(axes) or not set("HW") <= set(axes) <= set("NHWC"):
        raise ValueError(f"axes is {axes!r}; it must name H, W and perhaps N and C, once each")
    return axes


def axes_of(shape: Ints, axes: str | None) -> str:
    """The axes that were given, or the usual ones, if they suit the shape."""
    if axes is None and len(shape) not in _USUAL_AXES:
        raise ValueError(f"the shape is {shape}, but images have 2 to 4 axes: HW, HWC or NHWC")
    axes = _USUAL_AXES[len(shape)] if axes is None else checked_axes(axes)
    if len(axes) != len(shape):
        raise ValueError(f"axes is {axes!r}, but the shape is {shape}")
    if not 1 <= (channels := sides_of(shape, axes)["C"]) <= 4:
        raise ValueError(
            f"as {axes}, the shape {shape} has {channels} channels, not 1 to 4; "
            "name its order with axes=, such as 'CHW', 'NCHW' or 'NHW'"
        )
    if max(shape) > _INT_MAX:
        raise ValueError(f"the shape {shape} is too large")
    return axes


def sides_of(shape: Ints, axes: str) -> dict[str, int]:
    return {"N": 1, "C": 1, **dict(zip(axes, shape, strict=True))}


def geometry_of(shape: Ints, strides: Ints, axes: str) -> bytes:
    """All of a gpufilter_array but its address. The layouts are numbered by their channels."""
    sides = sides_of(shape, axes)
    steps = {"N": 0, "C": 1, **dict(zip(axes, strides, strict=True))}
    return GEOMETRY.pack(
        sides["N"], sides["W"], sides["H"], sides["C"] - 1, *(steps[axis] for axis in "NHWC")
    )


def items_of(array: bytes) -> list[bytes]:
    """A gpufilter_array of one item for each of this one's."""
    address, geometry = ARRAY.unpack(array)
    items, width, height, layout, stride, *strides = GEOMETRY.unpack(geometry)
    item = GEOMETRY.pack(1, width, height, layout, 0, *strides)
    return [ARRAY.pack(address + n * stride, item) for n in range(items)]


def memory_order(shape: Ints, strides: Ints, axes: str) -> str:
    """The axes from the outermost to the innermost. One whose stride says nothing stays put."""
    telling = [i for i in range(len(axes)) if shape[i] > 1 and strides[i]]
    ranked = iter(sorted(telling, key=lambda i: -abs(strides[i])))
    return "".join(axes[next(ranked) if i in telling else i] for i in range(len(axes)))


def dense_strides(shape: Ints) -> Ints:
    return tuple(math.prod(shape[i + 1 :]) for i in range(len(shape)))


def packing_of(sides: dict[str, int], axes: str, order: str, sample: SampleType = UINT8) -> Packing:
    """For an array that is indexed by `axes`, and stored in `order`."""
    shape, stored_shape = (tuple(sides[axis] for axis in names) for names in (axes, order))
    places, stored_strides = tuple(map(order.index, axes)), dense_strides(stored_shape)
    strides = tuple(stored_strides[place] * sample.size for place in places)
    transposition = None if axes == order else places
    return Packing(
        shape, strides, stored_shape, transposition, geometry_of(shape, strides, axes), sample
    )
