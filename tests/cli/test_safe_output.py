"""An output appears whole or not at all, and what was there before is respected."""

import contextlib
import os
import pty
import resource
import signal
import stat
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from faults import with_faults
from program import PROGRAM, file_bytes, files_below, gpufilter, obey_permissions, random_pixels

COPY = ["-k", "identity"]
PICTURE = file_bytes(random_pixels(300, 200, 3), "PPM")
OLD = b"the old file"
DEEP = file_bytes(np.full((4, 4, 1), 10000, np.uint16))


@pytest.fixture(params=["unnamed", "named"])
def environment(request):
    """Both kinds of temporary file."""
    return with_faults(no_tmpfile=1) if request.param == "named" else None


def write_to(output, *arguments, **options):
    return gpufilter(*COPY, *arguments, "-", output, input=PICTURE, **options)


def old_file(name="out.ppm", mode=0o644):
    path = Path(name)
    path.write_bytes(OLD)
    path.chmod(mode)
    return path


def assert_only_the_old_file():
    assert os.listdir() == ["out.ppm"]
    assert Path("out.ppm").read_bytes() == OLD


def write_without_privilege(output):
    try:
        return write_to(output, status=1, preexec_fn=obey_permissions)
    except subprocess.SubprocessError:
        pytest.skip("root cannot give up its privilege here")


def has_written(process):
    """Whether it has a file open in this folder, with something in it."""
    with contextlib.suppress(FileNotFoundError):
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            if os.readlink(link).startswith(os.getcwd() + "/") and link.stat().st_size > 0:
                return True
    return False


@contextlib.contextmanager
def half_way(*arguments, env):
    """The program once it has written a frame to out.ppm, while it waits for the next."""
    command = [PROGRAM, *COPY, *arguments, "-", "out.ppm"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=env) as process:
        process.stdin.write(PICTURE)
        process.stdin.flush()
        deadline = time.monotonic() + 30
        while not has_written(process):
            assert time.monotonic() < deadline
            time.sleep(0.005)
        yield process


@pytest.mark.parametrize(
    "ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM, signal.SIGUSR1]
)
def test_a_signal_leaves_only_the_old_file(ending, environment):
    if signal.getsignal(ending) == signal.SIG_IGN:
        pytest.skip("the signal is ignored here")
    old_file()
    with half_way(env=environment) as process:
        process.send_signal(ending)
        assert process.wait(30) == -ending
    assert_only_the_old_file()


def test_sigkill_leaves_only_the_old_file():
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("this file system lacks O_TMPFILE")
    old_file()
    with half_way(env=None) as process:
        process.kill()
    assert_only_the_old_file()


def test_a_signal_in_a_busy_batch_leaves_only_whole_files(environment):
    names = [f"{i}.ppm" for i in range(1500)]
    small = file_bytes(random_pixels(8, 8, 3), "PPM")
    for name in names:
        Path(name).write_bytes(small)
    for folder in "abcde":
        command = [PROGRAM, *COPY, "-j8", "-d", folder, *names]
        with subprocess.Popen(command, env=environment) as process:
            while process.poll() is None and not Path(folder, "20.ppm").exists():
                time.sleep(0.001)
            process.terminate()
        assert set(os.listdir(folder)) <= set(names)
        assert {path.read_bytes() for path in Path(folder).iterdir()} == {small}


def test_a_full_disk_leaves_only_the_old_file():
    old_file()
    done = write_to("out.ppm", status=1, env=with_faults(kind="write", first=2, last=10**9))
    assert b"out.ppm: cannot write: No space left on device" in done.stderr
    assert_only_the_old_file()


def test_a_full_device_is_reported():
    with open("/dev/full", "wb") as full:
        assert b"No space left on device" in write_to("-", stdout=full, status=1).stderr


def test_a_file_size_limit_leaves_only_the_old_file(environment):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))

    old_file()
    assert b"too large" in write_to("out.ppm", status=1, preexec_fn=limit, env=environment).stderr
    assert_only_the_old_file()


def test_a_truncated_input_leaves_only_the_old_file(environment):
    old_file()
    gpufilter(*COPY, "-", "out.ppm", input=PICTURE[:-1], status=1, env=environment)
    assert_only_the_old_file()


