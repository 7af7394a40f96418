"""Decoding files through a filter."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from ._apply import Array, Options
from ._axes import Ints, Packing, axes_of, checked_axes, geometry_of, items_of, packing_of, sides_of
from ._device_array import new_device_arrays
from ._files import File, list_files
from ._filters import Steps, filters_for
from ._handles import Context, context_for, device_named, gpu_named
from ._jobs import Errors, Jobs, Place
from ._kinds import KINDS, arrays_in, place_of, writable_view
from ._library import ARRAY
from ._options import Colour, OptionTexts, Range, Regions, option_texts
from ._samples import ChannelValues, SampleType, sample_options

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

OnHost = Literal["cpu", "auto"] | None

_CHANNELS = {"L": 1, "LA": 2, "RGB": 3, "RGBA": 4}


class ReadOptions(Options, total=False):
    mode: str | None
    srgb: bool
    page: int | None
    range: Range
    max_pixels: int | None
    dtype: Any
    mean: ChannelValues
    std: ChannelValues


# A str is an iterable of str too. That is a finding only where numpy's types are installed.
@overload
def read(  # type: ignore[overload-overlap, unused-ignore]
    files: File,
    /,
    *steps: Steps,
    stack: bool = False,
    out: None = None,
    device: OnHost = None,
    **options: Unpack[ReadOptions],
) -> NDArray[Any]: ...
@overload
def read(
    files: Iterable[File],
    /,
    *steps: Steps,
    stack: Literal[True],
    out: None = None,
    device: OnHost = None,
    **options: Unpack[ReadOptions],
) -> NDArray[Any]: ...
@overload
def read(
    files: Iterable[File],
    /,
    *steps: Steps,
    stack: Literal[False] = False,
    out: None = None,
    device: OnHost = None,
    **options: Unpack[ReadOptions],
) -> list[NDArray[Any]]: ...
@overload
def read(
    files: File | Iterable[File],
    /,
    *steps: Steps,
    stack: bool = False,
    out: None = None,
    device: object = None,
    errors: Errors = "raise",
    **options: Unpack[ReadOptions],
) -> Any: ...
@overload
def read(
    files: File | Iterable[File],
    /,
    *steps: Steps,
    stack: bool = False,
    out: Array,
    device: object = None,
    **options: Unpack[ReadOptions],
) -> Array: ...
@overload
def read(
    files: File | Iterable[File],
    /,
    *steps: Steps,
    out: object,
    device: object = None,
    errors: Errors,
    **options: Unpack[ReadOptions],
) -> Any: ...
def read(
    files: Any,
    /,
    *steps: Steps,
    stack: bool = False,
    axes: str | None = None,
    out: Any = None,
    border: str | None = None,
    alpha: str | None = None,
    linear: bool = False,
    gray: bool = False,
    region: Regions = None,
    allow_files: bool = False,
    mode: str | None = None,
    srgb: bool = False,
    background: Colour = None,
    page: int | None = None,
    range: Range = None,
    max_pixels: int | None = None,
    dtype: Any = None,
    mean: ChannelValues = None,
    std: ChannelValues = None,
    errors: Errors = "raise",
    variant: str | None = None,
    device: object = None,
    threads: int | None = None,
) -> Any:
    """Decodes a file, or each of several, to upright RGB and puts that through the steps.

    A file is a path, its bytes, or a binary file object. One file gives one array, and several
    give a list. The pixels are there when the call returns. A bad file raises OSError.

    stack: gives one batch instead, for which all results must be of one size.
    axes: the result's; by default HWC, or NHWC for a batch. With gray=True, C may be left out.
    device: "cuda[:N]" gives DeviceArrays, and "cpu" (the default) and "auto" numpy arrays.
    out: where to write, which is returned: a list, or one array, which for several files is a
        batch. On a GPU, the call first waits for the caller's current stream.
    mode: "RGB" (the default) or "L", which drop alpha, or "RGBA" or "LA", which keep or add it.
    background: a colour on which alpha is flattened after the steps, instead of being dropped.
    dtype: "float32", "float16" or "bfloat16" gives (p / 255 - mean) / std for each level p. mean
        and std are one number or one for each channel, and by themselves choose float32.
    errors: "return" puts a bad file's OSError in the place of its array.
    srgb, page, range and max_pixels are the options of gpufilter(1), and the rest are those of
    apply().
    """
    channels, sample, more = result_options(
        mode,
        gray,
        dtype,
        mean,
        std,
        srgb=srgb,
        background=background,
        page=page,
        range=range,
        max_pixels=max_pixels,
    )
    files, is_single = list_files(files)
    settings = border, alpha, linear, channels < 3, region, allow_files, more
    filters = filters_for(steps, settings, None if is_single else len(files))
    has_list_out = isinstance(out, (list, tuple))
    stack = stack or not (is_single or out is None or has_list_out)
    if stack and errors == "return":
        raise ValueError("a batch has no place for an error: errors='return' needs a list")
    given_axes, axes = axes, result_axes(axes, stack, channels)
    measured = 0 if out is not None else 1 if stack else len(files)
    jobs = Jobs.of_files(files, filters, errors, opened_twice=measured)

    if out is None:
        name = device_named(device, None, variant)
        gpu = gpu_named(name)
        context = context_for(name, 0, variant, threads)
        packings = _measure(jobs, context, axes, sample)
        if gpu is None:
            made = [KINDS[np.ndarray].new(None, packing) for packing in packings]
        else:
            on_gpu = new_device_arrays(context, gpu, packings, is_pending=False)
            made = [(array, array._address) for array in on_gpu]
        arrays = [array for array, _ in made]
        targets = [ARRAY.pack(at, p.geometry) for (_, at), p in zip(made, packings, strict=True)]
    else:
        if has_list_out and (stack or is_single):
            raise TypeError("for one file or a batch, out must be one array")
        arrays = arrays_in(out, len(files)) if has_list_out else [out]
        gpu, stream = place_of(arrays)
        context = context_for(device_named(device, gpu, variant), 0, variant, threads)
        views = [writable_view(array, stream, sample) for array in arrays]
        needs = axes, channels == 1 and given_axes is None, channels, len(files)
        targets = [ARRAY.pack(view[0], _out_geometry(view[1], view[2], *needs)) for view in views]
        if stream is not None:
            context.wait(stream)

    jobs.records["to"] = Place.ARRAY if gpu is None else Place.DEVICE_ARRAY
    jobs.set_arrays("output_array", items_of(targets[0]) if stack else targets)
    jobs.run(context, is_batch=stack)
    if stack:
        return arrays[0]
    if out is not None and not jobs.failures:
        return out
    results = jobs.with_failures(arrays)
    return results[0] if is_single else results


def result_options(
    mode: str | None,
    gray: bool,
    dtype: Any,
    mean: ChannelValues,
    std: ChannelValues,
    **options: Any,
) -> tuple[int, SampleType, OptionTexts]:
    """The result's channels and samples, and the options' texts."""
    channels = _channels(mode, gray)
    sample, texts = sample_options(dtype, mean, std)
    texts += option_texts(**options)
    return channels, sample, texts if channels % 2 else (*texts, ("keep-alpha", None))


def _channels(mode: str | None, gray: bool) -> int:
    if mode is None:
        return 1 if gray else 3
    if mode not in _CHANNELS:
        raise ValueError(f"unknown mode {mode!r}; choose from {', '.join(_CHANNELS)}")
    if gray and _CHANNELS[mode] > 2:
        raise ValueError(f"mode is {mode!r}, but gray=True gives 'L' or 'LA'")
    return _CHANNELS[mode]


def result_axes(axes: str | None, stack: bool, channels: int) -> str:
    if axes is None:
        return "NHWC" if stack else "HWC"
    if ("N" in checked_axes(axes)) != bool(stack):
        raise ValueError(f"axes is {axes!r}, but N and stack=True go together")
    if "C" not in axes and channels > 1:
        raise ValueError(f"axes is {axes!r}, but only gray=True without alpha can do without C")
    return axes


@functools.lru_cache(1024)
def _out_geometry(
    shape: Ints, strides: Ints, axes: str, may_lack_channels: bool, channels: int, files: int
) -> bytes:
    if may_lack_channels and len(shape) < len(axes):
        axes = axes.removesuffix("C")
    sides = sides_of(shape, axes_of(tuple(shape), axes))
    if sides["C"] != channels:
        raise ValueError(f"out has {sides['C']} channels, but the result has {channels}")
    if "N" in axes and sides["N"] != files:
        raise ValueError(f"out has {sides['N']} items for {files} files")
    return geometry_of(shape, strides, axes)


@functools.lru_cache(1024)
def packing_for(
    items: int, width: int, height: int, channels: int, axes: str, sample: SampleType
) -> Packing:
    return packing_of({"N": items, "W": width, "H": height, "C": channels}, axes, axes, sample)


def _measure(jobs: Jobs, context: Context, axes: str, sample: SampleType) -> list[Packing]:
    """One for each good file, or one for a batch. That goes by its first file alone, so that the
    others are opened once."""
    count, items = (1, len(jobs.records)) if "N" in axes else (len(jobs.records), 1)
    if not items:
        raise ValueError("there are no files to stack")
    jobs.measure(context, count)
    return [
        packing_for(items, width, height, layout + 1, axes, sample)
        for _, width, height, layout in jobs.records["output_picture"][:count].tolist()
    ]
