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
