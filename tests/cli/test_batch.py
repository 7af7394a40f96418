"""Which inputs a batch finds, and where their outputs go."""

import os
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from program import (
    PROGRAM,
    environment,
    file_bytes,
    files_below,
    gpufilter,
    obey_permissions,
    pixels_of,
    random_pixels,
    write_images,
)

DIM = "-k", "identity:bias=-1"  # shows how many times a file has been filtered


def dimmed(pixels):
    return np.maximum(pixels, 1) - 1


def planned(*arguments, **options):
    """The outputs that --dry-run names."""
    lines = gpufilter(*DIM, "--dry-run", *arguments, **options).stdout.decode().splitlines()
    return [line.split(" -> ")[1] for line in lines]


@pytest.mark.parametrize(
    "options, source, output",
    [
        ("-d out", "in/a.png", "out/a.png"),
        ("-d new/out/", "in/a.png", "new/out/a.png"),
        ("-d out --parents", "in/a.png", "out/in/a.png"),
        ("-d out --suffix=-x", "in/a.b.png", "out/a.b-x.png"),
        ("--suffix=-x", "in.d/plain", "in.d/plain-x"),
        ("--suffix=-x", ".hidden", ".hidden-x"),
        ("--suffix=%s", "a.png", "a%s.png"),
        ("-d out -f pnm", "a.png", "out/a.pnm"),
        ("-d out -f pnm", "plain", "out/plain.pnm"),
        ("-d out -f png", "a.PNG", "out/a.PNG"),
        ("-d out", "a.unknown", "out/a.unknown"),
    ],
)
def test_output_names(options, source, output):
    pixels = write_images(source)[source]
    assert planned(*options.split(), source) == [output]
    assert list(files_below()) == [source]
    gpufilter(*DIM, *options.split(), source)
    assert set(files_below()) == {source, output}
    assert np.array_equal(pixels_of(output), dimmed(pixels))


def test_parents_never_leaves_the_folder(tmp_path, monkeypatch):
    write_images("top.png", "here/a.png", "here/sub/b.png", "far.png")
    monkeypatch.chdir("here")
    names = "../top.png", "sub/../../here/./a.png", "sub//b.png", tmp_path / "far.png"
    gpufilter(*DIM, "--parents", "-d", "out", *names)
    far = str(tmp_path / "far.png")[1:]
    assert set(files_below("out")) == {"top.png", "here/a.png", "sub/b.png", far}


@pytest.mark.parametrize("root", ["in", "in/", "./in//", "in/.", "link"])
def test_a_walk_is_sorted_and_takes_images_in_any_case(root):
    names = ["B.PNG", "a.Jpeg", "c.png/d.ppm", "e/f/.g.jpg", "z.png"]
    write_images(*(f"in/{name}" for name in reversed(names)), "in/notes.txt", "in/png")
    os.mkfifo("in/fifo.png")
    os.symlink("in", "link")
    assert planned("-r", "-d", "out", root) == [f"out/{name}" for name in names]


def test_parents_keeps_the_walked_folder():
    write_images("in/sub/a.png", "b.png")
    assert planned("-r", "--parents", "-dout", "in", "b.png") == ["out/in/sub/a.png", "out/b.png"]


def test_a_walk_takes_links_to_files_and_warns_of_links_to_folders():
    write_images("in/a.png", "elsewhere/b.png")
    os.symlink("../elsewhere/b.png", "in/b.png")
    os.symlink(".", "in/loop")
    assert b"in/loop" in gpufilter(*DIM, "-r", "-d", "out", "in").stderr
    assert set(files_below("out")) == {"a.png", "b.png"}


def test_a_dangling_link_fails_alone():
    write_images("in/a.png")
    os.symlink("absent", "in/b.png")
    assert b"in/b.png" in gpufilter(*DIM, "-r", "-d", "out", "in", status=1).stderr
    assert list(files_below("out")) == ["a.png"]


