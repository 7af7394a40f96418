"""Decoding files through a filter."""

from __future__ import annotations

import ctypes
import errno
import functools
import io
import os
import stat
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, overload

import numpy as np

from . import _library
from ._axes import Packing, axes_of, checked_axes, geometry_of, packing_of, sides_of
from ._device_array import new_device_arrays
from ._handles import Context, Filter, Regions, Step, context_for, device_named, filter_for
from ._kinds import KINDS, address_of, arrays_in, place_of, writable_view
from ._library import ARRAY, FILE, GEOMETRY

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from ._apply import Array, Options

File = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO
OnHost = Literal["cpu", "auto"] | None


# A str is an iterable of str too. That is a finding only where numpy's types are installed.
@overload
def read(  # type: ignore[overload-overlap, unused-ignore]
    files: File,
    /,
    *steps: Step,
    stack: bool = False,
    out: None = None,
    device: OnHost = None,
    **options: Unpack[Options],
) -> NDArray[np.uint8]: ...
@overload
def read(
    files: Iterable[File],
    /,
    *steps: Step,
    stack: Literal[True],
    out: None = None,
    device: OnHost = None,
    **options: Unpack[Options],
) -> NDArray[np.uint8]: ...
@overload
def read(
    files: Iterable[File],
    /,
    *steps: Step,
    stack: Literal[False] = False,
    out: None = None,
    device: OnHost = None,
    **options: Unpack[Options],
) -> list[NDArray[np.uint8]]: ...
@overload
def read(
    files: File | Iterable[File],
    /,
    *steps: Step,
    stack: bool = False,
    out: None = None,
    device: object = None,
    **options: Unpack[Options],
) -> Any: ...
@overload
def read(
    files: File | Iterable[File],
    /,
    *steps: Step,
    stack: bool = False,
    out: Array,
    device: object = None,
    **options: Unpack[Options],
) -> Array: ...
def read(
    files: Any,
    /,
    *steps: Step,
    stack: bool = False,
    axes: str | None = None,
    out: Any = None,
    border: str | None = None,
    alpha: str | None = None,
    linear: bool = False,
    gray: bool = False,
    region: Regions = None,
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
    The other keywords are those of apply().
    """
    filter = filter_for(steps, border, alpha, linear, gray, region)
    is_single = _is_one_file(files)
    if not is_single and not isinstance(files, Iterable):
        raise _wrong_type(files)
    has_list_out = isinstance(out, (list, tuple))
    stack = stack or not (is_single or out is None or has_list_out)
    given_axes, axes = axes, _result_axes(axes, stack, gray)
    files = [files] if is_single else list(files)
    inputs = _Inputs(files, measured=0 if out is not None else 1 if stack else len(files))

    if out is None:
        name = device_named(device, None, variant)
        gpu = int(name[4:]) if name and name.startswith("gpu:") else None
        context = context_for(name, 0, variant, threads)
        packings = inputs.measure(context, filter, axes)
        if gpu is None:
            made = [KINDS[np.ndarray].new(None, packing) for packing in packings]
        else:
            arrays = new_device_arrays(context, gpu, packings, is_pending=False)
            made = [(array, array._address) for array in arrays]
        targets = [(at, packing.geometry) for (_, at), packing in zip(made, packings, strict=True)]
        out = made[0][0] if stack or is_single else [array for array, _ in made]
    else:
        if has_list_out and (stack or is_single):
            raise TypeError("for one file or a batch, out must be one array")
        outs = arrays_in(out, len(inputs.names)) if has_list_out else [out]
        gpu, stream = place_of(outs)
        context = context_for(device_named(device, gpu, variant), 0, variant, threads)
        views = [writable_view(array, stream) for array in outs]
        targets = []
        for address, shape, strides, _ in views:
            lacks_channels = gray and given_axes is None and len(shape) < len(axes)
            out_axes = axes_of(tuple(shape), axes.removesuffix("C") if lacks_channels else axes)
            sides = sides_of(shape, out_axes)
            if sides["C"] != (channels := 1 if gray else 3):
                raise ValueError(f"out has {sides['C']} channels, but the result has {channels}")
            items = sides["N"]
            if stack and items != len(inputs.names):
                raise ValueError(f"out has {items} items for {len(inputs.names)} files")
            targets.append((address, geometry_of(shape, strides, out_axes)))
        if stream is not None:
            context.wait(stream)

    if inputs.names:
        decode = _library.read if gpu is None else _library.read_on_device
        destinations = b"".join([ARRAY.pack(*target) for target in targets])
        arguments = inputs.packed, len(inputs.names), destinations, len(targets)
        if decode(context.handle, filter.handle, *arguments, context.error):
            raise inputs.failure(context, stack)
    if context.may_warn:
        context.warn_once()
    return out


def _result_axes(axes: str | None, stack: bool, gray: bool) -> str:
    if axes is None:
        return "NHWC" if stack else "HWC"
    if ("N" in checked_axes(axes)) != bool(stack):
        raise ValueError(f"axes is {axes!r}, but N and stack=True go together")
    if "C" not in axes and not gray:
        raise ValueError(f"axes is {axes!r}, but only gray=True can do without C")
    return axes


def _bytes_in(file: Any) -> memoryview | None:
    if hasattr(file, "__dlpack__") and not isinstance(file, np.ndarray):
        # Such as the tensor of torchvision.io.read_file(), which has no buffer.
        is_flat = getattr(file, "ndim", 0) == 1 and KINDS[type(file)].gpu_of(file) is None
        file = np.from_dlpack(file) if is_flat else None
    try:
        view = memoryview(file)
    except TypeError:
        return None
    return view if view.itemsize == 1 and view.ndim == 1 else None


def _is_one_file(files: Any) -> bool:
    is_named_or_open = isinstance(files, (str, os.PathLike)) or hasattr(files, "read")
    return is_named_or_open or _bytes_in(files) is not None


def _wrong_type(file: object) -> TypeError:
    return TypeError(f"a file must be a path, bytes or a binary file, not {type(file).__name__}")


def _is_pipe(path: str) -> bool:
    try:
        return stat.S_ISFIFO(os.stat(path).st_mode)
    except (OSError, ValueError):  # which are reported in their turn
        return False


def _drain(path: str) -> bytes:
    with open(path, "rb") as pipe:
        return pipe.read()


@functools.lru_cache(1024)
def _packing(items: int, width: int, height: int, channels: int, axes: str) -> Packing:
    return packing_of({"N": items, "W": width, "H": height, "C": channels}, axes, axes)


class _Inputs:
    """Files as the library takes them. `packed` points into memory that this keeps."""

    def __init__(self, files: list[Any], measured: int) -> None:
        """The first `measured` will be opened twice, which a pipe does not survive."""
        self.names: list[str] = []
        self._kept = []
        structs = []
        for index, file in enumerate(files):
            name = f"<bytes of files[{index}]>"
            if isinstance(file, (str, os.PathLike)):
                name = os.fsdecode(file)
                file = _drain(name) if index < measured and _is_pipe(name) else name
            if isinstance(file, str):
                held = np.frombuffer(_library.c_text(name, "a path") + b"\0", np.uint8)
                structs.append(FILE.pack(address_of(held), 0, 0))
            else:
                data = _bytes_in(file)
                if data is None and hasattr(file, "read") and not isinstance(file, io.TextIOBase):
                    name, data = str(getattr(file, "name", name)), _bytes_in(file.read())
                if data is None:
                    raise _wrong_type(file)
                held = np.frombuffer(data if data.contiguous else data.tobytes(), np.uint8)
                structs.append(FILE.pack(0, address_of(held), held.size))
            self.names.append(name)
            self._kept.append(held)
        self.packed = b"".join(structs)

    def measure(self, context: Context, filter: Filter, axes: str) -> list[Packing]:
        """One for each file, or one for a batch. That goes by its first file alone, so that the
        others are opened once."""
        count, items = (1, len(self.names)) if "N" in axes else (len(self.names), 1)
        if not items:
            raise ValueError("there are no files to stack")
        if not count:
            return []
        results = ctypes.create_string_buffer(count * ARRAY.size)
        arguments = self.packed, count, results, context.error
        if _library.measure(context.handle, filter.handle, *arguments):
            raise self.failure(context, stack=False)
        shapes = (GEOMETRY.unpack(geometry)[1:4] for _, geometry in ARRAY.iter_unpack(results.raw))
        return [
            _packing(items, width, height, layout + 1, axes) for width, height, layout in shapes
        ]

    def failure(self, context: Context, stack: bool) -> Exception:
        error, index = context.error, context.culprit()
        if index is None:
            return error.exception()
        name, message = self.names[index], str(error)
        if error.status == _library.INVALID and stack:
            advice = "a batch has one size, which steps such as 'cover:256', 'crop:224' give"
            return ValueError(f"{name}: {message}; {advice}")
        if error.status != _library.FAILED or error.is_shortage():
            return error.exception(name)
        # The number chooses the subclass, such as FileNotFoundError.
        causes = (code for code in errno.errorcode if message.endswith(os.strerror(code)))
        usual = errno.EISDIR if os.path.isdir(name) else errno.EBADMSG
        return OSError(next(causes, usual), message, name)
