"""Pictures that a run must not cost: the second of a pattern, a version that is saved meanwhile,
and one that a resumed batch has already filtered."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from faults import with_faults
from gpu_programs import FAKE_GPU, run_batch, usable, write_files
from program import (
    PROGRAM,
    file_bytes,
    files_below,
    gpufilter,
    random_pixels,
    refusal,
    require_formats,
    write_images,
)

BLUR = "-kgauss5"
NEWER = file_bytes(random_pixels(12, 9, 3, seed=99), "PPM")


@pytest.fixture
def attributes(scratch_folder):
    try:
        os.setxattr(".", "user.test", b"")
    except OSError:
        pytest.skip("needs extended attributes")


@pytest.mark.parametrize(
    ("first", "second", "others"),
    [
        ("a.jpg", "b.jpg", "c.png"),
        ("A.JPG", "B.JPG", "c.jpg"),
        ("a.jpg", "B.jpg", ""),
        ("a.png", "b.jpg", ""),
        ("a.jpg", "b.JPG", "notes.txt"),
        ("a.jpg", "b.jpeg", "logo.png"),
        ("photo.jpg", "chart.png", ""),
        ("IMG_2.jpg", "DSC_1.JPG", "c.png"),
        ("img9.jpg", "img10.jpg", "other.jpg"),
        ("img1.jpg", "img2.jpg", "img10.jpg"),
        ("in/[a] 1.jpg", "in/[a] é.jpg", "in/b.jpg"),
        ("2025/a.jpg", "2026/b.jpg", "c.jpg"),
        ("1_beach_a.jpg", "2_beach_b.jpg", "c.jpg"),
        ("at sea.jpg", "seals.jpg", "tea.jpg"),
        ("NY_1.jpg", "trip_NY.jpg", "c.jpg"),
        ("10.jpg", "21.jpg", "1.jpg 2.jpg"),
        ("z.jpg", "trip/b.jpg", "trip/c.png"),
        ("DSC_0001.jpg", "DSC_0002.jpg", "DSC_0003.jpg"),
    ],
)
def test_the_second_picture_of_a_pattern_is_kept(first, second, others):
    write_images(first, second, *others.split())
    before = files_below()
    warning = gpufilter(BLUR, first, second).stderr.decode()
    after = files_below()
    assert f"{Path(second).name}.~1~" in warning
    assert after.pop(f"{second}.~1~") == before.pop(second) != after.pop(second)
    assert after == before


@pytest.mark.parametrize(
    "names", ["b.png a.png", "a.png -o b.png", "a.png in/b.png", "in/a.png in/b.png"]
)
def test_names_that_no_pattern_gives_are_taken_at_their_word(names):
    images = write_images("a.png", "b.png", "in/a.png", "in/b.png", "in/long.png")
    os.rename("in/b.png", "in/bb.png")
    assert not gpufilter(BLUR, *names.replace("in/b", "in/bb").split()).stderr
    assert len(files_below()) == len(images)


@pytest.mark.parametrize("content", [b"", b"no picture"])
def test_only_pictures_are_kept(content):
    write_images("a.png")
    Path("b.png").write_bytes(content)
    assert not gpufilter(BLUR, "a.png", "b.png").stderr
    assert sorted(files_below()) == ["a.png", "b.png"]


@pytest.mark.parametrize("name", ["P1.ORF", "P1.MOV"])
def test_a_photos_companion_of_unknown_format_is_kept(name):
    write_images("P1.JPG")
    Path(name).write_bytes(b"IIRO and so on")
    assert b".~1~" in gpufilter(BLUR, "-fpng", "P1.JPG", name).stderr
    assert files_below()[f"{name}.~1~"] == b"IIRO and so on"


@pytest.mark.parametrize("output", ["out.png", "out.tif"])
def test_our_own_copy_is_replaced_in_silence(attributes, output):
    require_formats(output[4:])
    write_images("in.png")
    for step in "gauss5", "sobel", "box:3":
        assert not gpufilter("-k", step, "in.png", output).stderr
        os.utime(output)
    assert sorted(files_below()) == ["in.png", output]


def edit_unnoticed(name):
    """Changes the last byte, and keeps the size, the date and the attributes."""
    before = os.stat(name)
    with open(name, "r+b") as file:
        content = file.read()
        file.seek(-1, os.SEEK_END)
        file.write(bytes([content[-1] ^ 1]))
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_an_edited_copy_is_kept_and_so_is_every_backup(attributes):
    write_images("a.ppm", "b.ppm")
    original = Path("b.ppm").read_bytes()
    gpufilter(BLUR, "a.ppm", "b.ppm")
    edit_unnoticed("b.ppm")
    edited = Path("b.ppm").read_bytes()
    assert b"b.ppm.~2~" in gpufilter(BLUR, "a.ppm", "b.ppm").stderr
    assert (files_below()["b.ppm.~1~"], files_below()["b.ppm.~2~"]) == (original, edited)


def test_a_picture_that_was_filtered_in_place_is_no_copy():
    write_images("a.png", "b.png")
    gpufilter(BLUR, "--in-place", "b.png")
    only = Path("b.png").read_bytes()
    gpufilter(BLUR, "a.png", "b.png")
    assert Path("b.png.~1~").read_bytes() == only


@pytest.mark.parametrize("lacks", [{}, {"no_links": 1, "no_rename_flags": 1, "no_tmpfile": 1}])
def test_without_attributes_only_the_same_picture_needs_no_backup(lacks):
    write_images("in.png")
    env = with_faults(no_attributes=1, **lacks)
    for _ in range(2):
        assert not gpufilter(BLUR, "in.png", "out.png", env=env).stderr
    blurred = Path("out.png").read_bytes()
    gpufilter("-ksobel", "in.png", "out.png", env=env)
    assert Path("out.png.~1~").read_bytes() == blurred and len(files_below()) == 3


def test_a_failure_leaves_the_second_picture_its_name():
    write_images("a.png", "b.png")
    Path("a.png").write_bytes(Path("a.png").read_bytes()[:99])
    before = files_below()
    gpufilter(BLUR, "a.png", "b.png", status=1)
    assert files_below() == before


def save_anew(name):
    Path("new").write_bytes(NEWER)
    os.rename("new", name)


def overwrite(name):
    Path(name).write_bytes(NEWER)


def run_meddled_with(moment, meddle, **faults):
    """In place on a.ppm, which must fail and leave the folder as the meddling did."""
    write_images("a.ppm")
    os.utime("a.ppm", (1, 1))
    command = [PROGRAM, BLUR, "--in-place", "a.ppm"]
    env = with_faults(stop_before=moment, **faults)
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE) as process:
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        time.sleep(0.02)  # past a tick of the file system's clock
        meddle("a.ppm")
        expected = {name: data for name, data in files_below().items() if name == "a.ppm"}
        process.send_signal(signal.SIGCONT)
        assert b"while it was in work" in process.stderr.read()
    assert process.returncode == 1 and files_below() == expected


@pytest.mark.parametrize("faults", [{}, {"no_rename_flags": 1, "no_tmpfile": 1}])
@pytest.mark.parametrize("meddle", [save_anew, overwrite, edit_unnoticed, os.remove])
def test_a_change_while_the_output_goes_to_disk_survives(meddle, faults):
    run_meddled_with("sync", meddle, **faults)


@pytest.mark.parametrize("meddle", [save_anew, overwrite, os.remove])
def test_so_does_one_at_the_last_moment(meddle):
    run_meddled_with("exchange", meddle)


def is_open_in(process, name):
    with contextlib.suppress(OSError):  # a descriptor has just been closed
        links = Path(f"/proc/{process.pid}/fd").iterdir()
        return any(link.readlink().name == name for link in links)
    return False


@pytest.mark.parametrize("meddle", [save_anew, edit_unnoticed, os.remove])
def test_a_tiff_that_changes_while_it_is_read_gives_no_output(meddle):
    require_formats("tiff")
    Path("a.tif").write_bytes(file_bytes(random_pixels(600, 600, 3), "TIFF"))
    slow = "--variant=scalar", "-j1", "-kbilateral:6,25"
    for output in "b.tif", "-":
        shutil.copy("a.tif", "in.tif")
        time.sleep(0.02)
        with subprocess.Popen(
            [PROGRAM, *slow, "in.tif", output], stdout=subprocess.PIPE
        ) as process:
            while not is_open_in(process, "in.tif"):
                assert process.poll() is None
            time.sleep(0.02)
            meddle("in.tif")
            assert not process.stdout.read()
        assert process.returncode == 1 and not Path("b.tif").exists()


@pytest.mark.parametrize("where", [[], ["--in-place"]])
@pytest.mark.parametrize("meddle", [save_anew, overwrite, os.remove])
def test_an_input_that_changes_while_it_waits_in_a_group_fails(meddle, where):
    pictures = {name: file_bytes(random_pixels(40, 30, 3), "JPEG") for name in ("a.jpg", "b.jpg")}
    names = write_files(pictures)
    if not where:  # only a file that is replaced is synced
        os.mkdir("out")
        write_files({f"out/{name}": b"old" for name in names})

    def meanwhile(process):
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        meddle("b.jpg")
        process.send_signal(signal.SIGCONT)

    faults = with_faults(stop_before="sync")
    injected = {name: faults[name] for name in ("LD_PRELOAD", "ASAN_OPTIONS", "FAULT_STOP_BEFORE")}
    options = BLUR, "-j1", "--codec=gpu", *where
    batch = run_batch(usable(FAKE_GPU), *options, *names, meanwhile=meanwhile, **injected)
    assert batch.coded_on_gpu() == {"a.jpg"} and "in work" in batch.report["b.jpg"]["error"]
    assert batch.outputs.get("b.jpg") == (
        (None if meddle is os.remove else NEWER) if where else b"old"
    )


def resume(*options, program=PROGRAM):
    """The names of the files that were not skipped."""
    batch = run_batch(program, "--in-place", "-n", *options, *sorted(map(str, Path().glob("?.*g"))))
    assert batch.status == 0
    return batch.named("ok")


@pytest.mark.parametrize("on_gpu", [False, True])
def test_a_batch_in_place_resumes(attributes, on_gpu):
    write_images("a.png", "b.jpg", "c.jpg")
    gpufilter(BLUR, "-dwhole", "a.png", "b.jpg", "c.jpg")
    gpufilter(BLUR, "--in-place", "b.jpg")
    listed = gpufilter(BLUR, "--in-place", "-n", "--dry-run", "a.png", "b.jpg").stdout
    assert listed == b"a.png -> a.png\n"
    program, device = (usable(FAKE_GPU), "--codec=gpu") if on_gpu else (PROGRAM, "-j2")
    assert resume(BLUR, device, program=program) == {"a.png", "c.jpg"}
    assert not resume(BLUR, device, program=program)
    assert files_below("whole").items() <= files_below().items()


def test_only_the_same_steps_and_options_count_as_done(attributes):
    write_images("a.png")
    Path("weights").write_text("1 2 1")
    series = ["-kgauss:1", "-kgauss:1.1", "-kgauss:1 --linear", "-kgauss:1 -z9", "-k@weights"]
    series += ["-kgauss:1 --region=2x2+0+0", "-kgauss:1 --strip", "-kgauss:1 -kcrop:99"]
    assert all(resume(*command.split()) for command in series)
    assert not any(resume(*command.split()) for command in series)
    assert not resume("--kernel=GAUSS:1.0", "--force", "--metadata=all", "--preserve-date")
    Path("weights").write_text("1 3 1")
    assert resume("-k@weights")


def test_a_file_is_done_by_its_contents(attributes):
    write_images("a.png", "b.png")
    original = Path("a.png").read_bytes()
    resume(BLUR, "--preserve-date")
    Path("a.png").write_bytes(original)
    os.utime("b.png", (1, 1))
    assert resume(BLUR) == {"a.png"}
    gpufilter(BLUR, "a.png", "c.png")
    assert resume(BLUR) == {"c.png"}


def test_finished_files_still_match_their_rows(attributes):
    write_images("a.png", "b.png")
    rows = ["a.png,12,9,0,0,4,4", "a.png,12,9,5,5,8,8", "b.png,12,9,0,0,4,4"]
    options = "-kpixelate:4", "-kresize:200%", "--regions=boxes.csv", "--strip"

    def write_table(*rows):
        Path("boxes.csv").write_text("\n".join(["file,width,height,x1,y1,x2,y2", *rows]))

    write_table(*rows)
    gpufilter(*options, "--in-place", "--unmatched=ignore", "a.png")
    write_table(*reversed(rows))
    assert resume(*options) == {"b.png"}
    write_table(*rows[:2], "b.png,24,18,9,9,14,14")
    assert resume(*options) == {"b.png"}


def test_resuming_is_refused_where_it_cannot_be_recorded():
    write_images("a.png")
    before = files_below()
    command = BLUR, "--in-place", "-n", "a.png"
    assert "extended attributes" in refusal(*command, env=with_faults(no_attributes=1))
    assert b"record" in gpufilter(*command, env=with_faults(no_attributes="full"), status=1).stderr
    assert files_below() == before
    assert not gpufilter(BLUR, "--in-place", "a.png", env=with_faults(no_attributes=1)).stderr