def test_an_output_folder_inside_the_tree_is_not_walked():
    write_images("in/a.png")
    for spelling in "in/out", "./in/../in/out/":
        gpufilter(*DIM, "-r", "-d", spelling, "in")
        assert set(files_below("in")) == {"a.png", "out/a.png"}


def test_an_unreadable_folder_is_reported_and_the_rest_go_on():
    write_images("in/a.png", "in/locked/b.png", "in/z.png")
    os.chmod("in/locked", 0)
    try:
        result = gpufilter(*DIM, "-r", "-d", "out", "in", status=1, preexec_fn=obey_permissions)
    except subprocess.SubprocessError:
        pytest.skip("root cannot give up its privilege here")
    finally:
        os.chmod("in/locked", 0o700)
    assert result.stderr == b"gpufilter: in/locked: Permission denied\n"
    assert set(files_below("out")) == {"a.png", "z.png"}


def test_whatever_a_glob_catches_fails_alone():
    write_images("a.png", "folder/b.png")
    Path("notes.txt").write_text("no picture")
    result = gpufilter(*DIM, "-d", "out", "absent.png", "folder", "notes.txt", "a.png", status=1)
    causes = dict(line.split(": ", 2)[1:] for line in result.stderr.decode().splitlines())
    assert set(causes) == {"absent.png", "folder", "notes.txt"} and "-r" in causes["folder"]
    assert list(files_below("out")) == ["a.png"]


@pytest.mark.parametrize(
    "text",
    [
        "a.png\n é b.png\n",
        "a.png\n é b.png",
        "\ufeffa.png\r\n é b.png\r\n",
        "a.png\r é b.png\r",
        "\n\r\na.png\n \t\n\n é b.png\n\n",
    ],
)
def test_lists_as_people_save_them(text):
    write_images("a.png", " é b.png")
    Path("list").write_bytes(text.encode())
    expected = ["out/a.png", "out/ é b.png"]
    assert planned("-d", "out", "--files-from=list") == expected
    assert planned("-d", "out", "--files-from=-", input=text.encode()) == expected


def test_null_separated_names_are_exact():
    names = ["a\r\nb.png", " ", "\ufeff.png", "-"]
    write_images(*names)
    gpufilter(*DIM, "-d", "out", "-0", "--files-from=-", input="\0\0".join(names).encode())
    assert set(files_below("out")) == set(names)


@pytest.mark.parametrize("text", [b"a.png\0", "a.png\n".encode("utf-16")])
def test_nul_bytes_in_a_list_of_lines_are_explained(text):
    result = gpufilter(*DIM, "-d", "out", "--files-from=-", input=text, status=2)
    assert b"-0" in result.stderr and b"UTF-8" in result.stderr


def test_operands_and_several_lists_add_up():
    write_images("a.png", "in/b.png", "c.png")
    Path("1").write_text("in")
    Path("2").write_text("c.png")
    outputs = planned("-rd", "out", "--files-from=1", "--files-from=2", "a.png")
    assert outputs == ["out/a.png", "out/b.png", "out/c.png"]


def test_an_empty_batch_warns_and_succeeds():
    os.mkdir("empty")
    for source in ["--files-from=-"], ["-r", "empty"]:
        result = gpufilter(*DIM, "-d", "out", "--progress=always", *source, input=b"")
        assert result.stderr == b"gpufilter: warning: found no images to filter\n"


def test_in_place_replaces_each_file_once():
    pixels = write_images("in/a.png")["in/a.png"]
    os.symlink("in/a.png", "soft.png")
    os.link("in/a.png", "hard.png")
    names = "in/a.png", "./in/a.png", "soft.png", "hard.png", "in", "in/a.png"
    gpufilter(*DIM, "--in-place", "-r", "-j1", *names)
    assert os.path.islink("soft.png")
    for name in "in/a.png", "hard.png":
        assert np.array_equal(pixels_of(name), dimmed(pixels))


