"""Where a file system takes two names for one, no picture is lost to the other."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from faults import with_faults
from program import PROGRAM, files_below, gpufilter, pixels_of, refusal, write_images

COPY = "-k", "identity"
FILE_SYSTEMS = {
    "local": {},
    "no-unnamed": {"no_tmpfile": 1},
    "no-flag": {"no_tmpfile": 1, "no_rename_flags": 1},
    "no-links": {"no_tmpfile": 1, "no_rename_flags": 1, "no_links": 1},
}


@pytest.fixture(params=FILE_SYSTEMS)
def folding(request):
    """Relative names lose their case; absolute ones, here the inputs, keep it."""
    return with_faults(fold_case=1, **FILE_SYSTEMS[request.param])


def absolute(*names):
    return write_images(*(str(Path(name).absolute()) for name in names))


def test_both_names_work_where_case_counts():
    images = write_images("IMG.PNG", "img.png")
    for _ in range(2):
        gpufilter(*COPY, "-dout", *images)
        assert all(np.array_equal(pixels_of(f"out/{name}"), images[name]) for name in images)


@pytest.mark.parametrize("options", [[], ["-n"]])
@pytest.mark.parametrize("names", [("IMG.PNG", "img.png"), ("img.png", "IMG.PNG")])
def test_the_second_spelling_fails(names, options, folding):
    images = absolute(*names)
    done = gpufilter(*COPY, "-j1", *options, "-dout", *images, env=folding, status=1)
    assert all(f"out/{name}".encode() in done.stderr for name in names)
    assert os.listdir("out") == ["img.png"]
    assert np.array_equal(pixels_of("out/img.png"), next(iter(images.values())))


def test_folders_that_become_one(folding):
    absolute("in/A/x.png", "in/a/x.png")
    done = gpufilter(*COPY, "-rdout", Path("in").absolute(), env=folding, status=1)
    assert done.stderr.count(b"not written") == 1
    assert list(files_below("out")) == ["a/x.png"]


def test_one_of_each_pair_is_written_among_many_threads(folding):
    images = absolute(*(f"{i}{letter}.png" for i in range(100) for letter in "Aa"))
    done = gpufilter(*COPY, "-j8", "-dout", *images, env=folding, status=1)
    assert done.stderr.count(b"not written") == len(os.listdir("out")) == 100


def test_where_each_spelling_has_its_own_inode_number():
    images = absolute("img.png", "IMG.PNG")
    folding = with_faults(fold_case=1, inode_by_name=1)
    gpufilter(*COPY, "-j1", "-dout", *images, env=folding, status=1)
    assert np.array_equal(pixels_of("out/img.png"), next(iter(images.values())))


def test_files_that_are_there_already_collide_at_once(folding):
    images = absolute("IMG.PNG", "img.png", "a.png", "a-x.png", "out/img.png")
    assert "both" in refusal(*COPY, "-dout", *list(images)[:2], env=folding)
    assert "input a-x.png" in refusal(*COPY, "--suffix=-X", "a.png", "a-x.png", env=folding)


def test_a_file_named_in_two_spellings_is_filtered_once(folding):
    [before] = write_images("a.png").values()
    gpufilter("-k", "identity:scale=-1,bias=255", "--in-place", "a.png", "A.PNG", env=folding)
    assert np.array_equal(pixels_of("a.png"), 255 - before)


def test_another_run_of_the_same_batch_is_no_alias():
    images = write_images(*(f"{i}.png" for i in range(300)))
    runs = [subprocess.Popen([PROGRAM, *COPY, "-dout", *images]) for _ in range(2)]
    assert [run.wait(120) for run in runs] == [0, 0]
    assert set(os.listdir("out")) == set(images)
