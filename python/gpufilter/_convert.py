"""Writing files, from files or from arrays."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, overload

from ._axes import axes_of, geometry_of, items_of
from ._files import File, Path, by_name_if_whole, list_files
from ._filters import Settings, Steps, filters_for
from ._handles import Context, context_for, device_named
from ._jobs import Errors, Jobs, Place
from ._kinds import KINDS, place_of
from ._library import ARRAY, c_text
from ._options import Converting, Encoding, option_texts

if TYPE_CHECKING:
    from typing_extensions import Unpack


@overload
def convert(  # type: ignore[overload-overlap, unused-ignore]
    files: File,
    /,
    *steps: Steps,
    out: None = None,
    errors: Literal["raise"] = "raise",
    device: object = None,
    variant: str | None = None,
    threads: int | None = None,
    **options: Unpack[Converting],
) -> bytes: ...
@overload
def convert(
    files: Iterable[File],
    /,
    *steps: Steps,
    out: None = None,
    errors: Literal["raise"] = "raise",
    device: object = None,
    variant: str | None = None,
    threads: int | None = None,
    **options: Unpack[Converting],
) -> list[bytes]: ...
@overload
def convert(
    files: File | Iterable[File],
    /,
    *steps: Steps,
    out: Path | Iterable[Path] | None = None,
    errors: Errors = "raise",
    device: object = None,
    variant: str | None = None,
    threads: int | None = None,
    **options: Unpack[Converting],
) -> Any: ...
def convert(
    files: Any,
    /,
    *steps: Steps,
    out: Any = None,
    errors: Errors = "raise",
    device: object = None,
    variant: str | None = None,
    threads: int | None = None,
    **options: Unpack[Converting],
) -> Any:
    """Does to a file, or to each of several, what gpufilter(1) does, and gives the same bytes.

    Files and steps are as for read(). One file gives bytes, and several give a list. A bad file
    raises OSError once the others are done.

    out: a path for each file, which is written whole or not at all. It is returned instead of the
        bytes, or None if no_clobber has skipped it.
    errors: "return" puts a bad file's OSError in the place of its result.
    device: "auto" (the default), "cpu" or "cuda[:N]".
    variant, threads, allow_files: as for apply().
    The other keywords are the command's options: format, quality, compression, subsample, lossless,
    bilevel, progressive, optimize, background, metadata, strip, page, range, raw, max_pixels,
    codec, force, no_clobber, preserve_date, border, alpha, linear, srgb, gray, region and grow.
    """
    settings = _settings("convert", Converting.__annotations__, options)
    files, is_single = list_files(files)
    if out is not None:
        files = [by_name_if_whole(file) for file in files]
    jobs = Jobs.of_files(
        files, filters_for(steps, settings, None if is_single else len(files)), errors
    )
    return _write(jobs, _context(device, None, variant, threads, options), out, is_single)


def encode(
    images: object,
    /,
    format: str,
    *steps: Steps,
    axes: str | None = None,
    out: Path | Iterable[Path] | None = None,
    device: object = None,
    variant: str | None = None,
    threads: int | None = None,
    **options: Unpack[Encoding],
) -> Any:
    """Puts a uint8 array through any steps, and makes a file of it, such as "jpeg" or "png".

    One image gives bytes, and a batch or a list gives a list, with a file for each image. For
    arrays on a GPU, the call first waits for the caller's current stream.

    axes: as for apply().
    The other keywords are those of convert(), but for those that concern an input file.
    """
    c_text(format, "format")
    settings = _settings("encode", Encoding.__annotations__, options, format=format)
    sources = list(images) if isinstance(images, (list, tuple)) else [images]
    is_single = not isinstance(images, (list, tuple))
    gpu, stream = place_of(sources)
    views = [KINDS[type(source)].view(source, stream) for source in sources]
    arrays: list[bytes] = []
    for address, shape, strides, _ in views:
        own_axes = axes_of(tuple(shape), axes)
        is_single = is_single and "N" not in own_axes
        arrays += items_of(ARRAY.pack(address, geometry_of(shape, strides, own_axes)))
    filters = filters_for(steps, settings, None if is_single else len(arrays))
    place = Place.ARRAY if gpu is None else Place.DEVICE_ARRAY
    jobs = Jobs.of_arrays(arrays, place, sum(math.prod(view[1]) for view in views), filters)
    context = _context(device, gpu, variant, threads, options)
    if stream is not None:
        context.wait(stream)
    return _write(jobs, context, out, is_single)


def _settings(
    function: str, known: Mapping[str, object], options: Mapping[str, Any], **more: Any
) -> Settings:
    for keyword in options:
        if keyword not in known:
            raise TypeError(f"{function}() got an unexpected keyword argument {keyword!r}")
    more.update(options)
    return (
        more.pop("border", None),
        more.pop("alpha", None),
        more.pop("linear", False),
        more.pop("gray", False),
        more.pop("region", None),
        more.pop("allow_files", False),
        option_texts(**more),
    )


def _context(
    device: object,
    gpu: int | None,
    variant: str | None,
    threads: int | None,
    options: Mapping[str, object],
) -> Context:
    name = device_named("auto" if device is None else device, gpu, variant)
    if name == "auto" and options.get("codec") == "gpu":
        name = "gpu:0"
    return context_for(name, 0, variant, threads)


def _write(jobs: Jobs, context: Context, out: Any, is_single: bool) -> Any:
    if out is None:
        results = jobs.run(context, to_bytes=True)
    else:
        if isinstance(out, (str, os.PathLike)) != is_single:
            wanted = (
                "one picture, out must be a path" if is_single else "several, out must be a list"
            )
            raise TypeError(f"for {wanted}, not {type(out).__name__}")
        paths = [out] if is_single else list(out)
        if len(paths) != len(jobs.records):
            raise ValueError(f"out has {len(paths)} paths for {len(jobs.records)} pictures")
        jobs.set_output_paths(paths)
        jobs.run(context)
        skips = jobs.records["is_skipped"].tolist()
        results = [None if skip else path for path, skip in zip(paths, skips, strict=True)]
    results = jobs.with_failures(results)
    return results[0] if is_single else results
