"""The tests of the Python package, which must be installed or on PYTHONPATH."""

import contextlib
import ctypes

import pytest

pytest.register_assert_rewrite("samples")

# The command's libwebp must come before torchvision's, which has the same name and other bytes.
with contextlib.suppress(OSError):
    ctypes.CDLL("libwebp.so.7")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    from samples import why_no_gpu

    if request.param == "cuda" and (reason := why_no_gpu()):
        pytest.skip(reason)
    return request.param
