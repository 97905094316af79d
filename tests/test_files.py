"""An output file is replaced whole or not at all."""

import pytest

from bicsel import InputError
from bicsel.support.files import replacing


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_links_and_permissions_survive(tmp_path):
    path, link = tmp_path / "out.csv", tmp_path / "link.csv"
    path.touch(mode=0o600)
    link.symlink_to(path)
    with replacing(link) as temporary:
        temporary.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


@pytest.mark.parametrize(("name", "message"), [("absent/out.csv", "does not exist"), (".", "is a folder")])
def test_bad_paths_are_named(tmp_path, name, message):
    with pytest.raises(InputError, match=message), replacing(tmp_path / name):
        pass
