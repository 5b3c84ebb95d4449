"""Saving over a file."""

import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import arimaa
from arimaa._base.files import replacing

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
NOBODY = 65534


def mode(path):
    return os.stat(path).st_mode & 0o7777


@posix
@pytest.mark.parametrize("wanted", [0o600, 0o640, 0o666])
def test_a_replaced_file_keeps_its_permissions_throughout(tmp_path, monkeypatch, wanted):
    (path := tmp_path / "net").touch()
    path.chmod(wanted)
    if os.geteuid() == 0:
        os.chown(path, NOBODY, NOBODY)
    before, created, real_open = path.stat(), [], os.open

    def spy(*arguments):
        created.append(mode(descriptor := real_open(*arguments)))
        return descriptor

    monkeypatch.setattr(os, "open", spy)
    arimaa.Network(0).save(path)
    after = path.stat()
    assert (mode(path), after.st_uid, after.st_gid) == (wanted, before.st_uid, before.st_gid)
    # It opens the old file, the new one, and the folder, to sync it.
    assert created == [wanted, 0o600, mode(tmp_path)]


@posix
def test_a_new_file_gets_the_usual_permissions(tmp_path):
    (tmp_path / "plain").touch()
    with replacing(tmp_path / "new"):
        pass
    assert mode(tmp_path / "new") == mode(tmp_path / "plain")


AS_A_USER = f"""
import fcntl, os, sys
from arimaa._base.files import replacing
if os.geteuid() == 0:
    os.setgroups([]), os.setgid({NOBODY}), os.setuid({NOBODY})
with replacing(sys.argv[1]) as file:
    file.write(b"new")
"""


@posix
def test_a_user_is_refused_a_read_only_file_and_opens_none_to_another_group():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        (path := Path(folder, "net")).write_text("old")
        if is_root := os.geteuid() == 0:
            os.chown(path, NOBODY, 0)
        line = [sys.executable, "-c", AS_A_USER, path]
        path.chmod(0o444)
        assert b"PermissionError" in subprocess.run(line, capture_output=True).stderr
        assert (path.read_text(), os.listdir(folder)) == ("old", ["net"])
        path.chmod(0o640)
        subprocess.run(line, check=True)
        assert (path.read_text(), mode(path)) == ("new", 0o600 if is_root else 0o640)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's access control lists")
def test_access_control_lists_are_kept_and_not_gained(tmp_path):
    # The owner, one more user, the group, the mask and the others.
    entries = [(1, 6, -1), (2, 4, NOBODY), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    listed, plain = tmp_path / "listed", tmp_path / "plain"
    listed.touch()
    plain.touch(0o640)
    try:
        os.setxattr(listed, "system.posix_acl_access", acl)
    except OSError:
        pytest.skip("this filesystem has no access control lists")
    os.setxattr(tmp_path, "system.posix_acl_default", acl)
    for path in (listed, plain):
        with replacing(path):
            pass
    assert os.getxattr(listed, "system.posix_acl_access") == acl
    assert "system.posix_acl_access" not in os.listxattr(plain)


@posix
def test_only_our_own_temporary_files_are_cleared(tmp_path):
    (tmp_path / f".arimaa-{'0' * 16}.tmp").touch()
    others = [".arimaa-notes.tmp", f".arimaa-{'1' * 16}.tmp", f".arimaa-{'2' * 16}.tmp"]
    (tmp_path / others[0]).touch()
    (tmp_path / others[1]).symlink_to(others[0])
    os.mkfifo(tmp_path / others[2])
    with replacing(tmp_path / "new"):
        pass
    assert set(os.listdir(tmp_path)) == {*others, "new"}
