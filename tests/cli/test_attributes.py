"""What a new file takes over from the one that it replaces, or from its input."""

import ctypes
import os
import stat
import struct
from pathlib import Path

import pytest
from faults import with_faults
from program import gpufilter, obey_permissions, write_images

BLUR = "-k", "gauss3"
ACCESS_LIST = "system.posix_acl_access"
OWNER, USER, OWN_GROUP, GROUP, MASK, OTHERS = 1, 2, 4, 8, 16, 32
DATE = 1_234_567_890_000_000_000


@pytest.fixture(autouse=True)
def picture(scratch_folder):
    write_images("a.png")


def set_attribute(name, value):
    try:
        os.setxattr("a.png", name, value)
    except OSError:
        pytest.skip(f"cannot set {name} here")


def give_to_a_foreign_group():
    try:
        os.chown("a.png", -1, 4242)
    except OSError:
        pytest.skip("only root can give a file away")


def forbid_chown():
    drop_capability, change_owners = 24, 0
    if ctypes.CDLL(None).prctl(drop_capability, change_owners):
        raise PermissionError


def replace(**options):
    return gpufilter(*BLUR, "--in-place", "a.png", **options).stderr


def access_list(own_group, named_group, mask, others):
    anyone = 2**32 - 1
    entries = [(OWNER, 6, anyone), (USER, 6, 123), (OWN_GROUP, own_group, anyone)]
    entries += [(GROUP, named_group, 456), (MASK, mask, anyone), (OTHERS, others, anyone)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)


@pytest.mark.parametrize(
    ("before", "after"),
    [(0o640, 0o600), (0o664, 0o644), (0o604, 0o600), (0o2775, 0o755), (0o644, 0o644)],
)
def test_another_group_gains_no_rights(before, after):
    give_to_a_foreign_group()
    os.chmod("a.png", before)
    warning = replace(preexec_fn=forbid_chown)
    assert b"a.png: warning: cannot keep its group" in warning
    assert (b"rights" in warning) == (before != after)
    assert stat.S_IMODE(os.stat("a.png").st_mode) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ((6, 6, 6, 0), (0, 6, 6, 0)),
        ((6, 6, 6, 4), (4, 6, 6, 4)),
        ((0, 6, 6, 4), (0, 6, 6, 0)),
        ((4, 0, 6, 4), (0, 0, 6, 4)),
        ((6, 6, 4, 6), (4, 6, 4, 4)),
    ],
)
def test_nor_through_an_access_list(before, after):
    give_to_a_foreign_group()
    set_attribute(ACCESS_LIST, access_list(*before))
    assert b"rights" in replace(preexec_fn=forbid_chown)
    assert os.getxattr("a.png", ACCESS_LIST) == access_list(*after)


@pytest.mark.parametrize("named", [False, True])
def test_extended_attributes_are_kept(named):
    attributes = {"user.xdg.tags": b"holiday", "user.empty": b"", "user.bytes": bytes(range(256))}
    for name, value in attributes.items():
        set_attribute(name, value)
    assert not replace(env=with_faults(no_tmpfile=1) if named else None)
    assert {name: os.getxattr("a.png", name) for name in attributes} == attributes


def test_an_attribute_that_cannot_be_kept_is_named():
    write_images("b.png")
    set_attribute("user.rating", b"5")
    os.chmod("a.png", 0o200)
    done = gpufilter(*BLUR, "b.png", "a.png", preexec_fn=obey_permissions)
    assert b"warning: cannot keep its extended attribute user.rating" in done.stderr


def test_a_signature_of_the_old_contents_is_dropped():
    set_attribute("security.ima", b"\1" + bytes(20))
    replace()
    assert "security.ima" not in os.listxattr("a.png")


@pytest.mark.parametrize(
    ("command", "output"),
    [("a.png b.jpg", "b.jpg"), ("--in-place a.png", "a.png"), ("-dout a.png", "out/a.png")],
)
def test_the_date_is_kept_only_on_request(command, output):
    os.utime("a.png", ns=(0, DATE + 123_456_789))
    date = os.stat("a.png").st_mtime_ns
    for _ in "new", "replaced":
        gpufilter(*BLUR, "--preserve-date", *command.split())
        assert os.stat(output).st_mtime_ns == date
    gpufilter(*BLUR, *command.split())
    assert os.stat(output).st_mtime_ns > date


def test_streams_neither_give_nor_take_a_date():
    os.utime("a.png", ns=(0, DATE))
    gpufilter(*BLUR, "--preserve-date", "-", "b.png", input=Path("a.png").read_bytes())
    with open("c.png", "wb") as redirected:
        gpufilter(*BLUR, "--preserve-date", "a.png", "-", stdout=redirected)
    assert min(os.stat(name).st_mtime_ns for name in ("b.png", "c.png")) > DATE
