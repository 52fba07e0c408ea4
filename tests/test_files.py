import os
import stat
import struct

import pytest

from kmquant import files
from kmquant.errors import OutputError
from kmquant.files import write_file

pytestmark = pytest.mark.skipif(os.name != "posix", reason="tests POSIX permissions and links")


@pytest.fixture(params=["nameless", "named", "no links"])
def path(request, tmp_path, monkeypatch):
    """A file to be, on each kind of file system."""

    def refuse(*_):
        raise PermissionError

    if request.param != "nameless":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    if request.param == "no links":
        monkeypatch.setattr(os, "link", refuse)
    return tmp_path / "file"


def test_only_force_replaces(path):
    assert write_file(path, b"one")
    inode = path.stat().st_ino
    assert not write_file(path, b"one")
    with pytest.raises(OutputError, match="--force"):
        write_file(path, b"two")
    assert (path.read_bytes(), path.stat().st_ino) == (b"one", inode)
    assert write_file(path, b"two", force=True)
    assert path.read_bytes() == b"two"
    assert os.listdir(path.parent) == ["file"]


def test_new_file_follows_the_umask_and_a_replaced_one_keeps_its_mode(path):
    before = os.umask(0o027)
    try:
        write_file(path, b"one")
        assert stat.S_IMODE(path.stat().st_mode) == 0o640
        path.chmod(0o664)
        write_file(path, b"two", force=True)
        assert stat.S_IMODE(path.stat().st_mode) == 0o664
    finally:
        os.umask(before)


def test_read_only_file_is_refused(path):
    path.write_bytes(b"one")
    path.chmod(0o444)
    with pytest.raises(OutputError, match="read-only"):
        write_file(path, b"two", force=True)


def test_symlink_is_written_through_only_with_force(path):
    link = path.with_name("link")
    link.symlink_to(path)
    with pytest.raises(OutputError, match="exists"):
        write_file(link, b"one")
    for data in (b"one", b"two"):
        write_file(link, data, force=True)
        assert link.is_symlink() and path.read_bytes() == data


def test_longest_name_in_new_folders(path):
    longest = path / "deep" / ("n" * 255)
    write_file(longest, b"one")
    write_file(longest, b"two", force=True)
    assert longest.read_bytes() == b"two"
    with pytest.raises(OutputError, match="too long"):
        write_file(f"{longest}n", b"one")


def test_file_that_appears_meanwhile_survives(path, monkeypatch):
    monkeypatch.setattr(files, "_fill", lambda *_: path.write_bytes(b"theirs"))
    with pytest.raises(OutputError, match="took the name"):
        write_file(path, b"ours")
    assert path.read_bytes() == b"theirs"
    assert os.listdir(path.parent) == ["file"]


@pytest.mark.parametrize("mishap", [KeyboardInterrupt(), OSError(28, "No space")])
def test_mishap_leaves_the_old_file_and_nothing_else(path, monkeypatch, mishap):
    def fail(_):
        raise mishap

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((KeyboardInterrupt, OutputError)):
        write_file(path, b"new", force=True)
    assert path.read_bytes() == b"old"
    assert os.listdir(path.parent) == ["file"]


def test_special_files_are_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for special in (tmp_path, tmp_path / "pipe"):
        with pytest.raises(OutputError, match="name a file"):
            write_file(special, b"", force=True)


def test_dry_run_makes_nothing(tmp_path):
    assert write_file(tmp_path / "new" / "file", b"one", dry_run=True)
    assert not os.listdir(tmp_path)


def acl(*entries):
    """As Linux stores one: a version, then each entry's kind, rights and user."""
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="only Linux shows them to Python")
@pytest.mark.parametrize("own_acl", [True, False])
def test_replaced_file_has_its_own_attributes_and_no_others(path, own_acl):
    def attributes():
        return path.stat().st_mode, {name: os.getxattr(path, name) for name in os.listxattr(path)}

    shared = acl((1, 6, -1), (2, 6, 65534), (4, 0, -1), (16, 6, -1), (32, 0, -1))
    path.write_bytes(b"one")
    try:
        os.setxattr(path, "user.tag", b"red")
        os.setxattr(
            *(
                (path, "system.posix_acl_access")
                if own_acl
                else (path.parent, "system.posix_acl_default")
            ),
            shared,
        )
    except OSError:
        pytest.skip("this file system has no extended attributes")
    before = attributes()
    write_file(path, b"two", force=True)
    assert attributes() == before


def test_replaced_file_keeps_its_owner(path):
    path.write_bytes(b"one")
    owner = (
        (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), max([os.getegid(), *os.getgroups()]))
    )
    os.chown(path, *owner)
    write_file(path, b"two", force=True)
    assert (path.stat().st_uid, path.stat().st_gid) == owner
