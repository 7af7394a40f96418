"""Filtering arrays."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar, overload

from ._axes import axes_of, checked_axes, geometry_of, items_of, sides_of
from ._device_array import new_device_arrays
from ._dlpack import Loan
from ._filters import Filter, Plan, Steps, filter_for, filters_for
from ._handles import Context, context_for, device_named
from ._kinds import KINDS, View, arrays_in, place_of, writable_view
from ._library import ARRAY, apply_arrays, apply_arrays_on_device, apply_each, apply_each_on_device
from ._options import Colour, Filtering, Regions, option_texts

if TYPE_CHECKING:
    from typing_extensions import Unpack

Array = TypeVar("Array")

# Waits for the GPU in the caller's stead. Its thread starts with its first job.
_returner = ThreadPoolExecutor(1, "gpufilter")


class Options(Filtering, total=False):
    axes: str | None
    variant: str | None
    threads: int | None


@overload
def apply(
    images: list[Array] | tuple[Array, ...],
    /,
    *steps: Steps,
    out: None = None,
    device: object = None,
    **options: Unpack[Options],
) -> list[Array]: ...
@overload
def apply(
    images: Array,
    /,
    *steps: Steps,
    out: None = None,
    device: object = None,
    **options: Unpack[Options],
) -> Array: ...
@overload
def apply(
    images: object, /, *steps: Steps, out: Array, device: object = None, **options: Unpack[Options]
) -> Array: ...
def apply(
    images: Any,
    /,
    *steps: Steps,
    axes: str | None = None,
    out: Any = None,
    border: str | None = None,
    alpha: str | None = None,
    linear: bool = False,
    gray: bool = False,
    region: Regions = None,
    background: Colour = None,
    allow_files: bool = False,
    variant: str | None = None,
    device: object = None,
    threads: int | None = None,
) -> Any:
    """Puts a uint8 array, or each of a list, through steps such as "gauss:2".

    The result is of the same kind, on the same device and in the same order in memory. On a GPU
    the work is queued on the caller's current stream. For a list or a batch, a step may be a list,
    with a text or None for each image.

    axes: the order of N, H, W and C, such as "NCHW"; by default HW, HWC or NHWC.
    out: where to write, which is returned. It may not share memory with the images.
    allow_files: lets the text of a step name a file. A Path always may.
    device: where arrays in host memory are filtered: "cpu" (the default), "cuda[:N]" or "auto".
    threads: the most to use; by default, one for each CPU that affinity and cgroups allow.
    The other keywords are the options of gpufilter(1). `region` may be a list.
    """
    more = () if background is None else option_texts(background=background)
    settings = border, alpha, linear, gray, region, allow_files, more
    filter = filter_for(steps, settings)
    if axes is not None and type(axes) is not str:
        checked_axes(axes)
    is_list = isinstance(images, (list, tuple))
    is_plain = not is_list and (kind := KINDS[type(images)]).is_native
    if filter and is_plain and (out is None or type(out) is type(images)):
        # The usual call, in which every microsecond shows, makes no lists.
        gpu = kind.gpu_of(images)
        if out is None or kind.gpu_of(out) == gpu:
            stream = None if gpu is None else kind.current_stream(gpu)
            context = context_for(device_named(device, gpu, variant), stream or 0, variant, threads)
            address, shape, strides, _ = kind.view(images, stream)
            plan = filter.plan(shape, strides, axes)
            if out is None:
                out, target = kind.new(images, plan.result)
                destination = ARRAY.pack(target, plan.result.geometry)
            else:
                destination = _destination(writable_view(out, stream), plan)
            _run(context, filter, ARRAY.pack(address, plan.source_geometry), destination, 1, stream)
            if context.may_warn:
                context.warn_once()
            return out

    # A copy keeps the arrays, should another thread change the list while the GIL is released.
    sources = list(images) if is_list else [images]
    outs = [] if out is None else arrays_in(out, len(sources)) if is_list else [out]
    gpu, stream = place_of([*sources, *outs])
    context = context_for(device_named(device, gpu, variant), stream or 0, variant, threads)
    filters = filter or filters_for(steps, settings, _count(images, sources, axes, stream))
    results = _apply_to_all(context, filters, sources, outs, axes, gpu, stream) if sources else []
    if context.may_warn:
        context.warn_once()
    return out if out is not None else results if is_list else results[0]


def _count(images: Any, sources: list[Any], axes: str | None, stream: int | None) -> int | None:
    """Of the pictures in a list or a batch."""
    if isinstance(images, (list, tuple)):
        return len(sources)
    shape = tuple(KINDS[type(images)].view(images, stream)[1])
    return sides_of(shape, axes)["N"] if "N" in (axes := axes_of(shape, axes)) else None


def _destination(view: View, plan: Plan) -> bytes:
    address, shape, strides, _ = view
    result = plan.result
    if shape != result.shape:
        raise ValueError(f"out has the shape {tuple(shape)}, but the result has {result.shape}")
    is_packed = strides == result.strides
    geometry = result.geometry if is_packed else geometry_of(shape, strides, plan.axes)
    return ARRAY.pack(address, geometry)


def _run(
    context: Context,
    filters: Filter | list[Filter],
    sources: bytes,
    destinations: bytes,
    count: int,
    stream: int | None,
) -> None:
    error = context.error
    if isinstance(filters, Filter):
        on_host, on_device = apply_arrays, apply_arrays_on_device
        handles: int | bytes = filters.handle
    else:
        on_host, on_device = apply_each, apply_each_on_device
        handles = struct.pack(f"{len(filters)}P", *(filter.handle for filter in filters))
    if stream is None:
        status = on_host(context.handle, handles, sources, destinations, count, error)
    else:
        status = on_device(context.handle, handles, sources, destinations, count, stream, error)
    if status:
        index = context.culprit() if count > 1 else None
        raise error.exception("" if index is None else f"images[{index}]")


def _plan_items(filters: list[Filter], view: View, axes: str | None) -> Plan:
    """For a batch whose items have filters of their own."""
    first, *others = (filter.plan(view[1], view[2], axes) for filter in filters)
    for index, plan in enumerate(others, 1):
        if plan.result.shape != first.result.shape:
            raise ValueError(
                f"the steps of images[{index}] give the shape {plan.result.shape}, and those of "
                f"images[0] {first.result.shape}; a batch has one size, but a list may have any"
            )
    return first


def _apply_to_all(
    context: Context,
    filters: Filter | list[Filter],
    sources: Sequence[Any],
    outs: list[Any],
    axes: str | None,
    gpu: int | None,
    stream: int | None,
) -> list[Any]:
    """One call of the library for arrays of any kinds. Returns new arrays if `outs` is empty.
    A list of filters has one for each source, or for each item of the only source."""
    is_by_item = isinstance(filters, list) and len(filters) > len(sources)
    views: list[View] = []
    plans: list[Plan] = []
    packed: list[bytes] = []
    out_views = [writable_view(out, stream) for out in outs]
    destinations: list[bytes] = []
    for index, source in enumerate(sources):
        try:
            address, shape, strides, _ = view = KINDS[type(source)].view(source, stream)
            if isinstance(filters, Filter):
                plan = filters.plan(shape, strides, axes)
            else:
                plan = _plan_items(filters if is_by_item else [filters[index]], view, axes)
            if outs:
                destinations.append(_destination(out_views[index], plan))
        except (TypeError, ValueError) as mistake:
            if len(sources) > 1:
                mistake.args = (f"images[{index}]: {mistake}",)
            raise
        views.append(view)
        plans.append(plan)
        packed.append(ARRAY.pack(address, plan.source_geometry))

    results = []
    if not outs:
        for (result, address), plan in zip(
            _new_results(context, sources, plans, gpu, stream), plans, strict=True
        ):
            results.append(result)
            destinations.append(ARRAY.pack(address, plan.result.geometry))
    if is_by_item:
        packed, destinations = items_of(packed[0]), items_of(destinations[0])
    _run(context, filters, b"".join(packed), b"".join(destinations), len(packed), stream)

    if gpu is not None:
        # DLPack cannot tell a producer of work that was queued after it lent an array. So foreign
        # arrays are kept until that is done, and are written before the call returns. Only our
        # own results, on the legacy default stream, know that they are pending.
        loans = [view[3] for view in views if view[3]]
        writes_foreign = not all(KINDS[type(array)].is_native for array in outs or sources)
        if (writes_foreign and (outs or stream)) or (loans and stream):
            context.wait(stream or 0)
        elif loans:
            try:
                _returner.submit(_return_when_done, gpu, loans)
            except RuntimeError:  # it takes no jobs once the main thread has ended
                context.wait(0)
    return [
        result if (kind := KINDS[type(source)]).is_native else kind.adopt(source, result)
        for source, result in zip(sources, results, strict=False)
    ]


def _new_results(
    context: Context, sources: Sequence[Any], plans: list[Plan], gpu: int | None, stream: int | None
) -> list[tuple[Any, int]]:
    """An array and its address for each source."""
    jobs = [(KINDS[type(s)], s, plan.result) for s, plan in zip(sources, plans, strict=True)]
    foreign = [packing for kind, _, packing in jobs if not kind.is_native]
    if gpu is None or not foreign:
        return [kind.new(source, packing) for kind, source, packing in jobs]
    ours = iter(new_device_arrays(context, gpu, foreign, is_pending=not stream))
    return [
        kind.new(source, packing) if kind.is_native else (array := next(ours), array._address)
        for kind, source, packing in jobs
    ]


def _return_when_done(gpu: int, loans: list[Loan]) -> None:
    context_for(f"gpu:{gpu}").wait(0)
    loans.clear()