def test_a_read_only_file_is_not_replaced():
    old_file(mode=0o444)
    assert b"read-only" in write_without_privilege("out.ppm").stderr
    assert_only_the_old_file()


def test_a_read_only_folder_is_named_as_the_cause():
    old_file()
    os.chmod(".", 0o555)
    try:
        assert b"folder: Permission denied" in write_without_privilege("out.ppm").stderr
    finally:
        os.chmod(".", 0o755)
    assert_only_the_old_file()


def test_the_longest_name_and_path(environment):
    name = "n" * (os.pathconf(".", "PC_NAME_MAX") - 4) + ".ppm"
    folder = ("d" * 199 + "/") * 20 + "d" * 89
    os.makedirs(folder)
    for path in name, name, f"{folder}/a.ppm", f"{folder}/a.ppm":
        write_to(path, env=environment)
        assert Path(path).read_bytes() == PICTURE
    assert b"too long" in write_to("n" + name, status=1).stderr


def test_a_new_file_honours_the_umask(environment):
    write_to("out.ppm", umask=0o027, env=environment)
    assert stat.S_IMODE(os.stat("out.ppm").st_mode) == 0o640


@pytest.mark.parametrize("mode", [0o600, 0o666, 0o2751])
def test_a_replaced_file_keeps_its_mode(mode, environment):
    path = old_file(mode=mode)
    write_to(path, umask=0o027, env=environment)
    assert (stat.S_IMODE(path.stat().st_mode), path.read_bytes()) == (mode, PICTURE)


def test_a_replaced_file_keeps_its_owner():
    path = old_file()
    try:
        os.chown(path, 123, 456)
    except OSError:
        pytest.skip("only root can give a file away")
    write_to(path)
    assert (path.stat().st_uid, path.stat().st_gid) == (123, 456)


def test_a_replaced_file_keeps_its_access_list():
    owner, user, group, mask, others, nobody = 1, 2, 4, 16, 32, 2**32 - 1
    entries = [(owner, 6, nobody), (user, 6, 123), (group, 0, nobody), (mask, 6, nobody)]
    entries.append((others, 0, nobody))
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(old_file(), "system.posix_acl_access", access)
    except OSError:
        pytest.skip("this file system has no access control lists")
    write_to("out.ppm")
    assert os.getxattr("out.ppm", "system.posix_acl_access") == access


@pytest.mark.parametrize("dangling", [False, True])
def test_symbolic_links_are_written_through(dangling):
    os.makedirs("a/b")
    os.symlink("a/b/second", "first.ppm")
    os.symlink("../real", "a/b/second")
    if not dangling:
        old_file("a/real")
    write_to("first.ppm")
    assert os.path.islink("first.ppm") and os.path.islink("a/b/second")
    assert Path("a/real").read_bytes() == PICTURE


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("loop.ppm", b"symbolic links"),
        ("absent/out.ppm", b"folder does not exist"),
    ],
)
def test_an_impossible_output_is_explained(output, cause):
    os.symlink("loop.ppm", "loop.ppm")
    done = write_to(output, status=1)
    assert cause in done.stderr and output.encode() in done.stderr


def test_a_folder_in_the_way_is_left_alone():
    Path("in.ppm").write_bytes(PICTURE)
    os.makedirs("out/in.ppm")
    assert b"Is a directory" in gpufilter(*COPY, "-d", "out", "in.ppm", status=1).stderr
    assert os.listdir("out") == ["in.ppm"]


def test_a_fifo_is_written_directly():
    os.mkfifo("out.ppm")
    with open("copy", "wb") as copy, subprocess.Popen(["cat", "out.ppm"], stdout=copy):
        write_to("out.ppm")
    assert stat.S_ISFIFO(os.stat("out.ppm").st_mode)
    assert Path("copy").read_bytes() == PICTURE


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"])
def test_a_descriptor_is_appended_to_not_replaced(name):
    with old_file().open("ab") as file:
        write_to(name, stdout=file)
    assert Path("out.ppm").read_bytes() == OLD + PICTURE