def test_in_place_keeps_the_format_of_a_misnamed_file():
    Path("logo.jpg").write_bytes(file_bytes(random_pixels(4, 4, 4)))
    gpufilter(*DIM, "--in-place", "logo.jpg")
    with Image.open("logo.jpg") as image:
        assert (image.format, image.mode) == ("PNG", "RGBA")


def test_overlapping_globs_do_a_file_once():
    write_images("a.png")
    assert len(planned("-d", "out", "a.png", "./a.png", "a.png")) == 1


def test_no_clobber_does_only_what_is_missing():
    write_images("a.png", "b.png")
    os.mkdir("out")
    Path("out/a.png").write_text("kept")
    assert planned("-n", "-d", "out", "a.png", "b.png") == ["out/b.png"]
    gpufilter(*DIM, "-n", "-d", "out", "a.png", "b.png")
    gpufilter(*DIM, "--no-clobber", "b.png", "out/a.png")
    assert Path("out/a.png").read_text() == "kept" and Path("out/b.png").exists()


@pytest.mark.parametrize("options, extension", [([], "png"), (["-fjpeg"], "jpg")])
def test_a_resumed_suffix_run_does_not_filter_its_own_results(options, extension):
    write_images("in/a.png", "in/b.png")
    gpufilter(*DIM, "--suffix=-x", *options, "in/a.png")
    assert b"-n" in gpufilter(*DIM, "--suffix=-x", *options, "-r", "in", status=2).stderr
    for _ in range(2):
        gpufilter(*DIM, "--suffix=-x", *options, "-rn", "in")
        assert set(files_below("in")) == {"a.png", "b.png", f"a-x.{extension}", f"b-x.{extension}"}


def test_dry_run_tells_of_missing_inputs_and_writes_no_report():
    write_images("a.png")
    assert planned("-d", "out", "--report=r", "absent.png", "a.png", status=1) == ["out/a.png"]
    assert os.listdir() == ["a.png"]


@pytest.mark.parametrize(
    "option", ["--looped", "--variant=tensor", "--variant=avx512", "--device=gpu:7", "--codec=gpu"]
)
def test_dry_run_fails_where_the_device_would(option):
    write_images("a.jpg")
    command = [PROGRAM, *DIM, option, "-dout", "a.jpg"]
    env = environment(CUDA_VISIBLE_DEVICES="")
    dry = subprocess.run([*command, "--dry-run"], env=env, capture_output=True)
    assert os.listdir() == ["a.jpg"]
    real = subprocess.run(command, env=env, capture_output=True)
    assert (dry.returncode, dry.stderr) == (real.returncode, real.stderr)
    assert dry.returncode == (0 if dry.stdout else 3)


@pytest.mark.parametrize("count", [1, 3, 7, 20])
def test_shards_are_even_disjoint_and_blind_to_order_and_repeats(count):
    names = list(write_images(*(f"{i}.png" for i in range(17))))
    generator = random.Random(count)
    shares = []
    for k in range(1, count + 1):
        given = names + generator.sample(names, 3)
        generator.shuffle(given)
        shares.append(planned("-d", "out", f"--shard={k}/{count}", *given))
    assert sorted(sum(shares, [])) == sorted(f"out/{name}" for name in names)
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


@pytest.mark.parametrize("destination", ["--output-dir=in/out", "--suffix=-x"])
def test_finished_outputs_do_not_change_the_shares(destination):
    write_images(*(f"in/{i}.png" for i in range(9)))
    command = "-rn", destination, "in"
    second = planned(*command, "--shard=2/3")
    gpufilter(*DIM, *command, "--shard=1/3")
    assert planned(*command, "--shard=2/3") == second
    gpufilter(*DIM, *command, "--shard=2/3")
    os.remove(second[1])
    assert planned(*command, "--shard=2/3") == [second[1]]
