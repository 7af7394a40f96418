"""The command's options as keywords, and their texts for the library."""

import operator
from collections.abc import Sequence
from typing import Any, TypedDict

from ._library import c_text

Regions = str | Sequence[str] | None
Colour = str | tuple[int, int, int] | None
Range = str | tuple[float, float] | None
OptionTexts = tuple[tuple[str, bytes | None], ...]  # a flag has None


class Filtering(TypedDict, total=False):
    border: str | None
    alpha: str | None
    linear: bool
    gray: bool
    region: Regions
    background: Colour
    allow_files: bool


class Encoding(Filtering, total=False):
    srgb: bool
    grow: str | None
    quality: int | None
    compression: int | None
    subsample: str | int | None
    lossless: bool
    bilevel: bool
    progressive: bool
    optimize: bool
    max_pixels: int | None
    codec: str | None
    no_clobber: bool


class Converting(Encoding, total=False):
    format: str | None
    page: int | None
    range: Range
    raw: str | None
    metadata: str | None
    strip: bool
    force: bool
    preserve_date: bool


def option_texts(**options: Any) -> OptionTexts:
    """Takes the keywords of Converting that Settings has no place of its own for."""
    texts: OptionTexts = ()
    for keyword, value in options.items():
        if value is None:
            continue
        is_flag = Converting.__annotations__[keyword] is bool
        if value or not is_flag:
            texts += ((keyword.replace("_", "-"), None if is_flag else _text(keyword, value)),)
    return texts


def _text(keyword: str, value: Any) -> bytes:
    if isinstance(value, str):
        return c_text(value, keyword)
    if keyword == "range" and isinstance(value, (tuple, list)):
        return ",".join(map(str, value)).encode()
    if keyword == "background" and isinstance(value, (tuple, list)):
        if len(value) != 3 or not all(0 <= level <= 255 for level in value):
            raise ValueError(f"background is {value}, not red, green and blue from 0 to 255")
        return b"#" + bytes(value).hex().encode()
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{keyword} must be a str or an int, not {type(value).__name__}")
    return b"%d" % operator.index(value)
