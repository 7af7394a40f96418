"""A batch that would destroy a file, or one of its own results, writes nothing."""

import os
from pathlib import Path

import pytest
from program import files_below, gpufilter, refusal, write_images

BLUR = "-k", "gauss3"


@pytest.fixture(autouse=True)
def inputs(scratch_folder):
    write_images("a.png", "a.jpg", "b.png", "in/a.png", "in/c.png")


def test_one_name_from_two_folders():
    line = refusal(*BLUR, "-d", "out", "b.png", "a.png", "in/a.png")
    assert all(word in line for word in ("out/a.png", " a.png", "in/a.png", "--parents"))


def test_two_extensions_that_become_one():
    assert "a.jpg and a.png" in refusal(*BLUR, "-d", "out", "-f", "pnm", "a.png", "a.jpg")


def test_paths_that_parents_makes_equal(monkeypatch):
    monkeypatch.chdir("in")
    assert "add --parents" not in refusal(*BLUR, "-d", "out", "--parents", "a.png", "../a.png")


@pytest.mark.parametrize("resume", [[], ["-n"]])
@pytest.mark.parametrize(
    "folder", ["in", "./in/", "new/../in", "new/deep/../../link", "link", "deep/../in", "{}/in"]
)
def test_an_output_that_is_its_input_by_any_path(folder, resume, tmp_path):
    os.symlink("in", "link")
    os.symlink(tmp_path / "in", "deep")
    assert "--in-place" in refusal(*BLUR, *resume, "-d", folder.format(tmp_path), "in/c.png")


def test_dots_after_a_link_lead_above_its_target():
    os.mkdir("in/sub")
    os.symlink("in/sub", "link")
    refusal(*BLUR, "-d", "link/..", "in/c.png")
    gpufilter(*BLUR, "-d", "link/..", "b.png")
    assert os.path.exists("in/b.png")


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("target", ["a.png", "b.png"])
def test_an_output_linked_to_an_input(link, target, tmp_path):
    os.mkdir("out")
    link(tmp_path / target, "out/a.png")
    assert target in refusal(*BLUR, "-d", "out", "a.png", "b.png")


def test_outputs_linked_to_each_other():
    write_images("out/a.png")
    os.link("out/a.png", "out/b.png")
    refusal(*BLUR, "-d", "out", "a.png", "b.png")


def test_a_dangling_link_to_another_output():
    os.mkdir("out")
    os.symlink("../out/b.png", "out/a.png")
    refusal(*BLUR, "-d", "out", "a.png", "b.png")


def test_an_input_that_only_this_run_would_create():
    assert "a-x.png" in refusal(*BLUR, "--suffix=-x", "a.png", "a-x.png")


def test_collisions_in_other_shards_count():
    for share in 1, 2, 3:
        refusal(*BLUR, f"--shard={share}/3", "-d", "out", "a.png", "b.png", "in/a.png")


def test_dry_run_finds_collisions():
    refusal(*BLUR, "--dry-run", "-d", "out", "a.png", "in/a.png")


@pytest.mark.parametrize(
    "command",
    [
        "--report=link a.png o.png",
        "--report=link --in-place a.png",
        "--report=o a.png ./o",
        "--report=out/plain -d out plain",
        "--report=list -d out --files-from=list",
        "--report=weights -k @weights a.png o.png",
    ],
)
def test_the_report_overwrites_nothing_that_the_run_uses(command):
    write_images("plain")
    os.symlink("a.png", "link")
    Path("list").write_text("a.png")
    Path("weights").write_text("1 2 1")
    assert "--report" in refusal(*BLUR, *command.split())


def test_outputs_may_share_a_device():
    os.mkdir("out")
    for name in "a.png", "b.png":
        os.symlink(os.devnull, f"out/{name}")
    gpufilter(*BLUR, "-d", "out", f"--report={os.devnull}", "a.png", "b.png")


def test_names_that_lead_nowhere_fail_alone():
    os.symlink("loop.png", "loop.png")
    names = "loop.png", "x" * 5000, "y/" * 3000 + "z.png"
    result = gpufilter(*BLUR, "-d", "out", *names, "a.png", status=1)
    assert len(result.stderr.splitlines()) == len(names)
    assert list(files_below("out")) == ["a.png"]


def test_one_collision_among_very_many_names():
    names = [f"{i % 100}/{i}.png" for i in range(100_000)] + ["late/54321.png"]
    line = refusal(*BLUR, "-d", "out", "--files-from=-", input="\n".join(names).encode())
    assert "21/54321.png and late/54321.png" in line


@pytest.mark.parametrize("letter", ["x", "\u00e9"])
@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("-d @/out @/a.png @/in/a.png", "add --parents to keep their folders apart"),
        ("-d @ @/a.png", "or use --in-place"),
        ("--suffix=-x @/a.png @/a-x.png", "the result of an earlier run"),
        ("--report=@/o a.png @/o", "give --report another name"),
        ("--report=@/absent/r a.png o.png", "its folder does not exist"),
        ("--report=@ a.png o.png", "Is a directory"),
        ("@ o.png", "use -r -d DIR"),
        ("a.png @", "put -d before it"),
        ("a.png @/o.xyz", "or give --format"),
        ("-d @/a.png b.png", "before the inputs"),
        ("-d out --files-from=@/absent", "No such file or directory"),
        ("-d out --files-from=@/a.png", "save it as UTF-8 text"),
    ],
)
def test_long_names_leave_room_for_the_cause(command, cause, letter):
    folder = "/".join([letter * 101] * 12)
    write_images(f"{folder}/a.png")
    line = refusal(*BLUR, *command.replace("@", folder).split())
    assert line.endswith(cause) and "\\x" not in line
