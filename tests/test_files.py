import os

import pytest

from multicrit import MulticritError
from multicrit.files import replacing


def write(path, then=None):
    with replacing(path) as stream:
        stream.write(b"new")
        if then:
            raise then


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    (path := tmp_path / "kept").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write(path, then=KeyboardInterrupt)
    assert [one.read_bytes() for one in tmp_path.iterdir()] == [b"old"]


def test_a_link_and_private_permissions_survive(tmp_path):
    (path := tmp_path / "private").touch(0o600)
    (link := tmp_path / "link").symlink_to(path)
    write(link)
    assert link.is_symlink()
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(MulticritError, match=r"Cannot write .*nowhere.*No such file"):
        write(tmp_path / "nowhere" / "file")


def test_a_killed_saves_draft_goes_with_the_next_and_a_running_ones_stays(tmp_path):
    (dead := tmp_path / f".{'0' * 32}.draft").write_bytes(b"an erased id")
    with replacing(tmp_path / "slow") as stream:
        stream.write(b"slow")
        stream.flush()
        write(tmp_path / "quick")
    assert (dead.exists(), (tmp_path / "slow").read_bytes()) == (False, b"slow")


def test_the_folder_is_synced_after_the_renaming(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda one: synced.append((os.fstat(one).st_ino, (tmp_path / "file").exists())))
    write(tmp_path / "file")
    assert synced == [((tmp_path / "file").stat().st_ino, False), (tmp_path.stat().st_ino, True)]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write over another user's file and give it back")
def test_the_owner_survives(tmp_path):
    (path := tmp_path / "theirs").touch()
    os.chown(path, 1234, 5678)
    write(path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)
