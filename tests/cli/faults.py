"""Running the program with tests/faults/inject.c loaded, which describes the settings."""

import os

import pytest
from program import PROGRAM

INJECTOR = PROGRAM.parent / "tests/inject.so"


def with_faults(**settings):
    """An environment in which, say, kind="write" sets FAULT_KIND."""
    if not INJECTOR.exists():
        pytest.skip(f"needs {INJECTOR}, which make check builds")
    return {
        **os.environ,
        "LD_PRELOAD": str(INJECTOR),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        "GPUFILTER_DEVICE": "cpu",
        **{f"FAULT_{name.upper()}": str(value) for name, value in settings.items()},
    }
