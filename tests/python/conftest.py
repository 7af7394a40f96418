"""The tests of the Python package, which must be installed or on PYTHONPATH."""

import pytest

pytest.register_assert_rewrite("samples")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
