"""The library's filters, kept from one call to the next."""

import ctypes
import functools
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import _library
from ._axes import Ints, Packing, axes_of, geometry_of, memory_order, packing_of, sides_of
from ._library import IMAGE, Cause, Error, c_text
from ._options import OptionTexts, Regions

Step = str | os.PathLike[str]
Steps = Step | Sequence[Step | None]  # for all pictures, or for each
# border, alpha, linear, gray, region, allow_files and the rest. A plain tuple is quickest to make.
Settings = tuple[str | None, str | None, bool, bool, Regions, bool, OptionTexts]

_FILTERS_KEPT = 256
_PLANS_KEPT = 1024  # by each filter


class Plan(NamedTuple):
    """What a filter does with arrays of one shape, strides and axes."""

    axes: str
    source_geometry: bytes
    result: Packing


class _NeedsFiles(Exception):
    """A step names a file that the caller allows."""


class Filter:
    """Never changed once made, so threads share it."""

    def __init__(
        self, steps: tuple[Step, ...], settings: Settings, opens_files: bool = False
    ) -> None:
        border, alpha, linear, gray, region, allow_files, more = settings
        if not opens_files and any(isinstance(step, os.PathLike) for step in steps):
            raise _NeedsFiles
        options: list[tuple[str, bytes | None]] = [("allow-files", None)] if opens_files else []
        options += [("kernel", _kernel_text(step)) for step in steps]
        modes = ("border", border), ("alpha", alpha)
        options += [(name, c_text(text, name)) for name, text in modes if text is not None]
        options += [(name, None) for name, is_on in (("linear", linear), ("gray", gray)) if is_on]
        options += more  # before the regions, which "grow" enlarges
        if region is not None:
            regions = region if isinstance(region, list | tuple) else [region]
            if not regions:
                raise ValueError("region is an empty list; None filters the whole image")
            options += [("region", c_text(text, "region")) for text in regions]

        error = Error()
        self.handle: int = _library.filter_new(None, error)
        if not self.handle:
            raise error.exception()
        _library.free_with(self, _library.filter_free, self.handle)
        for name, value in options:
            if _library.filter_add_option(self.handle, name.encode(), value, error):
                is_allowed = allow_files and error.cause == Cause.NEEDS_FILES
                raise _NeedsFiles if is_allowed else error.exception()
        self.warnings = os.fsdecode(_library.filter_warnings(self.handle)).splitlines()
        self._plans: dict[tuple[Ints, Ints, str | None], Plan] = {}

    def plan(self, shape: Ints, strides: Ints, axes: str | None) -> Plan:
        plan = self._plans.get((shape, strides, axes))
        if plan is None:
            if len(self._plans) >= _PLANS_KEPT:
                self._plans.clear()
            plan = self._plans[shape, strides, axes] = self._new_plan(tuple(shape), strides, axes)
        return plan

    def _new_plan(self, shape: Ints, strides: Ints, axes: str | None) -> Plan:
        axes = axes_of(shape, axes)
        sides = sides_of(shape, axes)
        source = IMAGE.pack(0, 0, sides["W"], sides["H"], sides["C"] - 1)
        result, error = ctypes.create_string_buffer(IMAGE.size), Error()
        if _library.filter_result(self.handle, source, result, error):
            # An image that a crop or a region misses is a wrong argument too.
            raise error.exception() if error.cause == Cause.NO_MEMORY else ValueError(str(error))
        width, height, layout = IMAGE.unpack(result.raw)[2:]
        if layout > 0 and "C" not in axes:
            raise ValueError(f"the steps add alpha, for which the axes {axes} have no C")
        sides.update(W=width, H=height, C=layout + 1)
        packing = packing_of(sides, axes, memory_order(shape, strides, axes))
        return Plan(axes, geometry_of(shape, strides, axes), packing)


def _kernel_text(step: Step) -> bytes:
    return c_text(f"@{os.fsdecode(step)}" if isinstance(step, os.PathLike) else step, "a step")


_kept_filter: Callable[..., Filter] = functools.lru_cache(_FILTERS_KEPT)(Filter)


def _one_filter(steps: tuple[Any, ...], settings: Settings) -> Filter:
    """One that reads files is never kept, since they may change."""
    *modes, region, allow_files, more = settings
    try:
        try:
            hashable = tuple(region) if isinstance(region, list) else region
            return _kept_filter(steps, (*modes, hashable, allow_files, more))
        except TypeError:  # an argument cannot be hashed; Filter() says which is wrong
            pass
        return Filter(steps, settings)
    except _NeedsFiles:
        pass
    if not allow_files:
        # The library's leave is for all steps, so the texts must first pass without it.
        _one_filter(tuple(step for step in steps if not isinstance(step, os.PathLike)), settings)
    return Filter(steps, settings, opens_files=True)


def _is_list(step: object) -> bool:
    return isinstance(step, (list, tuple))


def filter_for(steps: tuple[Steps, ...], settings: Settings) -> Filter | None:
    """None if a step is a list."""
    try:
        filter = _kept_filter(steps, settings)
    except (TypeError, _NeedsFiles):
        filter = None
    if filter is None:
        if any(map(_is_list, steps)):
            return None
        filter = _one_filter(steps, settings)
    for line in filter.warnings:
        _library.warn(line)
    return filter


def filters_for(
    steps: tuple[Any, ...], settings: Settings, count: int | None
) -> Filter | list[Filter]:
    """One for all of `count` pictures, or one for each. A count of None is a picture on its own."""
    if shared := filter_for(steps, settings):
        return shared
    for step in filter(_is_list, steps):
        if count is None:
            raise TypeError(f"for one picture, a step must be a str, not {type(step).__name__}")
        if len(step) != count:
            raise ValueError(f"a list of steps has {len(step)} for {count} pictures")
    if not count:
        return _one_filter(tuple(step for step in steps if not _is_list(step)), settings)

    made: dict[tuple[Any, ...], Filter] = {}
    filters = []
    for index in range(count):
        own = tuple(
            step[index] if _is_list(step) else step
            for step in steps
            if not _is_list(step) or step[index] is not None
        )
        try:
            if any(map(_is_list, own)):
                raise TypeError("a list of steps holds one text or None for each picture")
            filters.append(made.get(own) or made.setdefault(own, _one_filter(own, settings)))
        except (TypeError, ValueError) as mistake:
            mistake.args = (f"the steps of picture {index}: {mistake}",)
            raise
    for line in dict.fromkeys(line for one in made.values() for line in one.warnings):
        _library.warn(line)
    return filters
