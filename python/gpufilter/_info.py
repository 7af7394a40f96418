"""What files' headers say."""

import ctypes
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, overload

from ._files import File, list_files
from ._filters import filters_for
from ._handles import context_for
from ._jobs import Errors, Jobs
from ._options import option_texts

_MODES = "L", "LA", "RGB", "RGBA", "CMYK"  # by layout


class Info(NamedTuple):
    width: int  # as displayed, like the height
    height: int
    format: str  # "png", "jpeg", "tiff", "webp", "avif", "heic", "gif", "bmp" or "pnm"
    mode: str  # as decoded: "L", "LA", "RGB", "RGBA" or "CMYK"
    pages: int  # that the file lists, else 1


@overload
def info(  # type: ignore[overload-overlap, unused-ignore]
    files: File,
    /,
    *,
    page: int | None = None,
    max_pixels: int | None = None,
    errors: Literal["raise"] = "raise",
    threads: int | None = None,
) -> Info: ...
@overload
def info(
    files: Iterable[File],
    /,
    *,
    page: int | None = None,
    max_pixels: int | None = None,
    errors: Literal["raise"] = "raise",
    threads: int | None = None,
) -> list[Info]: ...
@overload
def info(
    files: File | Iterable[File],
    /,
    *,
    page: int | None = None,
    max_pixels: int | None = None,
    errors: Errors,
    threads: int | None = None,
) -> Any: ...
def info(
    files: Any,
    /,
    *,
    page: int | None = None,
    max_pixels: int | None = None,
    errors: Errors = "raise",
    threads: int | None = None,
) -> Any:
    """Describes a file, or each of several, without decoding its pixels. The files and the
    keywords are as for read()."""
    files, is_single = list_files(files)
    # Some TIFFs are opened only with a range, and any will do for the header.
    more = option_texts(page=page, max_pixels=max_pixels, range="full")
    jobs = Jobs.of_files(
        files, filters_for((), (None, None, False, False, None, False, more), None), errors
    )
    jobs.measure(context_for("cpu", threads=threads), len(files))
    rows = zip(jobs.records["input_picture"].tolist(), jobs.records["pages"].tolist(), strict=True)
    results = jobs.with_failures(
        [
            Info(width, height, ctypes.string_at(format).decode(), _MODES[layout], pages)
            for (format, width, height, layout), pages in rows
        ]
    )
    return results[0] if is_single else results