def test_a_descriptor_that_was_not_passed_is_refused():
    Path("in.ppm").write_bytes(PICTURE)
    assert b"descriptor" in gpufilter("-k", "emboss", "in.ppm", "/dev/fd/3", status=1).stderr
    assert Path("in.ppm").read_bytes() == PICTURE


def test_appending_to_the_input_is_refused():
    Path("in.ppm").write_bytes(PICTURE)
    with open("in.ppm", "ab") as file:
        gpufilter(*COPY, "in.ppm", "-", stdout=file, status=1, timeout=10)
    assert Path("in.ppm").read_bytes() == PICTURE


def test_a_terminal_is_refused_by_any_name():
    keyboard, screen = pty.openpty()
    with open(keyboard), open(screen):
        assert b"terminal" in write_to("/dev/stdout", stdout=screen, status=1).stderr


def test_nothing_is_created_for_what_is_no_image():
    Path("text.png").write_text("no picture")
    gpufilter(*COPY, "-d", "new/folder", "text.png", "absent.png", status=1)
    assert os.listdir() == ["text.png"]


def test_no_clobber_gives_way_to_a_file_that_appears_meanwhile(environment):
    with half_way("-n", env=environment) as process:
        old_file()
    assert process.returncode == 0
    assert_only_the_old_file()


@pytest.mark.parametrize("links", [{}, {"no_links": 1}], ids=["links", "no-links"])
def test_no_clobber_needs_no_flag_of_rename(links):
    environment = with_faults(no_tmpfile=1, no_rename_flags=1, **links)
    with half_way("-n", env=environment) as process:
        old_file()
    assert process.returncode == 0
    assert_only_the_old_file()
    write_to("new.ppm", "-n", env=environment)
    assert files_below() == {"out.ppm": OLD, "new.ppm": PICTURE}


def test_a_file_that_appears_meanwhile_is_otherwise_replaced(environment):
    with half_way(env=environment) as process:
        old_file()
    assert (process.returncode, os.listdir()) == (0, ["out.ppm"])
    assert Path("out.ppm").read_bytes() == PICTURE


def test_what_appears_during_a_batch_is_respected_like_an_older_file(environment):
    os.mkfifo("first.ppm")
    names = ["private.ppm", "link.ppm"]
    for name in names:
        Path(name).write_bytes(PICTURE)
    os.mkdir("out")
    command = [PROGRAM, *COPY, "-j1", "-d", "out", "first.ppm", *names]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment) as process:
        with open("first.ppm", "wb") as pipe:  # which waits until the run has begun
            private = old_file("out/private.ppm", 0o600)
            os.symlink(old_file().resolve(), "out/link.ppm")
            pipe.write(PICTURE)
        assert b"out/link.ppm: not written" in process.stderr.read()
    assert process.returncode == 1
    assert (private.read_bytes(), stat.S_IMODE(private.stat().st_mode)) == (PICTURE, 0o600)
    assert (Path("out/link.ppm").is_symlink(), Path("out.ppm").read_bytes()) == (True, OLD)


@pytest.mark.parametrize(
    "names",
    [("in.png", "in.png"), ("soft.png", "./in.png"), ("in.png", "hard.png"), ("-", "in.png")],
)
def test_only_force_replaces_an_input_that_loses_something(names):
    Path("in.png").write_bytes(DEEP)
    os.symlink("in.png", "soft.png")
    os.link("in.png", "hard.png")
    with open("in.png", "rb") as file:
        assert b"--force" in gpufilter(*COPY, *names, stdin=file, status=1).stderr
    assert Path(names[1]).read_bytes() == DEEP
    with open("in.png", "rb") as file:
        assert b"warning" in gpufilter(*COPY, "--force", *names, stdin=file).stderr
    assert Path(names[1]).read_bytes() != DEEP


def test_a_loss_in_a_later_frame_also_protects_the_input():
    frames = PICTURE + b"P5 1 1 65535\n\100\2" * 3
    Path("in.pnm").write_bytes(frames)
    assert b"--force" in gpufilter(*COPY, "in.pnm", "in.pnm", status=1).stderr
    assert Path("in.pnm").read_bytes() == frames
    assert gpufilter(*COPY, "in.pnm", "out.pnm").stderr.count(b"warning") == 1
