"""The tests of the Python package, which must be installed or on PYTHONPATH."""

import pytest

pytest.register_assert_rewrite("samples")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    from samples import why_no_gpu

    if request.param == "cuda" and (reason := why_no_gpu()):
        pytest.skip(reason)
    return request.param
