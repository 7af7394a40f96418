"""The files that macOS leaves among pictures do not fail a batch."""

from pathlib import Path

import pytest
from program import files_below, gpufilter, write_images

BLUR = "-k", "gauss3"
APPLE_DOUBLE = b"\0\5\x16\7\0\2\0\0" + bytes(4088)
SIDECARS = {
    "in/._a.jpg": APPLE_DOUBLE,
    "in/._empty.png": b"",
    "in/__MACOSX/trip/._b.jpg": APPLE_DOUBLE,
    "in/.AppleDouble/a.jpg": APPLE_DOUBLE,
    "in/.DS_Store": b"\0\0\0\1Bud1",
}


@pytest.fixture(autouse=True)
def folder_from_a_mac(scratch_folder):
    write_images("in/a.jpg")
    for name, data in SIDECARS.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)


def test_a_search_passes_over_them():
    assert not gpufilter(*BLUR, "-rdout", "in").stderr
    assert list(Path("out").iterdir()) == [Path("out/a.jpg")]


@pytest.mark.parametrize("listed", [False, True])
def test_a_pattern_or_list_gets_one_warning(listed):
    names = ["in/a.jpg", "in/__MACOSX", "in/.AppleDouble/", *SIDECARS]
    inputs = ["--files-from=-"] if listed else names
    done = gpufilter(*BLUR, "-dout", *inputs, input="\n".join(names).encode())
    [warning] = done.stderr.splitlines()
    assert b"left out 7" in warning and b"macOS" in warning
    assert list(files_below("out")) == ["a.jpg"]


def test_a_picture_with_such_a_name_is_filtered():
    write_images("in/._real.png", "in/__MACOSX/real.png")
    gpufilter(*BLUR, "-rdout", "in")
    assert set(files_below("out")) == {"a.jpg", "._real.png", "__MACOSX/real.png"}


def test_one_that_stands_for_a_picture_still_fails():
    assert b"macOS" in gpufilter(*BLUR, "in/._a.jpg", "b.jpg", status=1).stderr
    Path("in/b.jpg").write_bytes(APPLE_DOUBLE)
    assert b"in/b.jpg" in gpufilter(*BLUR, "-rdout", "in", status=1).stderr
